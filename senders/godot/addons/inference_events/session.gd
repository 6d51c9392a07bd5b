extends RefCounted
## Turns what is in use into events: one for each behavior, model and device, and one for a swap.
## It reads files, so it runs as a job.

const Queue := preload("queue.gd")

## Unity hashes its names under this key too, so the hashes of all engines join.
const PUBLIC_KEY := "unity.ml-agents"
## A game that keeps swapping between two models would otherwise never stop sending.
const MAX_REPEATS := 5

var _queue: Queue
var _launch: Dictionary
var _crypto := Crypto.new()
var _file_hashes := {}
var _in_use := {}
var _sent_counts := {}


func _init(queue: Queue, game: String, release: String, platform: String) -> void:
	_queue = queue
	_launch = {
		"game_hash": _hash_of(game) if game else null,
		"release": release.strip_escapes(),
		"platform": platform.strip_escapes(),
		"session_id": _crypto.generate_random_bytes(16).hex_encode(),
	}


## Returns how many events it has queued.
func record(uses: Array, labels: Dictionary, unix_time: float) -> int:
	var seen := {}
	for use in uses:
		var file_sha256 := _sha256_of(use)
		if file_sha256:
			var agents: Dictionary = seen.get(use.behavior, {})
			var key := [use.behavior, file_sha256, use.device]
			# The game may also report what was found already.
			if "loaded_as" in use or key not in agents:
				agents[key] = agents.get(key, 0) + use.agents
			seen[use.behavior] = agents
	var count := 0
	for behavior in seen:
		for key in _news(behavior, seen[behavior].keys()):
			_queue.add(_event(key, seen[behavior][key], labels, unix_time))
			count += 1
	return count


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


func _event(key: Array, agents: int, labels: Dictionary, unix_time: float) -> Dictionary:
	var milliseconds := int(unix_time * 1000)
	var second := Time.get_datetime_string_from_unix_time(int(unix_time))
	var event := {
		"event_id": _timely_id(milliseconds),
		"occurred_at": "%s.%03dZ" % [second, milliseconds % 1000],
		"behavior_hash": _hash_of(key[0]),
		"file_sha256": key[1],
		"inference_device": key[2].strip_escapes(),
		"agent_count": agents if agents >= 0 else null,
		"labels": {},
	}
	# Godot's JSON does not escape every control character.
	for label in labels:
		event.labels[str(label).strip_escapes()] = str(labels[label]).strip_escapes()
	event.merge(_launch)
	return event


## Empty if the file cannot be read.
func _sha256_of(use: Dictionary) -> String:
	var exists := FileAccess.file_exists(use.path)
	# A model that is loaded stays what it was, even if a download replaces its file.
	var version = use.get("loaded_as", FileAccess.get_modified_time(use.path) if exists else -1)
	var key := [use.path, version]
	if key not in _file_hashes:
		_file_hashes[key] = FileAccess.get_sha256(use.path) if exists else ""
		if not _file_hashes[key]:
			var advice := "Add *.onnx to the export preset's filter for non-resource files."
			push_warning("InferenceEvents: %s cannot be read. %s" % [use.path, advice])
	return _file_hashes[key]


func _hash_of(text: String) -> String:
	var hmac := HMACContext.new()
	hmac.start(HashingContext.HASH_SHA256, PUBLIC_KEY.to_utf8_buffer())
	if text:
		hmac.update(text.to_utf8_buffer())
	return hmac.finish().hex_encode()


## A version 7 UUID. Ids that begin with their time all go to one end of the store's index.
func _timely_id(milliseconds: int) -> String:
	var time := "%012x" % milliseconds
	var random := _crypto.generate_random_bytes(9).hex_encode()
	var parts := [time.left(8), time.right(4), random.left(3), random.substr(3, 3), random.right(12)]
	return "%s-%s-7%s-8%s-%s" % parts
