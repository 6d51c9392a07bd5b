extends Resource
## The real one needs Godot's .NET build. This has just what the addon looks at.


class Inferencer:
	var modelPath: String


var inferencer := Inferencer.new()


func _init(path := "") -> void:
	inferencer.modelPath = path
