extends Node
## Agents that all decide in the same frames, for benchmarks/frames.py. The sender is off and on in
## turns, so that a slow second slows both sides.

const WARM_UP_FRAMES := 4


## Casts its rays and moves, as the agents of Godot RL's examples do. Without rays it does neither.
class Walker:
	extends "rl/controller.gd"

	var body: CharacterBody3D
	var rays := []

	func build(ray_count: int, place: Vector3) -> void:
		body = CharacterBody3D.new()
		body.position = place
		var shape := CollisionShape3D.new()
		shape.shape = SphereShape3D.new()
		body.add_child(shape)
		for index in ray_count:
			var ray := RayCast3D.new()
			ray.enabled = false
			ray.target_position = Vector3(5, 0, 0).rotated(Vector3.UP, TAU * index / ray_count)
			rays.append(ray)
			body.add_child(ray)
		add_child(body)
		ready.connect(func(): get_tree().physics_frame.connect(body.move_and_slide))

	func get_obs() -> Dictionary:
		for index in rays.size():
			var ray: RayCast3D = rays[index]
			ray.force_raycast_update()
			var distance := ray.get_collision_point().distance_to(body.position)
			observations.obs[index] = distance if ray.is_colliding() else 0.0
		return observations

	func set_action(values: Array) -> void:
		if body:
			body.velocity = Vector3(values[0], 0, values[1])


var _settings: Dictionary


func _init(settings: Dictionary) -> void:
	_settings = settings
	for index in int(settings.agents):
		var agent := Walker.new()
		agent.policy_name = "Policy%d" % (index % int(settings.policies))
		agent.onnx_model_path = settings.model
		agent.observations.obs.resize(int(settings.observation_size))
		if settings.rays:
			agent.build(int(settings.rays), Vector3(index % 15, 0, floori(index / 15.0)) * 4)
		add_child(agent)
	var sync := preload("rl/sync.gd").new()
	sync.rounds_left = -1
	sync.action_repeat = int(settings.action_repeat)
	add_child(sync)


## For each side, the microseconds of each frame of each turn.
func time_frames() -> Dictionary:
	Engine.max_fps = 0
	var turns := {"off": [], "on": []}
	for pair in int(_settings.pairs):
		for side in ["off", "on"] if pair % 2 else ["on", "off"]:
			if side == "on":
				await _start_sender()
			await _time(WARM_UP_FRAMES)
			turns[side].append(await _time(int(_settings.frames)))
			await InferenceEvents.flush()
			InferenceEvents.stop()
	return turns


## The first search of the tree, and the collector's work on the use, come only once in a game.
func _start_sender() -> void:
	InferenceEvents.start(_settings.url, _settings.key)
	while not InferenceEvents._finder.has_searched():
		await get_tree().process_frame
	await InferenceEvents.flush()


func _time(count: int) -> Array:
	var times := []
	for frame in count:
		var before := Time.get_ticks_usec()
		await get_tree().process_frame
		times.append(Time.get_ticks_usec() - before)
	return times
