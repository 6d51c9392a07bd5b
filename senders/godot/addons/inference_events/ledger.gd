extends RefCounted
## What the game has reported, and what has been measured, until a job takes it.

const Tally := preload("tally.gd")
const Use := preload("use.gd")

const LOAD_REASONS := ["model-missing", "load-failed"]

## The tally of each behavior's latest report.
var tallies := {}

var _agent_counts := {}
var _new_reports := {}
var _new_failures := {}
var _known_failures := {}
var _replaced := []
var _parts := []


## While the sender is off, only a behavior's latest report is remembered.
func add_report(use: Use, agent_count: int, is_on: bool) -> void:
	var key := _key_of(use)
	var before: Tally = tallies.get(use.behavior)
	if not before or _new_reports.get(key, [null])[0] != before.use:
		if before and is_on:
			_replaced.append(before)
		tallies[use.behavior] = Tally.new(use)
	_agent_counts[use.behavior] = agent_count
	if is_on:
		_new_reports[key] = [tallies[use.behavior].use, agent_count]


## Returns whether it is the first of its kind.
func add_failure(use: Use, reason: String) -> bool:
	var key := _key_of(use) + [use.loaded_as, reason]
	var is_first := key not in _known_failures
	_known_failures[key] = true
	_new_failures[key] = [use, reason]
	var reported: Tally = tallies.get(use.behavior)
	if reason in LOAD_REASONS and reported and reported.use.path == use.path:
		# The game reported it before it knew that it would not load.
		_new_reports.erase(_key_of(reported.use))
		_replaced.append(reported)
		tallies.erase(use.behavior)
	return is_first


## Marks all that was measured up to now, here and in [param parts], as taken under these labels.
func close_parts(parts: Array, labels: Dictionary) -> void:
	for tally in _replaced + tallies.values():
		parts.append_array(tally.take())
	_replaced.clear()
	for part in parts:
		part.labels = labels
	_parts.append_array(parts)


## A new session hears of each behavior's latest report.
func start() -> void:
	for behavior in tallies:
		var use: Use = tallies[behavior].use
		_new_reports[_key_of(use)] = [use, _agent_counts[behavior]]


func stop() -> void:
	close_parts([], {})
	take()
	_known_failures.clear()


func take() -> Dictionary:
	var taken := {"uses": {}, "failures": _new_failures.values(), "parts": _parts}
	for report in _new_reports.values():
		taken.uses[report[0]] = report[1]
	_new_reports.clear()
	_new_failures.clear()
	_parts = []
	return taken


static func _key_of(use: Use) -> Array:
	return [use.behavior, use.path, use.device]
