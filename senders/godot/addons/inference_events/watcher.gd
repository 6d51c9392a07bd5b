extends RefCounted
## Keeps a probe on each model of Godot RL, and a tally for each behavior that runs it.

signal failed(use: Use, reason: String)

const Finder := preload("finder.gd")
const Probe := preload("probe.gd")
const Probes := preload("probes.gd")
const Tally := preload("tally.gd")
const Use := preload("use.gd")
const Warnings := preload("warnings.gd")

## Each use whose model has loaded, with its number of agents, as of the last look.
var uses := {}

var _finder: Finder
var _probes: Probes
var _warnings: Warnings
var _measures: bool
## By behavior and load.
var _tallies := {}
## The tallies that a behavior had when it last had agents, since an outcome may come after them.
var _last_tallies := {}
var _behaviors_with_agents := {}
var _loaded := {}
var _shared_probes := []
var _checked_paths := {}


func _init(finder: Finder, probes: Probes, warnings: Warnings, measures: bool) -> void:
	_finder = finder
	_probes = probes
	_warnings = warnings
	_measures = measures


func look() -> void:
	end_round()
	for probe in _probes.living():
		probe.measure_for([])
	uses = {}
	_shared_probes = []
	_behaviors_with_agents = {}
	var turns := {}
	var others := {}
	var syncs := _finder.turns()
	for agent in syncs:
		if not _add_behavior(turns, agent):
			_check_path(Finder.behavior_of(agent), Finder.wanted_path(agent, syncs[agent]))
	for agent in _finder.agents():
		if agent not in syncs:
			_add_behavior(others, agent)
	for model in turns:
		_watch(model, turns[model], others.get(model, []))
	for model in others:
		if model not in turns:
			_watch(model, [], others[model])
	_last_tallies.merge(_behaviors_with_agents, true)


func end_round() -> void:
	for probe in _shared_probes:
		if is_instance_valid(probe):
			probe.end_round(_warnings)


## Everything that was measured since the last time.
func take() -> Array:
	end_round()
	for probe in _probes.living():
		probe.leave_part()
	var parts := []
	for key in _tallies.keys():
		var tally: Tally = _tallies[key]
		parts.append_array(tally.take())
		if tally.has_failed:
			tally.has_failed = false
			_fail(tally, "inference-error")
		if tally not in _last_tallies.get(tally.use.behavior, []):
			_tallies.erase(key)
			_loaded.erase(tally)
	return parts


func has_loaded_agents(behavior: String) -> bool:
	var tallies: Array = _behaviors_with_agents.get(behavior, [])
	return tallies.any(func(tally) -> bool: return tally in _loaded)


## Null unless all of the behavior's agents run one file, which has loaded.
func tally_of_behavior(behavior: String) -> Tally:
	var tallies: Array = _last_tallies.get(behavior, [])
	for tally in tallies:
		if tally not in _loaded or _file_of(tally) != _file_of(tallies[0]):
			return null
	return tallies[0] if tallies else null


func tally_of_agent(agent: Object) -> Tally:
	var model := _finder.model_of(agent)
	if not model:
		return null
	var probe := _probes.of(model)
	var key := [Finder.behavior_of(agent), _load_of(model, probe)]
	if key not in _tallies or (_tallies[key] not in _loaded and probe and probe.has_loaded()):
		look()
	return _tallies[key] if _tallies.get(key) in _loaded else null


func _add_behavior(behaviors_by_model: Dictionary, agent: Object) -> bool:
	var model := _finder.model_of(agent)
	if model in behaviors_by_model:
		behaviors_by_model[model].append(Finder.behavior_of(agent))
	elif model:
		behaviors_by_model[model] = [Finder.behavior_of(agent)]
	return model != null


## Both lists have a behavior for each agent: of those that Sync runs, and of the others.
func _watch(model: Object, turns: Array, others: Array) -> void:
	var probe := _probes.of(model)
	var behaviors := turns + others
	var tallies := {}
	for behavior in behaviors:
		if behavior not in tallies:
			tallies[behavior] = _tally_of(behavior, model, probe)
			if probe and probe.has_loaded():
				_loaded[tallies[behavior]] = true
				uses[tallies[behavior].use] = behaviors.count(behavior)
	if not probe or not _measures:
		return
	if model.inferencer != probe and not probe.attach(model):
		var advice := "Call decision() for it."
		_warnings.once("the game has its own ONNXInference, so it is not measured. " + advice)
	elif not probe.has_failed_to_load() and (turns or tallies.size() == 1):
		var order := turns if tallies.size() > 1 else [behaviors[0]]
		probe.measure_for(order.map(func(behavior) -> Tally: return tallies[behavior]))
		if probe.is_shared():
			_shared_probes.append(probe)


func _tally_of(behavior: String, model: Object, probe: Probe) -> Tally:
	var key := [behavior, _load_of(model, probe)]
	if key not in _tallies:
		_tallies[key] = Tally.new(Use.new(behavior, _finder.path_of(model), "cpu", key[1]))
		if not probe or probe.has_failed_to_load():
			_fail(_tallies[key], "load-failed")
		elif not _tallies[key].use.path:
			_warnings.once("an agent's model has no known file. Call report() for it.")
	if behavior not in _behaviors_with_agents:
		_behaviors_with_agents[behavior] = []
	_behaviors_with_agents[behavior].append(_tallies[key])
	return _tallies[key]


## In a debug build, Sync stops at a missing file, and leaves the agent without a model.
func _check_path(behavior: String, path: String) -> void:
	_behaviors_with_agents.merge({behavior: []})
	if [behavior, path] not in _checked_paths:
		_checked_paths[[behavior, path]] = true
		if not FileAccess.file_exists(path):
			failed.emit(Use.new(behavior, path, "cpu"), "model-missing")


func _fail(tally: Tally, reason: String) -> void:
	var path := tally.use.path
	var is_missing := tally not in _loaded and path != "" and not FileAccess.file_exists(path)
	failed.emit(tally.use, "model-missing" if is_missing else reason)


static func _load_of(model: Object, probe: Probe) -> Array:
	return [probe.get_instance_id(), probe.loads] if probe else [model.get_instance_id()]


static func _file_of(tally: Tally) -> String:
	return tally.use.path.simplify_path().trim_prefix("res://")
