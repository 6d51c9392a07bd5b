extends Node
## Keeps and runs its models as the plugin has done since 2024, but only for as many physics
## frames as it is told to. An agent without a path is a human's.

const Model := preload("model.gd")

var onnx_model_path := ""
var onnx_models := {}
var onnx_model = null
var agents_inference := []
var rounds_left := 0
var action_repeat := 1


func _ready() -> void:
	_get_agents()
	for agent in agents_inference:
		var path: String = agent.onnx_model_path
		if OS.is_debug_build() and not FileAccess.file_exists(path):
			return  # As the plugin's assertion does.
		if path not in onnx_models:
			onnx_models[path] = Model.new(path)
		agent.onnx_model = onnx_models[path]


func _physics_process(_delta: float) -> void:
	if rounds_left == 0 or Engine.get_physics_frames() % action_repeat:
		return
	rounds_left -= 1
	var observations := agents_inference.map(func(agent): return agent.get_obs())
	var actions := []
	for index in agents_inference.size():
		var model: Model = agents_inference[index].onnx_model
		var output: Array = model.run_inference(observations[index], 1).get("output", [])
		actions.append(output.map(func(value): return clamp(value, -1.0, 1.0)))
	for index in actions.size():
		agents_inference[index].set_action(actions[index])


func _get_agents() -> void:
	var agents := get_tree().get_nodes_in_group("AGENT")
	agents_inference = agents.filter(func(agent): return agent.onnx_model_path != "")
