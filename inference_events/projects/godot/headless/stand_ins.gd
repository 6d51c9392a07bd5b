class_name InferenceEventsStandIns
extends ResourceFormatLoader
## Godot asks this loader last, so it gets only the assets and C# scripts that nothing else loads.
##
## A clone without Git LFS lacks its textures and sounds, and one of them would fail a whole scene.

const MARK := "inference-events: "
const TYPES := {
	"PlaceholderTexture2D": ["png", "jpg", "jpeg", "webp", "svg", "exr", "hdr", "tga", "bmp", "dds"],
	"AudioStreamWAV": ["wav"],
	"AudioStreamMP3": ["mp3"],
	"AudioStreamOggVorbis": ["ogg"],
	"VideoStreamTheora": ["ogv"],
	"FontFile": ["ttf", "otf", "woff", "woff2", "fnt"],
	"ArrayMesh": ["obj"],
	"PackedScene": ["glb", "gltf", "fbx", "blend", "dae"],
	"GDScript": ["cs"],
}


func _recognize_path(path: String, _type: StringName) -> bool:
	return _type_of(path) != ""


func _get_resource_type(path: String) -> String:
	return _type_of(path)


func _load(path: String, _original: String, _threads: bool, _cache: int) -> Variant:
	var made = ClassDB.instantiate(_type_of(path))
	if made is GDScript:
		made.source_code = "extends Node"
		made.reload()
		_doubt("%s needs Godot's .NET build" % path)
	elif made is PackedScene:
		var root := Node3D.new()
		made.pack(root)
		root.free()
		_doubt("%s could not be imported" % path)
	return made


func _type_of(path: String) -> String:
	for type in TYPES:
		if path.get_extension().to_lower() in TYPES[type]:
			return type
	return ""


## A game may count the nodes that such a file would have brought.
func _doubt(cause: String) -> void:
	printerr(MARK + JSON.stringify({"doubt": cause}))
