extends Node
## Keeps its models as the plugin has done since 2024.

var onnx_model_path := ""
var onnx_models := {}


func _ready() -> void:
	for agent in _get_agents().filter(func(item): return item.onnx_model_path != ""):
		agent.onnx_model = onnx_models.get_or_add(agent.onnx_model_path, Resource.new())


func _get_agents() -> Array:
	return get_tree().get_nodes_in_group("AGENT")
