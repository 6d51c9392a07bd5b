extends Node
## Runs one model for all agents, as the plugin did in 2023.

var onnx_model_path := "res://A.onnx"
var onnx_model := Resource.new()
var agents


func _ready() -> void:
	_get_agents()


func _get_agents() -> void:
	agents = get_tree().get_nodes_in_group("AGENT")
