"""Work spread over processes, any of which may die.

Each worker has a pipe of its own, so its death is always an end of file. The standard library's
pools share one, and wait forever if a worker dies while it writes or while another one starts.
"""

import gc
import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from queue import Empty, SimpleQueue
from typing import TypeVar

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_TASKS_AT_ONCE = 8
_MAX_PROCESSES = 64  # Each holds three open files, of which macOS allows 256.


def map_in_processes(
    work: Callable[[_Task], _Result],
    tasks: Sequence[_Task],
    processes: int,
    crashed: Callable[[_Task], _Result],
) -> Iterator[_Result]:
    """Results in order. A task that kills a worker is tried again, and then has `crashed`."""
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def attempt(part: Sequence[_Task]) -> list[_Result]:
        """No results if the worker dies."""
        try:
            worker = idle.get_nowait()
        except Empty:
            worker = _Worker()
        try:
            results = worker.run(work, part)
        except (EOFError, OSError):
            worker.stop()
            return []
        idle.put(worker)
        return results

    def run(part: Sequence[_Task]) -> list[_Result]:
        return attempt(part) or [(attempt([task]) or [crashed(task)])[0] for task in part]

    parts = [tasks[n : n + _TASKS_AT_ONCE] for n in range(0, len(tasks), _TASKS_AT_ONCE)]
    threads = ThreadPoolExecutor(min(processes, _MAX_PROCESSES))
    try:
        for results in threads.map(run, parts):
            yield from results
    finally:
        threads.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().stop()


class _Worker:
    def __init__(self) -> None:
        # Spawned on every system: a forked child would share the database connection.
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        with far_end:
            self._process.start()

    def run(self, work: Callable[[_Task], _Result], tasks: Sequence[_Task]) -> list[_Result]:
        self._pipe.send((work, tasks))
        # On Windows, a child that dies before it has taken its end of the pipe leaves it open.
        if self._pipe not in wait([self._pipe, self._process.sentinel]):
            raise EOFError
        results: list[_Result] = self._pipe.recv()
        return results

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection) -> None:
    gc.set_threshold(200_000)  # As `cli.main` does, and for the same reason.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    with suppress(EOFError, ConnectionError):  # The parent has died.
        while True:
            work, tasks = pipe.recv()
            pipe.send([work(task) for task in tasks])
