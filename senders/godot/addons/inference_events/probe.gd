extends Object
## Stands between an ONNXModel of Godot RL and its C# inferencer, and measures what passes.
##
## That variable has no type in any version of the plugin, so the model itself stays the same
## object of the same class. It is no RefCounted, because the model calls free() on it.

## A new load, its first answer or its first error, none of which should wait for the next look.
signal has_news

const Tally := preload("tally.gd")
const Warnings := preload("warnings.gd")

## What can be passed on, with each method's number of arguments.
const _METHODS := {"Initialize": 2, "RunInference": 2, "LoadModel": 1, "FreeDisposables": 0}
const _NO_USUAL_SIZE := -2
const _LOST_ROUNDS_BEFORE_WARNING := 100

var inferencer: Object
## How often the game has loaded another file into the inferencer.
var loads := 0

## What Initialize gave: 0 if it threw, and null in the plugins before April 2024, which never say.
var _output_size: Variant
var _has_answered := false
var _has_erred := false
var _model: WeakRef
## The only thread that is measured, or -1 for none.
var _thread_id := -1
var _turns := []
var _is_shared := false
var _round := []
var _lost_rounds := 0
## A decision of the usual size with a finite output only adds its time here, to a tally's array.
var _usual_microseconds: PackedFloat64Array
var _usual_size := _NO_USUAL_SIZE


func _init(model: Object) -> void:
	inferencer = model.inferencer
	_output_size = model.get("action_output_size")


func has_loaded() -> bool:
	return _has_answered or _output_size not in [null, 0]


func has_failed_to_load() -> bool:
	return _output_size is int and _output_size == 0


## False if the game has added something to the C# class, which this could not pass on.
func attach(model: Object) -> bool:
	var script: Script = inferencer.get_script()
	if not script or script.get_script_signal_list() or not inferencer.has_method(&"RunInference"):
		return false
	for method in script.get_script_method_list():
		if method.name[0] not in "_@" and _METHODS.get(method.name, -1) != method.args.size():
			return false
	_model = weakref(model)
	model.inferencer = self
	return true


func detach() -> void:
	measure_for([])
	var model = _model.get_ref() if _model else null
	if model and is_same(model.inferencer, self):
		model.inferencer = inferencer


## [param turns] has a tally for each agent of the model, in the order in which Sync runs them.
func measure_for(turns: Array) -> void:
	_turns = turns
	_is_shared = not turns.is_empty() and turns.count(turns[0]) < turns.size()
	_thread_id = OS.get_main_thread_id() if turns else -1
	_round.clear()
	leave_part()


## Called before a tally's parts go to another thread.
func leave_part() -> void:
	_usual_size = _NO_USUAL_SIZE


func is_shared() -> bool:
	return _is_shared


## A call does not say whose it is. So where behaviors share the model, a physics frame's calls
## are dealt out in Sync's order, and only if their number shows that all of them were Sync's.
func end_round(warnings: Warnings) -> void:
	if _round.is_empty():
		return
	var count := _turns.size()
	# In a debug build, an error ends Sync's round early.
	if _round.size() % count == 0 or (_round.size() < count and _round[-1].x < 0):
		_lost_rounds = 0
		for index in _round.size():
			var turn: Vector3i = _round[index]
			if turn.x < 0:
				_turns[index % count].add_error(turn.z)
			else:
				_turns[index % count].add_decision(turn.x, turn.y == 1, turn.z)
	else:
		_lost_rounds += 1
		if _lost_rounds == _LOST_ROUNDS_BEFORE_WARNING:
			var cause := "Several policies share it, and not only Sync runs it."
			warnings.once("%s is not measured. %s" % [_turns[0].use.path, cause])
	_round.clear()


# This runs for every decision of every agent, so the usual case calls no other script function.
func RunInference(obs, state_ins):
	if OS.get_thread_caller_id() != _thread_id:
		return inferencer.RunInference(obs, state_ins)
	var start := Time.get_ticks_usec()
	var result = inferencer.RunInference(obs, state_ins)
	var microseconds := Time.get_ticks_usec() - start
	if not (result is Dictionary and "output" in result):
		_add(-1, false, _size_of_refused(obs))
		return result
	var size := 0
	if obs is Dictionary:
		for key in obs:
			size += len(obs[key])
	else:
		size = len(obs)
	# The outputs have 32 bits, so their sum is finite just if each of them is.
	var sum := 0.0
	for value in result["output"]:
		sum += value
	if size == _usual_size and is_finite(sum):
		_usual_microseconds.append(microseconds)
	else:
		_add(microseconds, is_finite(sum), size)
	return result


func Initialize(path, batch_size):
	measure_for([])
	loads += 1
	_has_answered = false
	_has_erred = false
	has_news.emit()
	var result = inferencer.Initialize(path, batch_size)
	if _output_size != null:
		_output_size = result if result is int else 0
	return result


func LoadModel(path):
	return inferencer.LoadModel(path)


func FreeDisposables():
	return inferencer.FreeDisposables()


func _get(property: StringName) -> Variant:
	return inferencer.get(property) if _passes_on(property) else null


func _set(property: StringName, value: Variant) -> bool:
	if not _passes_on(property):
		return false
	inferencer.set(property, value)
	return true


func _passes_on(property: StringName) -> bool:
	return property != &"script" and is_instance_valid(inferencer) and property in inferencer


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and is_instance_valid(inferencer):
		inferencer.free()


## A negative time stands for an error.
func _add(microseconds: int, is_output_finite: bool, size: int) -> void:
	if not (_has_erred if microseconds < 0 else _has_answered):
		_has_answered = _has_answered or microseconds >= 0
		_has_erred = _has_erred or microseconds < 0
		has_news.emit()
	if _is_shared:
		if Engine.is_in_physics_frame():
			_round.append(Vector3i(microseconds, int(is_output_finite), size))
	elif microseconds < 0:
		_turns[0].add_error(size)
		leave_part()
	else:
		var part: Tally.Part = _turns[0].add_decision(microseconds, is_output_finite, size)
		_usual_microseconds = part.microseconds
		_usual_size = size


## An observation that the model refused may hold anything.
static func _size_of_refused(obs: Variant) -> int:
	var size := 0
	for values in obs.values() if obs is Dictionary else [obs]:
		if typeof(values) < TYPE_ARRAY:
			return Tally.NO_SIZE
		size += len(values)
	return size
