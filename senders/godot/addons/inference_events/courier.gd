extends HTTPRequest
## Takes the queue's events to the collector, and waits longer after each failure.
## An event leaves the queue only with the collector's receipt.

signal delivered

const BlockingPost := preload("blocking_post.gd")
const Jobs := preload("jobs.gd")
const Queue := preload("queue.gd")

const PATH := "/v1/events"
const TIMEOUT_SECONDS := 30
const FIRST_WAIT_SECONDS := 1.0
const LONGEST_WAIT_SECONDS := 300.0
const LONGEST_RETRY_AFTER_SECONDS := 3600

var _url: String
var _headers := ["Content-Type: application/x-ndjson"]
var _queue: Queue
var _jobs: Jobs
# The global generator would change the numbers of a game that seeds it.
var _random := RandomNumberGenerator.new()
var _events_at_once := 100
var _has_work := true
var _is_reading := false
var _sent_ids := []
var _has_sent := false
## When the request on its way is given up, or else when the next may start.
var _due_msec := 0
var _wait_seconds := FIRST_WAIT_SECONDS
var _last_warning := ""


func _init(url: String, write_key: String, queue: Queue, jobs: Jobs) -> void:
	_url = url.strip_edges().rstrip("/").trim_suffix(PATH) + PATH
	if write_key.strip_edges():
		_headers.append("Authorization: Bearer " + write_key.strip_edges())
	_queue = queue
	_jobs = jobs
	max_redirects = 0
	body_size_limit = 1 << 20
	request_completed.connect(_on_completed)


func wake(new_events: int) -> void:
	_has_work = _has_work or new_events > 0


func is_idle() -> bool:
	return not _has_work


## Sends without frames, for at most this long. No job may be left. It spares the player the wait
## if the collector failed the last time, or has yet to answer its first request.
func deliver_now(seconds: float) -> void:
	var is_in_doubt := _wait_seconds > FIRST_WAIT_SECONDS or (_sent_ids and not _has_sent)
	if is_in_doubt or OS.has_feature("web"):  # A browser answers only between frames.
		return
	cancel_request()
	_sent_ids = []
	_due_msec = 0
	var until_msec := Time.get_ticks_msec() + int(seconds * 1000)
	var texts := _queue.oldest(_events_at_once)
	while not texts.is_empty() and Time.get_ticks_msec() < until_msec:
		_sent_ids = texts.keys()
		var answer := BlockingPost.post(_url, _headers_now(), _body_of(texts), until_msec)
		var receipt := _receipt_in(answer)
		if receipt.is_empty():
			_fail()
			return
		_settle(receipt.rejections)
		_jobs.finish()
		texts = _queue.oldest(_events_at_once)


# Time is real time here. Godot RL changes the time scale, which HTTPRequest's timeout may follow.
func _process(_delta: float) -> void:
	if _is_reading or Time.get_ticks_msec() < _due_msec:
		return
	if not _sent_ids.is_empty():
		cancel_request()
		_fail()
	elif _has_work:
		_is_reading = true
		_jobs.add(_queue.oldest.bind(_events_at_once), _send)


func _send(texts: Dictionary) -> void:
	_is_reading = false
	if _jobs.is_finishing:
		return
	if texts.is_empty():
		_has_work = false
		if _has_sent:
			delivered.emit()
		return
	_sent_ids = texts.keys()
	_due_msec = Time.get_ticks_msec() + TIMEOUT_SECONDS * 1000
	if request(_url, _headers_now(), HTTPClient.METHOD_POST, _body_of(texts)) != OK:
		_fail()


func _headers_now() -> Array:
	return _headers + ["Sent-At: %sZ" % Time.get_datetime_string_from_system(true)]


func _on_completed(result: int, status: int, headers: Array, body: PackedByteArray) -> void:
	if _sent_ids.is_empty():
		return
	var receipt := _receipt_in(body) if result == RESULT_SUCCESS and status == 200 else {}
	if not receipt.is_empty():
		_settle(receipt.rejections)
	elif status == 413 and _sent_ids.size() == 1:
		_settle([{"index": 0, "reason": "too-large", "detail": "The event is too large."}])
	else:
		if status == 413:
			_events_at_once = _sent_ids.size() >> 1
		elif status == 0:
			_warn("%s cannot be reached, so the events wait. Check the URL." % _url)
		elif status < 500 and status not in [408, 429]:
			_warn("%s answered %d and gave no receipt. Check the URL and the key." % [_url, status])
		_fail(_retry_after(headers))


## A hotel's login page also says 200, so only a receipt for every event counts.
func _receipt_in(body: PackedByteArray) -> Dictionary:
	var json := JSON.new()
	if json.parse(body.get_string_from_utf8()) != OK or not json.data is Dictionary:
		return {}
	var total := 0
	for outcome in ["stored", "duplicate", "rejected"]:
		total += int(json.data[outcome]) if json.data.get(outcome) is float else 0
	return json.data if total == _sent_ids.size() and json.data.get("rejections") is Array else {}


## An event that is past today's quota stays, since tomorrow's will have room.
func _settle(rejections: Array) -> void:
	var done := _sent_ids.duplicate()
	for rejection in rejections:
		_warn("the collector rejected an event. %s" % rejection.detail)
		if rejection.reason == "over-quota":
			var id: String = _sent_ids[int(rejection.index)]
			done.erase(id)
			_jobs.add(_queue.postpone.bind(id))
	_jobs.add(_queue.remove.bind(done))
	_has_sent = true
	_sent_ids = []
	_due_msec = 0
	_wait_seconds = FIRST_WAIT_SECONDS


func _fail(retry_after_seconds := 0) -> void:
	# At random, so that not everyone meets a returning collector at once.
	var seconds := retry_after_seconds + _wait_seconds * _random.randf_range(0.5, 1.0)
	_sent_ids = []
	_due_msec = Time.get_ticks_msec() + int(seconds * 1000)
	_wait_seconds = minf(2 * _wait_seconds, LONGEST_WAIT_SECONDS)


func _warn(message: String) -> void:
	if message != _last_warning:
		_last_warning = message
		push_warning("InferenceEvents: " + message)


static func _body_of(texts: Dictionary) -> String:
	return "\n".join(PackedStringArray(texts.values()))


static func _retry_after(headers: Array) -> int:
	for header in headers:
		var value: String = header.get_slice(":", 1).strip_edges()
		if header.to_lower().begins_with("retry-after:") and value.is_valid_int():
			return clampi(value.to_int(), 0, LONGEST_RETRY_AFTER_SECONDS)
	return 0
