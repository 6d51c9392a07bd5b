extends RefCounted
## The hashes of names and of model files. It reads files, so it runs in a job.

const Use := preload("use.gd")
const Warnings := preload("warnings.gd")

## Unity hashes its names under this key too, so the hashes of all engines join.
const PUBLIC_KEY := "unity.ml-agents"

var _files := {}
var _warnings := Warnings.new()


static func of_name(name: String) -> String:
	var hmac := HMACContext.new()
	hmac.start(HashingContext.HASH_SHA256, PUBLIC_KEY.to_utf8_buffer())
	if name:
		hmac.update(name.to_utf8_buffer())
	return hmac.finish().hex_encode()


## Empty if the file cannot be read, which is no surprise in a failure.
func of_file(use: Use, is_expected := true) -> String:
	if use.file_sha256 == null:
		use.file_sha256 = _read(use) if use.path and FileAccess.file_exists(use.path) else ""
	if is_expected and use.path and not use.file_sha256:
		var advice := "Add *.onnx to the export preset's filter for non-resource files."
		_warnings.once("%s cannot be read. %s" % [use.path, advice])
	return use.file_sha256


func _read(use: Use) -> String:
	var version := use.loaded_as if use.loaded_as else [FileAccess.get_modified_time(use.path)]
	var key := [use.path, version]
	if key not in _files:
		_files[key] = FileAccess.get_sha256(use.path)
	return _files[key]
