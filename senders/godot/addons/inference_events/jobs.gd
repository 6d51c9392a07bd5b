extends RefCounted
## Runs jobs in order, one at a time, off the main thread. All use of the disk goes through here.

## Whatever would need another frame should not be begun.
var is_finishing := false

var _waiting := []
var _task := -1
var _then: Callable
var _result: Variant


## [param then] gets the job's result on the main thread.
func add(job: Callable, then := Callable()) -> void:
	# A callable does not keep its object alive.
	_waiting.append({"job": job, "then": then, "owner": job.get_object()})


func clear() -> void:
	_waiting.clear()
	_then = Callable()


func poll() -> void:
	if _task != -1 and WorkerThreadPool.is_task_completed(_task):
		_join()
	if _task == -1 and not _waiting.is_empty():
		var next: Dictionary = _waiting.pop_front()
		_then = next.then
		_task = WorkerThreadPool.add_task(_run.bind(next))


## Does all that is left at once, for when no further frame may come.
func finish() -> void:
	is_finishing = true
	if _task != -1:
		_join()
	while not _waiting.is_empty():
		var next: Dictionary = _waiting.pop_front()
		_run(next)
		if next.then.is_valid():
			next.then.call(_result)
	is_finishing = false


func _run(next: Dictionary) -> void:
	_result = next.job.call()


func _join() -> void:
	WorkerThreadPool.wait_for_task_completion(_task)
	_task = -1
	if _then.is_valid():
		_then.call(_result)
