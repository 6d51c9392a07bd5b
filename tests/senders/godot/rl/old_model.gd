extends Resource
## ONNXModel before April 2024: it takes an array, and nothing in it shows a failed load.

var inferencer = preload("inferencer.gd").new()


func _init(path: String) -> void:
	inferencer.Initialize(path, 1)


func run_inference(obs: Array, state_ins: int) -> Dictionary:
	var result = inferencer.RunInference(obs, state_ins)
	return result if result else {}


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		inferencer.FreeDisposables()
		inferencer.free()
