"""A session's events on their way into the queue, and the clock for its summaries.

It outlives its `Sender`, so a sender that is dropped without `close` loses nothing.
"""

import atexit
import logging
import os
import secrets
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue

import msgspec

from inference_events.records import ids
from inference_events.records.health import SUMMARY
from inference_events.records.times import format_time, now
from inference_events.sender.courier import Courier
from inference_events.sender.endpoint import Endpoint
from inference_events.sender.queue import Queue
from inference_events.sender.tallies import Fields, Subject, Tallies

_EXIT_WAIT_SECONDS = 2

_log = logging.getLogger(__name__)
_open: set["Outbox"] = set()


class Outbox:
    """Hold `lock` to use `add` and `tallies`. `launch` has the fields that all events share."""

    def __init__(
        self, endpoint: Endpoint, queue: Queue, launch: Fields, summary_seconds: float
    ) -> None:
        self.queue, self._launch = queue, launch
        self.courier = Courier(endpoint, queue)
        self.lock, self.tallies = threading.Lock(), Tallies(self._add_summary)
        self.dropped, self._is_dropping = 0, False
        self._ends: SimpleQueue[None] = SimpleQueue()
        self._clock = threading.Thread(
            target=self._run, args=[summary_seconds], name="inference-events", daemon=True
        )
        _open.add(self)
        self._clock.start()

    def event(self, subject: Subject, own: Fields) -> bytes:
        """`own` has the fields that only this kind of event has."""
        event = {
            "event_id": ids.timely_id(time.time_ns() // 10**6, secrets.randbits(80)),
            "occurred_at": format_time(now()),
            **self._launch,
            **subject._asdict(),
            **own,
            "labels": msgspec.Raw(subject.labels),
        }
        return msgspec.json.encode(event, enc_hook=str)

    def add(self, event: bytes, within_seconds: float = 0) -> bool:
        try:
            problem = None if self.queue.add(event) else "is full"
        except OSError as error:
            problem = f"cannot be written ({error.strerror})"
        if problem and not self._is_dropping:
            _log.warning("%s: %s, so events are dropped.", self.queue.folder, problem)
        self._is_dropping = problem is not None
        self.dropped += self._is_dropping
        self.courier.wake(within_seconds)
        return problem is None

    def summarize(self) -> None:
        with self.lock:
            self.tallies.send_all()

    def end(self) -> None:
        """Takes no lock and does not wait, since the garbage collector may call it anywhere."""
        self._ends.put(None)

    def join(self, timeout: float) -> None:
        self._clock.join(timeout)

    def _add_summary(self, subject: Subject, own: Fields) -> None:
        self.add(self.event(subject, {"kind": SUMMARY} | own))

    def _run(self, summary_seconds: float) -> None:
        is_ending = False
        while not is_ending:
            with suppress(Empty):
                self._ends.get(timeout=min(summary_seconds, threading.TIMEOUT_MAX))
                is_ending = True
            self.summarize()
        self.courier.stop()
        _open.discard(self)


@atexit.register
def _end_all() -> None:
    outboxes, deadline = list(_open), time.monotonic() + _EXIT_WAIT_SECONDS
    for outbox in outboxes:
        outbox.summarize()
        outbox.end()
    for outbox in outboxes:
        outbox.join(max(deadline - time.monotonic(), 0))


# A forked child has a copy of the tallies, and would send them a second time.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open.clear)
