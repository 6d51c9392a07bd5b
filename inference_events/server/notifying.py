"""`notify` beside a collector. Like the pages, it works in a process of its own."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from inference_events.notify.notifier import Notifier
from inference_events.records.errors import InferenceEventsError
from inference_events.worker import Worker

_log = logging.getLogger(__name__)


@contextmanager
def notifying(notifier: Notifier | None, seconds: float) -> Iterator[None]:
    """At once, and then every so many seconds. The worker ends with this process."""
    stopped = threading.Event()

    def repeat() -> None:
        worker, last = None, list[str]()
        while notifier and not stopped.is_set():
            try:
                worker = worker or Worker()
                [troubles] = worker.run(_run, [notifier])
            except (EOFError, OSError):
                if worker:
                    worker.stop()
                worker, troubles = None, ["The notifier has stopped, and starts again."]
            for trouble in troubles if troubles != last and not stopped.is_set() else ():
                _log.warning("%s", trouble)
            last = troubles
            stopped.wait(seconds)

    threading.Thread(target=repeat, name="notify", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _run(notifier: Notifier) -> list[str]:
    try:
        with notifier.store:
            return notifier.run().failures
    except InferenceEventsError as error:
        return [f"Problems cannot be announced. {error}"]
