extends Node
## Tells a collector which models this game runs, and how they do. The plugin loads it as
## InferenceEvents.
##
## Until [method start] is called, it looks at nothing, writes nothing and sends nothing.

## The collector has answered for every event in the queue.
signal delivered

const Courier := preload("courier.gd")
const Finder := preload("finder.gd")
const Jobs := preload("jobs.gd")
const Ledger := preload("ledger.gd")
const Probes := preload("probes.gd")
const Queue := preload("queue.gd")
const Session := preload("session.gd")
const Summary := preload("summary.gd")
const Tally := preload("tally.gd")
const Use := preload("use.gd")
const Warnings := preload("warnings.gd")
const Watcher := preload("watcher.gd")

const LOOK_MSEC := 500
const REASONS := ["model-missing", "load-failed", "inference-error", "fell-back"]

## These five are read by [method start]. The game's name leaves the device only as a hash.
var game: String = ProjectSettings.get_setting("application/config/name", "")
var release: String = ProjectSettings.get_setting("application/config/version", "")
var platform := "editor" if OS.has_feature("editor") else OS.get_name().to_lower()
var queue_folder := "user://inference_events"
var measure_godot_rl := true
## Your own keys and values. Each event gets those that are set at its time.
var labels := {}
## The real time between two summaries.
var summary_seconds := 180.0
## How long the game may wait for the collector as it quits or goes to the background.
var quit_seconds := 1.0

var _jobs := Jobs.new()
var _ledger := Ledger.new()
var _probes := Probes.new()
var _warnings := Warnings.new()
var _courier: Courier
var _finder: Finder
var _session: Session
var _watcher: Watcher
var _next_look_msec := 0
var _stretch_start_msec := 0
var _last_found := {}
var _labels_in_force := {}
var _has_looked_for_call := false


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS  # Godot RL pauses the tree.
	process_physics_priority = -(1 << 30)  # New labels must be seen before Sync decides.
	_probes.has_news.connect(_look_soon)


## Turns the sender on. Call it at each launch, once the player has agreed.
func start(url: String, write_key := "") -> void:
	if is_on():
		return
	var queue := Queue.new(queue_folder)
	_jobs.add(queue.open)
	_session = Session.new(queue, game, release, platform)
	_finder = Finder.new()
	_finder.found_sync.connect(_look_soon)
	_watcher = Watcher.new(_finder, _probes, _warnings, measure_godot_rl)
	_watcher.failed.connect(_ledger.add_failure)
	_courier = Courier.new(url, write_key, queue, _jobs)
	_courier.delivered.connect(func() -> void: delivered.emit())
	add_child(_finder)
	add_child(_courier)
	_ledger.start()
	_last_found = {}
	_stretch_start_msec = Time.get_ticks_msec()
	_look_soon()


## Turns the sender off, and deletes the events that it has not sent, also from earlier launches.
func stop() -> void:
	if is_on():
		_courier.cancel_request()
		for child in [_courier, _finder]:
			remove_child(child)
			child.queue_free()
	_session = null
	_watcher = null
	_probes.detach()
	_ledger.stop()
	_jobs.clear()
	_jobs.add(Queue.new(queue_folder).erase)


func is_on() -> bool:
	return _session != null


## Says that a behavior has loaded this model file, and runs it now. Godot RL's agents need no
## such call. [param device] is "cpu", "gpu" or "" for not known.
func report(behavior: String, model_path: String, device := "", agent_count := -1) -> void:
	if _is_other_thread():
		report.call_deferred(behavior, model_path, device, agent_count)
	else:
		_ledger.add_report(Use.new(behavior, model_path, device), agent_count, is_on())


## Records how one episode or match went, as a number or a bool.
## [param behavior] is a name, or an agent of Godot RL.
func outcome(behavior: Variant, outcome_name: String, value: Variant) -> void:
	if _is_other_thread():
		outcome.call_deferred(behavior, outcome_name, value)
		return
	if not is_on():
		return
	var text := outcome_name.strip_escapes()
	var is_number := typeof(value) in [TYPE_BOOL, TYPE_INT, TYPE_FLOAT]
	if text.strip_edges().is_empty() or text.length() > Summary.MAX_NAME_LENGTH:
		_warnings.once("an outcome is left out. Give it a name of 1 to 200 characters.")
	elif not (is_number and absf(float(value)) <= Summary.MAX_VALUE):
		_warnings.once("a value of %s is left out. It must be a finite number under 1e100." % text)
	else:
		var tally := _tally_for("an outcome", behavior)
		if tally:
			_check_labels()
			tally.add_outcome(text, float(value))


## Records one run of a model. Godot RL's agents need no such call.
func decision(
	behavior: Variant, milliseconds: float, is_output_finite := true, observation_size := -1
) -> void:
	if _is_other_thread():
		decision.call_deferred(behavior, milliseconds, is_output_finite, observation_size)
		return
	if not is_on():
		return
	if not is_finite(milliseconds) or milliseconds < 0:
		_warnings.once("a decision is left out. Its time must be finite, and 0 or more.")
		return
	var tally: Tally = _ledger.tallies.get(behavior)
	if not tally:
		tally = _tally_for("a decision", behavior)
	if tally:
		_check_labels()
		var size := maxi(observation_size, Tally.NO_SIZE)
		tally.add_decision(milliseconds * 1000, is_output_finite, size)


