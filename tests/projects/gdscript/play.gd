# Plays each numbered folder's scene several times, and prints the sizes that its controller gives.
extends SceneTree

const GAMES = 6
const STEPS = 4


func _process(_delta):
	for folder in DirAccess.get_directories_at("res://"):
		if folder.is_valid_int():
			printerr("program ", folder)
			var scene = load("res://%s/main.tscn" % folder)
			for game in GAMES:
				seed(game)
				play(scene.instantiate(), game)
	return true


func play(main, game):
	root.add_child(main)
	var brain = main.get_node("Brain")
	printerr("actions ", brain.get_action_space().move.size)
	for step in STEPS:
		if step or game % 2:
			main.ticked.emit()
			main.propagate_call("_physics_process", [0.1])
			if brain.has_method("reset") and randi() % 2:
				brain.reset()
		printerr("length ", brain.get_obs().obs.size())
	main.free()
