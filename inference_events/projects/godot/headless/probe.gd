extends Node
## An autoload that asks each agent what Sync would ask it, a few times, and then quits.
##
## It answers on stderr, so that a script error stands between the question and the answer.

const MARK := "inference-events: "
## In the game's time. Sync keeps the game paused for its first second.
const FIRST_SECONDS := 1.25
const PAUSE_SECONDS := 0.25
const WATCH_SECONDS := 1.5
const PATIENCE_SECONDS := 20.0
const PATIENCE_MSEC := 30_000
const MAX_AGENTS := 2000

var _seconds := 0.0
var _next_seconds := FIRST_SECONDS
var _last_seconds := PATIENCE_SECONDS
var _sync: Node
var _controllers := []


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS
	process_physics_priority = 1 << 30


func _enter_tree() -> void:
	get_tree().node_added.connect(_notice)
	for node in get_tree().root.find_children("*", "", true, false):  # The game's own autoloads.
		_notice(node)


func _physics_process(delta: float) -> void:
	_seconds += maxf(delta, 1.0 / Engine.physics_ticks_per_second)  # A game can stop its time.
	if _seconds >= _next_seconds:
		_next_seconds += PAUSE_SECONDS
		_look()
	if _seconds >= _last_seconds or Time.get_ticks_msec() > PATIENCE_MSEC:
		_tell({"done": true})
		set_physics_process(false)
		OS.kill(OS.get_process_id())  # A game can refuse to quit, or crash as it does.


func _notice(node: Node) -> void:
	if node.has_method("get_obs") and node.has_method("get_action_space"):
		if node not in _controllers:
			_controllers.append(node)
	elif "onnx_model_path" in node:
		if "action_repeat" in node or "sync" in _script_of(node).get_file().to_lower():
			_sync = node


func _look() -> void:
	if is_instance_valid(_sync):
		_tell({"sync": _described(_sync)})
	var alive := _controllers.filter(
		func(node): return is_instance_valid(node) and node.is_inside_tree()
	)
	# Sync drives those in its group, unless the game has its own way to find them.
	var has_group := _sync_has_group() or alive.any(func(node): return node.is_in_group("AGENT"))
	for agent in alive.slice(0, MAX_AGENTS):
		if has_group and not agent.is_in_group("AGENT"):
			_tell({"bystander": _described(agent)})
			continue
		_last_seconds = minf(_last_seconds, _seconds + WATCH_SECONDS)
		_ask(agent)


func _sync_has_group() -> bool:
	var script: Script = _sync.get_script() if is_instance_valid(_sync) else null
	while script and not '"AGENT"' in script.source_code:
		script = script.get_base_script()
	return script != null


## Between the questions the agent stays under human control, since no model gives it actions.
func _ask(agent: Node) -> void:
	var heuristic = agent.get("heuristic")
	agent.set("heuristic", "model")
	_tell({"agent": _described(agent)})
	_tell({"lengths": _lengths(agent.call("get_obs"))})
	_tell({"actions": _actions(agent.call("get_action_space"))})
	agent.set("heuristic", heuristic)


func _described(node: Node) -> Dictionary:
	var settings := {}
	for key in ["control_mode", "policy_name", "onnx_model_path"]:
		if key in node:
			settings[key] = _in_project(str(node.get(key)))
	var model = node.get("onnx_model")
	var loaded = model.get("inference_events_path") if model is Object else null
	var scenes := []
	var above := node
	while above:
		if above.scene_file_path:
			scenes.append(above.scene_file_path)
		above = above.get_parent()
	var top := get_tree().current_scene
	return {
		"path": str(top.get_path_to(node) if top else node.get_path()),
		"script": _script_of(node),
		"scenes": scenes,
		"settings": settings,
		"model": _in_project(str(loaded)) if loaded else "",
	}


func _script_of(node: Node) -> String:
	return node.get_script().resource_path if node.get_script() else ""


func _in_project(path: String) -> String:
	return path.replace(ProjectSettings.globalize_path("res://"), "res://")


## Pairs, since JSON would sort a dictionary's keys.
func _lengths(observations) -> Variant:
	if not observations is Dictionary:
		return null
	return observations.keys().map(func(key): return [str(key), _length(observations[key])])


## The plugin makes one number of each item, whatever it is.
func _length(values) -> Variant:
	return values.size() if typeof(values) >= TYPE_ARRAY else null


func _actions(space) -> Variant:
	if not space is Dictionary:
		return null
	var actions := []
	for key in space:
		var action = space[key] if space[key] is Dictionary else {}
		actions.append({"name": str(key), "kind": action.get("action_type"), "size": action.get("size")})
	return actions


func _tell(news: Dictionary) -> void:
	printerr(MARK + JSON.stringify(news))
