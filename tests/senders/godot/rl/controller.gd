extends Node

const Model := preload("model.gd")

var policy_name := ""
var onnx_model_path := ""
var onnx_model: Model
var observations := {"obs": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]}
var action := []
## The game itself runs the model once, in the middle of Sync's next round.
var meddles := false


func _ready() -> void:
	add_to_group("AGENT")


func get_obs() -> Dictionary:
	if meddles:
		meddles = false
		onnx_model.run_inference(observations, 1)
	return observations


func set_action(values: Array) -> void:
	action = values
