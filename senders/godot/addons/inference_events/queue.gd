extends RefCounted
## The events that the collector has not answered for, each in a file of its own. Sending one twice
## does no harm, so two copies of a game need no lock. Every method runs as a job.

const Summary := preload("summary.gd")

const MAX_EVENTS := 1000
## Summaries can be large, and a request should not be.
const MAX_REQUEST_LENGTH := 200_000
const SUMMARY := "summary"
const SUFFIX := ".event"
## The label of an event that took the place of older ones. It says how many.
const DROPPED := "dropped_events"

var _folder: String
## By id, the oldest first. Where the disk cannot be written, they are sent from here all the same.
var _texts := {}
var _summary_ids := {}
var _postponed := {}


func _init(folder: String) -> void:
	_folder = folder


func open() -> void:
	DirAccess.make_dir_recursive_absolute(_folder)
	for id in _ids_on_disk():
		var json := JSON.new()
		var text := FileAccess.get_file_as_bytes(_path_of(id)).get_string_from_utf8()
		if json.parse(text) == OK and json.data is Dictionary:
			_keep(id, text, json.data)
		else:
			push_warning("InferenceEvents: %s is damaged, so its event is lost." % _path_of(id))
			remove([id])


func add(event: Dictionary) -> void:
	var dropped := 0
	while _texts.size() >= MAX_EVENTS:
		# A summary is one of many from its session, but a use or a failure is said only once.
		var id: String = (_summary_ids if _summary_ids else _texts).keys()[0]
		dropped += 1 + int(JSON.parse_string(_texts[id]).get("labels", {}).get(DROPPED, 0))
		remove([id])
	if dropped:
		event.labels[DROPPED] = str(dropped)
	_keep(event.event_id, Summary.text_of(event), event)
	var path := _path_of(event.event_id)
	var file := FileAccess.open(path + ".part", FileAccess.WRITE)
	if file:
		file.store_string(_texts[event.event_id])
		file.close()
	if not file or DirAccess.rename_absolute(path + ".part", path) != OK:
		push_warning("InferenceEvents: %s cannot be written, so it may be lost." % path)


func oldest(count: int) -> Dictionary:
	var texts := {}
	var length := 0
	for id in _texts:
		if id not in _postponed and texts.size() < count and length < MAX_REQUEST_LENGTH:
			texts[id] = _texts[id]
			length += _texts[id].length()
	return texts


## It stays on disk for the next launch, and holds no other event up.
func postpone(id: String) -> void:
	_postponed[id] = true


func remove(ids: Array) -> void:
	for id in ids:
		_texts.erase(id)
		_summary_ids.erase(id)
		_postponed.erase(id)
		DirAccess.remove_absolute(_path_of(id))


func erase() -> void:
	remove(_ids_on_disk())


func _keep(id: String, text: String, event: Dictionary) -> void:
	_texts[id] = text
	if str(event.get("kind")) == SUMMARY:
		_summary_ids[id] = true


func _ids_on_disk() -> Array:
	var ids := []
	if DirAccess.dir_exists_absolute(_folder):
		for name in DirAccess.get_files_at(_folder):
			if name.ends_with(SUFFIX):
				ids.append(name.trim_suffix(SUFFIX))
	ids.sort()
	return ids


func _path_of(id: String) -> String:
	return _folder.path_join(id + SUFFIX)
