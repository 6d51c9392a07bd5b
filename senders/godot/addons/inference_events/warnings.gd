extends RefCounted
## Says each thing once, since a faulty call may be made in every frame.

var _said := {}


func once(message: String) -> void:
	if message not in _said:
		_said[message] = true
		push_warning("InferenceEvents: " + message)
