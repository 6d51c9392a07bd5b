extends Node
## Tells a collector which models this game runs. The plugin loads it as InferenceEvents.
##
## Until [method start] is called, it looks at nothing, writes nothing and sends nothing.

## The collector has answered for every event in the queue.
signal delivered

const Courier := preload("courier.gd")
const Finder := preload("finder.gd")
const Jobs := preload("jobs.gd")
const Queue := preload("queue.gd")
const Session := preload("session.gd")

const LOOK_MSEC := 500

## These four are read by [method start]. The game's name leaves the device only as a hash.
var game: String = ProjectSettings.get_setting("application/config/name", "")
var release: String = ProjectSettings.get_setting("application/config/version", "")
var platform := "editor" if OS.has_feature("editor") else OS.get_name().to_lower()
var queue_folder := "user://inference_events"
## Your own keys and values. Each event gets those that are set at its time.
var labels := {}

var _jobs := Jobs.new()
var _courier: Courier
var _finder: Finder
var _session: Session
var _next_look_msec := 0
var _last_found := []
var _reported := {}
var _latest_reports := {}


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS  # Godot RL pauses the tree.


## Turns the sender on. Call it at each launch, once the player has agreed.
func start(url: String, write_key := "") -> void:
	if is_on():
		return
	var queue := Queue.new(queue_folder)
	_jobs.add(queue.open)
	_session = Session.new(queue, game, release, platform)
	_finder = Finder.new()
	_courier = Courier.new(url, write_key, queue, _jobs)
	_courier.delivered.connect(func() -> void: delivered.emit())
	add_child(_finder)
	add_child(_courier)
	_last_found = []
	for use in _latest_reports.values():
		_reported[_key_of(use)] = use


## Turns the sender off, and deletes the events that it has not sent, also from earlier launches.
func stop() -> void:
	if is_on():
		_courier.cancel_request()
		for child in [_courier, _finder]:
			remove_child(child)
			child.queue_free()
	_session = null
	_reported.clear()
	_jobs.clear()
	_jobs.add(Queue.new(queue_folder).erase)


func is_on() -> bool:
	return _session != null


## Says that a behavior runs this model file now. Godot RL's agents need no such call.
## [param device] is "cpu", "gpu" or "" for not known.
func report(behavior: String, model_path: String, device := "", agent_count := -1) -> void:
	var use := {"behavior": behavior, "path": model_path, "device": device, "agents": agent_count}
	_latest_reports[behavior] = use
	if is_on():
		_reported[_key_of(use)] = use


func _process(_delta: float) -> void:
	if is_on() and _finder.has_searched() and Time.get_ticks_msec() >= _next_look_msec:
		_next_look_msec = Time.get_ticks_msec() + LOOK_MSEC
		var found := _finder.uses()
		if found != _last_found or not _reported.is_empty():
			_last_found = found
			_record(found)
	_jobs.poll()


func _exit_tree() -> void:
	if is_on():
		_record([])
	_jobs.finish()


func _record(found: Array) -> void:
	var uses := found + _reported.values()
	_reported.clear()
	var time := Time.get_unix_time_from_system()
	_jobs.add(_session.record.bind(uses, labels.duplicate(), time), _courier.wake)


static func _key_of(use: Dictionary) -> Array:
	return [use.behavior, use.path, use.device]
