extends Node
## Finds the agents of Godot RL and their models. Each game has its own copy of that plugin, often
## an old one, so this goes by properties and names none of its classes.

## A Sync node has come, and has loaded its models by the end of the frame.
signal found_sync

const WALK_USEC := 500
const SYNC_RUNS_MODELS := 2

var _syncs := []
var _unvisited := []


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
	set_process(not _unvisited.is_empty())


func has_searched() -> bool:
	return _unvisited.is_empty()


## Each agent that a Sync is to run, in the order in which it runs them, with that Sync.
func turns() -> Dictionary:
	_syncs = _syncs.filter(func(sync) -> bool: return is_instance_valid(sync))
	var found := {}
	for sync in _syncs:
		for agent in _agents_of(sync) if sync.is_inside_tree() else []:
			if is_instance_valid(agent):
				found[agent] = sync
	return found


## Also those that the game runs itself, and those without a model.
func agents() -> Array:
	return get_tree().get_nodes_in_group(&"AGENT") if is_inside_tree() else []


func model_of(agent: Object) -> Object:
	var model = agent.get(&"onnx_model")
	if is_instance_valid(model):
		return model
	# Before 2024, Sync ran one model for all of its agents.
	for sync in _syncs:
		if is_instance_valid(sync) and is_instance_valid(sync.get(&"onnx_model")):
			if agent in _agents_of(sync):
				return sync.onnx_model
	return null


## Empty if it is not known. An agent's onnx_model_path is no evidence: changing it loads nothing.
func path_of(model: Object) -> String:
	var inferencer = model.get("inferencer")
	if is_instance_valid(inferencer) and inferencer.get("modelPath") is String:
		return inferencer.modelPath
	for sync in _syncs:
		if sync.get("onnx_model") == model:
			return sync.onnx_model_path
		if sync.get("onnx_models") is Dictionary and sync.onnx_models.find_key(model):
			return sync.onnx_models.find_key(model)
	return ""


static func behavior_of(agent: Object) -> String:
	var policy = agent.get(&"policy_name")
	return str(policy) if policy else "shared_policy"


## The file that Sync was to load for the agent.
static func wanted_path(agent: Object, sync: Object) -> String:
	var own = agent.get("onnx_model_path") if "agents_inference" in sync else null
	return own if own else sync.onnx_model_path


func _consider(node: Node) -> void:
	if node.has_method(&"_get_agents") and "onnx_model_path" in node:
		if node not in _syncs:
			_syncs.append(node)
		found_sync.emit()


static func _agents_of(sync: Object) -> Array:
	if "agents_inference" in sync:
		return sync.agents_inference
	# The oldest have no modes, and run a model if they have its path.
	var mode = sync.get("control_mode")
	var runs_model: bool = sync.onnx_model_path != "" if mode == null else mode == SYNC_RUNS_MODELS
	var has_agents: bool = sync.get("agents") is Array
	return sync.agents if has_agents and (runs_model or sync.get("onnx_model")) else []
