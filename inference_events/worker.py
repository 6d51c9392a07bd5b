"""Another process that works for this one, and ends with it.

Each worker has a pipe of its own, so its death is always an end of file. The standard library's
pools share one, and wait forever if a worker dies while it writes or while another one starts.
"""

import gc
import multiprocessing
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import TypeVar

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


class Worker:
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

    def kill(self) -> None:
        """Unlike `stop`, this may be called while another thread is in `run`."""
        self._process.kill()

    def stop(self) -> None:
        self.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection) -> None:
    gc.set_threshold(200_000)  # As `cli.main` does, and for the same reason.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    with suppress(EOFError, ConnectionError):  # The parent has died.
        while True:
            work, tasks = pipe.recv()
            pipe.send([work(task) for task in tasks])