## Says that a behavior's model does not work, for one of [constant REASONS]. Without a path, an
## error or a fallback is put down to the model that the behavior runs.
func failure(behavior: Variant, reason: String, model_path := "") -> void:
	if _is_other_thread():
		failure.call_deferred(behavior, reason, model_path)
		return
	if reason not in REASONS:
		_warnings.once("a failure is left out. Its reason must be one of %s." % ", ".join(REASONS))
		return
	var use := Use.new(_name_of(behavior), model_path)
	var running := _tally_of(behavior) if reason not in Ledger.LOAD_REASONS else null
	if running and model_path in ["", running.use.path]:
		use = running.use
	if not use.behavior:
		_warnings.once("a failure is left out. Name its behavior, or pass an agent of Godot RL.")
	elif _ledger.add_failure(use, reason):
		_look_soon()


## Sends what has been measured so far. Await it for whether the collector has answered in time.
func flush(timeout_seconds := 5.0) -> bool:
	var until_msec := Time.get_ticks_msec() + timeout_seconds * 1000
	var session := _session
	var progress := {"is_queued": false}
	if is_on():
		_record(true)
		_jobs.add(is_on, func(_result) -> void: progress.is_queued = true)
	while is_on() and _session == session and is_inside_tree():
		if progress.is_queued and _courier.is_idle():
			return true
		if Time.get_ticks_msec() >= until_msec:
			break
		await get_tree().process_frame
	return false


func _physics_process(_delta: float) -> void:
	if is_on():
		_begin_frame()


func _process(_delta: float) -> void:
	if is_on():
		_begin_frame()
		var now := Time.get_ticks_msec()
		if now >= _next_look_msec and _finder.has_searched():
			_next_look_msec = now + LOOK_MSEC
			_record(now - _stretch_start_msec >= summary_seconds * 1000)
	_jobs.poll()


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_EXIT_TREE, NOTIFICATION_APPLICATION_PAUSED:
			_save(quit_seconds)
		NOTIFICATION_APPLICATION_FOCUS_OUT, NOTIFICATION_WM_WINDOW_FOCUS_OUT:
			if OS.has_feature("mobile") or OS.has_feature("web"):
				_save(0)


## No further frame may come, so this leaves nothing for one.
func _save(wait_seconds: float) -> void:
	if is_on():
		_record(true)
	_jobs.finish()
	if is_on() and wait_seconds > 0:
		_courier.deliver_now(wait_seconds)


func _begin_frame() -> void:
	_has_looked_for_call = false
	_watcher.end_round()
	_check_labels()


func _check_labels() -> void:
	if labels != _labels_in_force:
		_ledger.close_parts(_watcher.take(), _labels_in_force)
		_labels_in_force = labels.duplicate(true)


func _look_soon() -> void:
	_next_look_msec = 0


func _record(ends_stretch: bool) -> void:
	_check_labels()
	_watcher.look()
	_ledger.close_parts(_watcher.take(), _labels_in_force)
	var taken := _ledger.take()
	if ends_stretch:
		_stretch_start_msec = Time.get_ticks_msec()
	elif _watcher.uses == _last_found and not (taken.uses or taken.failures or taken.parts):
		return
	if taken.uses or _watcher.uses != _last_found:
		_last_found = _watcher.uses
		var reported: Dictionary = taken.uses
		taken.uses = _last_found.duplicate()
		taken.uses.merge(reported)
	var time := Time.get_unix_time_from_system()
	_jobs.add(_session.record.bind(taken, _labels_in_force, time, ends_stretch), _courier.wake)


func _tally_for(what: String, behavior: Variant) -> Tally:
	var tally := _tally_of(behavior)
	if not tally:
		var cause := "which has no loaded model, or several. Call report(), or pass the agent."
		_warnings.once('%s is left out for "%s", %s' % [what, _name_of(behavior), cause])
	return tally


func _tally_of(behavior: Variant) -> Tally:
	if typeof(behavior) == TYPE_OBJECT:
		var can_tell := is_on() and is_instance_valid(behavior)
		return _watcher.tally_of_agent(behavior) if can_tell else null
	var behavior_name := _name_of(behavior)
	if not is_on():
		return _ledger.tallies.get(behavior_name)
	# The model may have been swapped since the last look.
	if not _has_looked_for_call:
		_has_looked_for_call = true
		_watcher.look()
	if behavior_name in _ledger.tallies and not _watcher.has_loaded_agents(behavior_name):
		return _ledger.tallies[behavior_name]
	return _watcher.tally_of_behavior(behavior_name)


static func _name_of(behavior: Variant) -> String:
	if typeof(behavior) in [TYPE_STRING, TYPE_STRING_NAME]:
		return behavior
	var is_agent: bool = is_instance_valid(behavior) and behavior.has_method(&"get_obs")
	return Finder.behavior_of(behavior) if is_agent else ""


static func _is_other_thread() -> bool:
	return OS.get_thread_caller_id() != OS.get_main_thread_id()
