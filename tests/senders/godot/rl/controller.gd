extends Node

var policy_name := ""
var onnx_model_path := ""
var onnx_model: Resource


func _ready() -> void:
	add_to_group("AGENT")
