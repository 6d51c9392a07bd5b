extends Node
## Runs one model for all agents, as the plugin did in 2023. The test gives its path to the first.

var onnx_model_path := ""
var onnx_model = null
var agents
var rounds_left := 0


func _ready() -> void:
	_get_agents()
	onnx_model_path = agents[0].onnx_model_path
	if FileAccess.file_exists(onnx_model_path) or not OS.is_debug_build():
		onnx_model = preload("old_model.gd").new(onnx_model_path)


func _physics_process(_delta: float) -> void:
	if rounds_left > 0:
		rounds_left -= 1
		for agent in agents:
			agent.set_action(onnx_model.run_inference(agent.get_obs().obs, 1).get("output", []))


func _get_agents() -> void:
	agents = get_tree().get_nodes_in_group("AGENT")
