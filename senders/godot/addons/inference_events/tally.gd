extends RefCounted
## The raw measurements of one use, until a job adds them to a summary.

const Use := preload("use.gd")

const NO_SIZE := -1


## What was measured at one size of observation.
class Part:
	var use: Use
	var observation_size: int
	var labels: Dictionary
	var microseconds := PackedFloat64Array()
	var not_finite := 0
	## Pairs of a name and a value.
	var outcomes := []


var use: Use
## An inference has failed, and nobody has been told yet.
var has_failed := false

var _observation_size := NO_SIZE
var _parts := {}


func _init(of_use: Use) -> void:
	use = of_use


func add_decision(microseconds: float, is_output_finite: bool, observation_size: int) -> Part:
	var part := _part_of(observation_size)
	part.microseconds.append(microseconds)
	if not is_output_finite:
		part.not_finite += 1
	return part


## It is no decision, but its size is kept, since a wrong size is the usual cause.
func add_error(observation_size: int) -> void:
	has_failed = true
	if observation_size != NO_SIZE:
		_part_of(observation_size)


func add_outcome(name: String, value: float) -> void:
	_part_of(_observation_size).outcomes.append([name, value])


func take() -> Array:
	var parts := _parts.values()
	_parts.clear()
	return parts


func _part_of(observation_size: int) -> Part:
	_observation_size = observation_size
	var part: Part = _parts.get(observation_size)
	if not part:
		part = Part.new()
		part.use = use
		part.observation_size = observation_size
		_parts[observation_size] = part
	return part
