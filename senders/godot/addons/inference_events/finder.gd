extends Node
## Finds the agents of Godot RL that have a loaded model. Each game has its own copy of that
## plugin, often an old one, so this goes by properties and names none of its classes.

const WALK_USEC := 500

var _syncs := []
var _unvisited := []
var _has_warned := false


func _enter_tree() -> void:
	get_tree().node_added.connect(_consider)
	_unvisited = [get_tree().root]


func _exit_tree() -> void:
	get_tree().node_added.disconnect(_consider)


## The nodes that were there before the start are searched a little in each frame.
func _process(_delta: float) -> void:
	var until := Time.get_ticks_usec() + WALK_USEC
	while not _unvisited.is_empty() and Time.get_ticks_usec() < until:
		var node = _unvisited.pop_back()
		if is_instance_valid(node):
			_consider(node)
			_unvisited.append_array(node.get_children())


func has_searched() -> bool:
	return _unvisited.is_empty()


## One use for each behavior and loaded model.
func uses() -> Array:
	_syncs = _syncs.filter(func(sync) -> bool: return is_instance_valid(sync))
	var paths := {}
	var counts := {}
	for sync in _syncs:
		var by_path = sync.get("onnx_models")
		if by_path is Dictionary:
			for path in by_path:
				paths[by_path[path]] = path
		elif sync.is_inside_tree() and sync.get("onnx_model") != null:
			# Before 2024, Sync ran one model for all of its agents.
			paths[sync.onnx_model] = sync.onnx_model_path
			_count(counts, sync.agents, sync.onnx_model)
	_count(counts, get_tree().get_nodes_in_group("AGENT"))
	var found := []
	for key in counts:
		var path := _path_of(key[1], paths)
		if not path.is_empty():
			var use := {"behavior": key[0], "path": path, "device": "cpu", "agents": counts[key]}
			use.loaded_as = key[1].get_instance_id()
			found.append(use)
	return found


func _consider(node: Node) -> void:
	if node.has_method(&"_get_agents") and "onnx_model_path" in node and node not in _syncs:
		_syncs.append(node)


static func _count(counts: Dictionary, agents: Array, shared_model: Object = null) -> void:
	for agent in agents:
		if not is_instance_valid(agent):
			continue
		var model = shared_model if shared_model else agent.get("onnx_model")
		if is_instance_valid(model):
			var policy = agent.get("policy_name")
			var key := [str(policy) if policy else "shared_policy", model]
			counts[key] = counts.get(key, 0) + 1


## An agent's own onnx_model_path is no evidence, since changing it loads nothing.
func _path_of(model: Object, paths: Dictionary) -> String:
	if model in paths:
		return paths[model]
	# The game has loaded this one itself. The plugin's C# class remembers from where.
	var inferencer = model.get("inferencer")
	if is_instance_valid(inferencer) and inferencer.get("modelPath") is String:
		return inferencer.modelPath
	if not _has_warned:
		_has_warned = true
		push_warning("InferenceEvents: an agent's model has no known file. Call report() for it.")
	return ""
