extends Node
## Does the steps in the file that its first argument names. See tests/senders/players.py.

var _level: Node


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
	_level.get_child(int(index)).onnx_model = load("res://rl/model.gd").new(path)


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
