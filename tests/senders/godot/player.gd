extends Node
## Does the steps in the file that its first argument names. See tests/senders/players.py.

const Model := preload("rl/model.gd")

var _level: Node
var _kept: Object


func _ready() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS
	var arguments := OS.get_cmdline_user_args()
	InferenceEvents.queue_folder = arguments[1]
	for step in JSON.parse_string(FileAccess.get_file_as_string(arguments[0])):
		await callv("_" + step[0], step.slice(1))
	get_tree().quit()


func _start(url: String, key: String) -> void:
	InferenceEvents.start(url, key)


func _stop() -> void:
	InferenceEvents.stop()


func _report(behavior: String, path: String, device: String, agent_count: float) -> void:
	InferenceEvents.report(behavior, path, device, int(agent_count))


func _label(key: String, value: String) -> void:
	InferenceEvents.labels[key] = value


func _setting(key: String, value: Variant) -> void:
	InferenceEvents.set(key, value)


## An agent's number may stand for the behavior, and a text such as "nan" for a value.
func _outcome(behavior: Variant, outcome_name: String, value: Variant) -> void:
	InferenceEvents.outcome(_agent_or_name(behavior), outcome_name, _value_of(value))


func _decision(behavior: String, milliseconds: Variant, is_good := true, size := -1.0) -> void:
	InferenceEvents.decision(behavior, _value_of(milliseconds), is_good, int(size))


func _failure(behavior: Variant, reason: String, path := "") -> void:
	InferenceEvents.failure(_agent_or_name(behavior), reason, path)


func _flush(seconds := 60.0) -> void:
	print("flushed: ", await InferenceEvents.flush(seconds))


func _on_thread(step: Array) -> void:
	var thread := Thread.new()
	thread.start(callv.bind("_" + step[0], step.slice(1)))
	thread.wait_to_finish()
	await get_tree().process_frame


func _go_to_background() -> void:
	get_tree().root.propagate_notification(NOTIFICATION_APPLICATION_PAUSED)


## No further frame comes, as for an app in the background.
func _freeze() -> void:
	print("frozen")
	OS.delay_msec(120_000)


func _delivered() -> void:
	await InferenceEvents.delivered


func _look() -> void:
	InferenceEvents._next_look_msec = 0
	await get_tree().process_frame
	await get_tree().process_frame
	while InferenceEvents.is_on() and InferenceEvents._next_look_msec == 0:
		await get_tree().process_frame


func _until(file: String) -> void:
	print("waiting")
	while not FileAccess.file_exists(InferenceEvents.queue_folder.get_base_dir().path_join(file)):
		await get_tree().process_frame


## Each agent is a policy name and a model's path, either of which may be empty.
func _load_level(sync_script: String, agents: Array) -> void:
	if _level:
		_level.free()
	_level = Node.new()
	for values in agents:
		var agent: Node = load("res://rl/controller.gd").new()
		agent.policy_name = values[0]
		agent.onnx_model_path = values[1]
		_level.add_child(agent)
	_level.add_child(load(sync_script).new())
	add_child(_level)


func _swap(index: float, path: String) -> void:
	_level.get_child(int(index)).onnx_model = Model.new(path)


## An empty script stands for a build without .NET.
func _swap_inferencer(index: float, path: String, script: String) -> void:
	_level.get_child(int(index)).onnx_model = Model.new(path, load(script) if script else null)


func _reload(index: float, path: String) -> void:
	_level.get_child(int(index)).onnx_model.inferencer.Initialize(path, 1)


func _observe(index: float, observations: Dictionary) -> void:
	_level.get_child(int(index)).observations = observations


func _decide(rounds: float) -> void:
	var sync := _level.get_child(-1)
	sync.rounds_left = int(rounds)
	while sync.rounds_left > 0:
		await get_tree().process_frame


## Each agent wins if its model has told it to go forward.
func _play_match(rounds: float) -> void:
	await _decide(rounds)
	for agent in get_tree().get_nodes_in_group("AGENT"):
		InferenceEvents.outcome(agent, "won", not agent.action.is_empty() and agent.action[0] > 0)


func _meddle(index: float) -> void:
	_level.get_child(int(index)).meddles = true


## Prints what a game sees of an agent's model, also through an inferencer that it kept earlier.
func _touch(index: float) -> void:
	var agent := _level.get_child(int(index))
	var model: Model = agent.onnx_model
	var earlier = _kept if _kept else model.inferencer
	_kept = model.inferencer
	var is_syncs: bool = model in _level.get_child(-1).onnx_models.values()
	var answers := [model.run_inference(agent.get_obs(), 1), earlier.RunInference([1.0], 2)]
	print("sees: ", [is_syncs, model.action_output_size, earlier.modelPath, answers, agent.action])
	print("inferencer: ", _kept.get_script().resource_path.get_file())


func _pause() -> void:
	get_tree().paused = true
	Engine.time_scale = 0


func _add_nodes(count: float) -> void:
	for group in int(count / 100):
		var parent := Node.new()
		for child in 99:
			parent.add_child(Node.new())
		add_child(parent)
	await get_tree().create_timer(0.2).timeout


func _time_frames(count: float) -> void:
	var times := []
	for frame in int(count):
		var before := Time.get_ticks_usec()
		await get_tree().process_frame
		times.append(Time.get_ticks_usec() - before)
	print("longest frame: ", times.max())


func _time_crowd(settings: Dictionary) -> void:
	var crowd: Node = load("res://crowd.gd").new(settings)
	add_child(crowd)
	print("frames: ", JSON.stringify(await crowd.time_frames()))


func _agent_or_name(behavior: Variant) -> Variant:
	return _level.get_child(int(behavior)) if behavior is float else behavior


func _value_of(value: Variant) -> Variant:
	return {"nan": NAN, "inf": INF}.get(value, value)
