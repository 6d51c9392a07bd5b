extends RefCounted
## Turns uses, failures and measurements into events. It reads files, so it runs as a job.

const Hashes := preload("hashes.gd")
const Queue := preload("queue.gd")
const Summary := preload("summary.gd")
const Tally := preload("tally.gd")
const Use := preload("use.gd")

## A game that keeps swapping between two models would otherwise never stop sending.
const MAX_REPEATS := 5
## Labels that keep changing would otherwise fill the memory.
const MAX_OPEN_SUMMARIES := 100

var _queue: Queue
var _launch: Dictionary
var _crypto := Crypto.new()
var _hashes := Hashes.new()
var _in_use := {}
var _sent_counts := {}
var _sent_failures := {}
## By behavior, file and device, then labels, then size of observation.
var _summaries := {}
var _unix_time: float
var _queued_count: int


func _init(queue: Queue, game: String, release: String, platform: String) -> void:
	_queue = queue
	_launch = {
		"game_hash": Hashes.of_name(game) if game else null,
		"release": release.strip_escapes(),
		"platform": platform.strip_escapes(),
		"session_id": _crypto.generate_random_bytes(16).hex_encode(),
	}


## [param taken] comes from the ledger. Returns how many events it has queued.
func record(taken: Dictionary, labels: Dictionary, unix_time: float, ends_stretch: bool) -> int:
	_unix_time = unix_time
	_queued_count = 0
	for failure in taken.failures:
		_record_failure(failure[0], failure[1], labels)
	_record_uses(taken.uses, labels)
	for part in taken.parts:
		_add_to_summary(part)
	if ends_stretch or _summaries.size() > MAX_OPEN_SUMMARIES:
		for key in _summaries.keys():
			_close_summary(key)
	return _queued_count


func _record_failure(use: Use, reason: String, labels: Dictionary) -> void:
	var file_sha256 := _hashes.of_file(use, false)
	if [use.behavior, file_sha256, reason] not in _sent_failures:
		_sent_failures[[use.behavior, file_sha256, reason]] = true
		_add([use.behavior, file_sha256, use.device], labels, {"kind": "failure", "reason": reason})


## One event for each behavior, model and device, and one for a swap.
func _record_uses(agent_counts: Dictionary, labels: Dictionary) -> void:
	var seen := {}
	for use in agent_counts:
		if _hashes.of_file(use):
			var agents: Dictionary = seen.get(use.behavior, {})
			var key := _key_of(use)
			# The game may also report what was found already.
			if use.loaded_as or key not in agents:
				agents[key] = agents.get(key, 0) + agent_counts[use]
			seen[use.behavior] = agents
	for behavior in seen:
		for key in _news(behavior, seen[behavior].keys()):
			var count: int = seen[behavior][key]
			_add(key, labels, {"agent_count": count} if count >= 0 else {})


## A model that only has no agents for a while has not been swapped out, unless another has come.
func _news(behavior: String, keys: Array) -> Array:
	var before: Array = _in_use.get(behavior, [])
	var news := []
	for key in keys:
		if key not in before:
			_in_use[behavior] = keys
			_sent_counts[key] = _sent_counts.get(key, 0) + 1
			if _sent_counts[key] <= MAX_REPEATS:
				news.append(key)
	return news


func _add_to_summary(part: Tally.Part) -> void:
	if not _hashes.of_file(part.use, false):
		return
	var key := [_key_of(part.use), part.labels, part.observation_size]
	if key not in _summaries:
		_summaries[key] = Summary.new()
	_summaries[key].add_decisions(part.microseconds, part.not_finite)
	for outcome in part.outcomes:
		while not _summaries[key].add_outcome(outcome[0], outcome[1]):
			_close_summary(key)
			_summaries[key] = Summary.new()


func _close_summary(key: Array) -> void:
	var fields: Dictionary = _summaries[key].fields()
	_summaries.erase(key)
	fields.kind = Queue.SUMMARY
	if key[2] != Tally.NO_SIZE:
		fields.observation_size = key[2]
	_add(key[0], key[1], fields)


func _add(key: Array, labels: Dictionary, fields: Dictionary) -> void:
	var milliseconds := int(_unix_time * 1000)
	var second := Time.get_datetime_string_from_unix_time(int(_unix_time))
	var event := {
		"event_id": _timely_id(milliseconds),
		"occurred_at": "%s.%03dZ" % [second, milliseconds % 1000],
		"behavior_hash": Hashes.of_name(key[0]),
		"inference_device": key[2].strip_escapes(),
		"labels": {},
	}
	if key[1]:
		event.file_sha256 = key[1]
	# Godot's JSON does not escape every control character.
	for label in labels:
		event.labels[str(label).strip_escapes()] = str(labels[label]).strip_escapes()
	event.merge(_launch)
	event.merge(fields)
	_queue.add(event)
	_queued_count += 1


## A version 7 UUID. Ids that begin with their time all go to one end of the store's index.
func _timely_id(milliseconds: int) -> String:
	var time := "%012x" % milliseconds
	var random := _crypto.generate_random_bytes(9).hex_encode()
	var parts := [time.left(8), time.right(4), random.left(3), random.substr(3, 3), random.right(12)]
	return "%s-%s-7%s-8%s-%s" % parts


static func _key_of(use: Use) -> Array:
	return [use.behavior, use.file_sha256, use.device]
