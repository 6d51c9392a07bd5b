extends RefCounted
## A behavior's model file, as it was when it was loaded or reported.

var behavior: String
## Empty in a failure that names no file.
var path: String
var device: String
## Tells one load by Godot RL from another. Empty for what the game reports.
var loaded_as: Array
## Only jobs touch this. It is set once, so that a download that replaces the file changes nothing.
var file_sha256: Variant


func _init(of_behavior: String, model_path: String, on_device := "", load_key := []) -> void:
	behavior = of_behavior
	path = model_path
	device = on_device
	loaded_as = load_key
