extends RefCounted
## One probe for each inferencer. A probe lives as long as its inferencer, even after the sender
## has stopped, since the game may have kept it in a variable.

signal has_news

const Probe := preload("probe.gd")

var _by_inferencer := {}


## Null for a model that has no inferencer.
func of(model: Object) -> Probe:
	var inferencer = model.get("inferencer")
	if not is_instance_valid(inferencer):
		return null
	if inferencer is Probe:
		return inferencer if is_instance_valid(inferencer.inferencer) else null
	var id: int = inferencer.get_instance_id()
	if not is_instance_valid(_by_inferencer.get(id)):
		_by_inferencer[id] = Probe.new(model)
		_by_inferencer[id].has_news.connect(_pass_on_news)
	return _by_inferencer[id]


func living() -> Array:
	for id in _by_inferencer.keys():
		var probe = _by_inferencer[id]
		if not is_instance_id_valid(id):
			_by_inferencer.erase(id)
			if is_instance_valid(probe):
				probe.free()
	return _by_inferencer.values().filter(func(probe) -> bool: return is_instance_valid(probe))


func detach() -> void:
	for probe in living():
		probe.detach()


func _pass_on_news() -> void:
	has_news.emit()


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		for probe in _by_inferencer.values():
			if is_instance_valid(probe):
				probe.detach()
				probe.inferencer = null  # It is the model's to free.
				probe.free()
