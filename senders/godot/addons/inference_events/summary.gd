extends RefCounted
## What one model has done since the last summary, within the collector's limits.

const MAX_NAME_LENGTH := 200
## Just under the collector's 1e100, which Godot does not read or write exactly.
const MAX_VALUE := 0.999999999999e100
const MAX_NAMES := 32
const MAX_VALUES := 1000
## With every bucket and many labels, the event still stays under 64 KB.
const MAX_OUTCOME_BYTES := 28_000
## These three allow 508 buckets, and a summary may have 512.
const BUCKETS_PER_DOUBLING := 16
const SHORTEST_MS := 0.001
const LONGEST_MS := 3_600_000.0

var _decisions := 0
var _not_finite := 0
var _counts := {}
var _outcomes := {}
var _value_count := 0
var _outcome_bytes := 0


## Sorts [param microseconds], so that equal times, which most are, take one step.
func add_decisions(microseconds: PackedFloat64Array, not_finite: int) -> void:
	_decisions += microseconds.size()
	_not_finite += not_finite
	microseconds.sort()
	var index := 0
	while index < microseconds.size():
		var next := microseconds.bsearch(microseconds[index], false)
		var milliseconds := clampf(microseconds[index] / 1000, SHORTEST_MS, LONGEST_MS)
		var bucket := roundi(BUCKETS_PER_DOUBLING * log(milliseconds) / log(2))
		_counts[bucket] = _counts.get(bucket, 0) + next - index
		index = next


## False if it has no room for this one.
func add_outcome(name: String, value: float) -> bool:
	var is_new := name not in _outcomes
	var bytes := text_of([name, value] if is_new else value).to_utf8_buffer().size() + 1
	if _value_count == MAX_VALUES or _outcome_bytes + bytes > MAX_OUTCOME_BYTES:
		return false
	if is_new:
		if _outcomes.size() == MAX_NAMES:
			return false
		_outcomes[name] = []
	_outcomes[name].append(value)
	_value_count += 1
	_outcome_bytes += bytes
	return true


## Only what was measured.
func fields() -> Dictionary:
	var measured := {"outcomes": _outcomes} if _outcomes else {}
	if _decisions:
		var buckets := _counts.keys()
		buckets.sort()
		measured.decisions = _decisions
		measured.not_finite = _not_finite
		measured.latency_ms = buckets.map(func(k) -> Array: return [_time_of(k), _counts[k]])
	return measured


static func text_of(value: Variant) -> String:
	return JSON.stringify(value, "", true, true)


## With five digits, and more only from 100 seconds up.
static func _time_of(bucket: int) -> float:
	var milliseconds := pow(2, float(bucket) / BUCKETS_PER_DOUBLING)
	var scale := pow(10, maxi(0, 4 - floori(log(milliseconds) / log(10))))
	return roundf(milliseconds * scale) / scale
