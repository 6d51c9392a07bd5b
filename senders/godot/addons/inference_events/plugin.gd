@tool
extends EditorPlugin

const AUTOLOAD := "InferenceEvents"


func _enable_plugin() -> void:
	add_autoload_singleton(AUTOLOAD, get_script().resource_path.get_base_dir() + "/sender.gd")


func _disable_plugin() -> void:
	remove_autoload_singleton(AUTOLOAD)
