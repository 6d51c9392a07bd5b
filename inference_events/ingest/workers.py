"""Work spread over processes, any of which may die."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import TypeVar

from inference_events.worker import Worker

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

# A worker idles between parts until its thread here gets the interpreter, so parts grow where
# there are enough to share out evenly.
_FEWEST_TASKS, _MOST_TASKS, _PARTS_PER_PROCESS = 8, 32, 16
_MAX_PROCESSES = 64  # Each holds three open files, of which macOS allows 256.


def map_in_processes(
    work: Callable[[_Task], _Result],
    tasks: Sequence[_Task],
    processes: int,
    crashed: Callable[[_Task], _Result],
    *,
    also_here: bool = False,
) -> Iterator[_Result]:
    """Results in order. A task that kills a worker is tried again, and then has `crashed`.

    With `also_here`, this process is one of them: where it would wait, it takes the next tasks.
    """
    idle: SimpleQueue[Worker] = SimpleQueue()

    def attempt(part: Sequence[_Task]) -> list[_Result]:
        """No results if the worker dies."""
        try:
            worker = idle.get_nowait()
        except Empty:
            worker = Worker()
        try:
            results = worker.run(work, part)
        except (EOFError, OSError):
            worker.stop()
            return []
        idle.put(worker)
        return results

    def run(part: Sequence[_Task]) -> list[_Result]:
        return attempt(part) or [(attempt([task]) or [crashed(task)])[0] for task in part]

    size = min(max(len(tasks) // (processes * _PARTS_PER_PROCESS), _FEWEST_TASKS), _MOST_TASKS)
    parts = [tasks[n : n + size] for n in range(0, len(tasks), size)]
    threads = ThreadPoolExecutor(min(processes - also_here, _MAX_PROCESSES))
    try:
        futures = {n: threads.submit(run, part) for n, part in enumerate(parts)}
        taken = (n for n in range(len(parts)) if also_here and n in futures and futures[n].cancel())
        own: dict[int, list[_Result]] = {}
        for due in range(len(parts)):
            while not futures[due].done() and (n := next(taken, None)) is not None:
                own[n] = list(map(work, parts[n]))
            future = futures.pop(due)
            yield from own.pop(due, None) or future.result()
    finally:
        threads.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().stop()
