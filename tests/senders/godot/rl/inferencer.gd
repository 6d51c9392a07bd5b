extends Object
## Stands in for the plugin's C# class, which needs Godot's .NET build. Where that one throws,
## its caller gets null, and so does this one's.
##
## A model's file may end with what it is to do: see `model_file` in tests/senders/players.py.

const MARK := "stand-in:"
const FIRST_BYTE_OF_ONNX := 8

var modelPath: String

var _has_session := false
var _microseconds := 0
var _spins := 0
var _observation_size := -1
var _output := [0.5, -0.25]


func Initialize(path, _batch_size):
	modelPath = path
	var file := FileAccess.open(path, FileAccess.READ)
	if not file or file.get_8() != FIRST_BYTE_OF_ONNX:
		return null
	file.seek(maxi(0, file.get_length() - 128))
	var ending := file.get_buffer(128).hex_encode()
	var text := ending.get_slice(MARK.to_utf8_buffer().hex_encode(), 1)
	var traits = str_to_var(text.hex_decode().get_string_from_utf8()) if text != ending else {}
	_microseconds = traits.get("microseconds", 0)
	_spins = _spins_in(traits.work_microseconds) if "work_microseconds" in traits else 0
	_observation_size = traits.get("observation_size", -1)
	_output = traits.get("output", [0.5, -0.25])
	_has_session = true
	return _output.size()


func RunInference(obs, state_ins):
	if not _has_session or (_observation_size != -1 and _observation_size != _size_of(obs)):
		return null
	if _microseconds:
		OS.delay_usec(_microseconds)
	for spin in _spins:
		pass
	return {"output": _output.duplicate(), "state_outs": [state_ins]}


func FreeDisposables():
	_has_session = false


## A benchmark needs fixed work, since waiting for the clock rounds each step to a microsecond.
func _spins_in(microseconds: int) -> int:
	var times := []
	for trial in 101:
		var start := Time.get_ticks_usec()
		for spin in 100_000:
			pass
		times.append(Time.get_ticks_usec() - start)
	times.sort()
	return roundi(100_000.0 * microseconds / times[50])


func _size_of(obs) -> int:
	return obs.values().reduce(func(n, v): return n + len(v), 0) if obs is Dictionary else len(obs)
