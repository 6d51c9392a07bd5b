extends Resource
## ONNXModel since April 2025. A failed load leaves the output's size at 0, and a failed inference
## gives an empty dictionary. The real one also has a script error then, in a debug build.

var inferencer = null
var action_output_size: int


func _init(path: String, inferencer_script: Script = preload("inferencer.gd")) -> void:
	if inferencer_script:
		inferencer = inferencer_script.new()
		var size = inferencer.Initialize(path, 1)
		action_output_size = size if size else 0


func run_inference(obs: Dictionary, state_ins: int) -> Dictionary:
	var result = inferencer.RunInference(obs, state_ins) if inferencer else null
	return result if result else {}


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and inferencer:
		inferencer.FreeDisposables()
		inferencer.free()
