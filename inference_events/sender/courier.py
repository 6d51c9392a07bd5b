"""The thread that takes a queue's events to the collector, and waits longer after each failure."""

import logging
import random
import threading
import time
from collections import Counter

from inference_events.records.errors import Reason
from inference_events.sender.endpoint import Endpoint, Failure
from inference_events.sender.queue import Queue
from inference_events.wire.receipt import Receipt

_EVENTS_AT_ONCE = 100
_FIRST_WAIT_SECONDS = 1
_LONGEST_WAIT_SECONDS = 300
# Such an event stays in the queue, for tomorrow or for a run with the other key.
_MAY_PASS = (Reason.OVER_QUOTA, Reason.NEEDS_RECORD_KEY)

_log = logging.getLogger(__name__)


class Courier:
    def __init__(self, endpoint: Endpoint, queue: Queue) -> None:
        self._endpoint, self._queue = endpoint, queue
        self.counts: Counter[str] = Counter()
        self._events_at_once = _EVENTS_AT_ONCE
        self._changed = threading.Condition()
        # Each `wake` is numbered, and is done once a whole pass that began after it has succeeded.
        self._woken, self._done = 1, 0
        self._is_stopped = False
        self._next_try = self._asked_to_wait_until = self._held_until = 0.0
        self._thread = threading.Thread(target=self._run, name="inference-events", daemon=True)
        self._thread.start()

    def wake(self, within_seconds: float = 0) -> None:
        with self._changed:
            due = time.monotonic() + within_seconds
            self._held_until = due if self._done == self._woken else min(due, self._held_until)
            self._woken += 1
            self._changed.notify_all()

    def flush(self, timeout: float) -> bool:
        with self._changed:
            if self._is_stopped:
                return self._done == self._woken
            self.wake()
            self._next_try, wanted = self._asked_to_wait_until, self._woken
            return self._changed.wait_for(lambda: self._done >= wanted, timeout)

    def stop(self) -> None:
        """Returns once the queue is sent, or a try has failed."""
        with self._changed:
            self._is_stopped, self._held_until = True, 0
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        wait_seconds, last_message = _FIRST_WAIT_SECONDS, ""
        while woken := self._await_work():
            try:
                failure = self._send_all()
            except OSError as error:
                failure = Failure(f"{self._queue.folder}: cannot be read ({error.strerror}).")
            if failure and failure.message != last_message:
                _log.warning("%s The events wait in %s.", failure.message, self._queue.folder)
            with self._changed:
                if failure:
                    # At random, so that not everyone meets a returning collector at once.
                    jitter = wait_seconds * random.uniform(0.5, 1)
                    self._asked_to_wait_until = time.monotonic() + failure.wait_seconds
                    self._next_try = self._asked_to_wait_until + jitter
                    wait_seconds = min(2 * wait_seconds, _LONGEST_WAIT_SECONDS)
                else:
                    self._done, wait_seconds = woken, _FIRST_WAIT_SECONDS
                last_message = failure.message if failure else ""
                self._changed.notify_all()

    def _await_work(self) -> int:
        """The number of the latest `wake`, or 0 once stopped with nothing to do now."""
        with self._changed:
            while True:
                left = max(self._next_try, self._held_until) - time.monotonic()
                if self._done < self._woken and left <= 0:
                    return self._woken
                if self._is_stopped:
                    return 0
                self._changed.wait(left if left > 0 else None)

    def _send_all(self) -> Failure | None:
        names, start, postponed = self._queue.names(), 0, None
        while start < len(names):
            count = self._events_at_once
            events = self._queue.read(names[start : start + count])
            answer = self._endpoint.post(list(events.values())) if events else Receipt(0, 0, 0, [])
            if isinstance(answer, Receipt):
                postponed = self._settle(list(events), answer) or postponed
            elif answer.status != 413:
                return answer
            elif len(events) > 1:
                self._events_at_once = len(events) // 2
                continue
            else:
                self._reject(answer.message)
                self._queue.remove(events)
            start += count
        return postponed

    def _settle(self, names: list[str], receipt: Receipt) -> Failure | None:
        later = {r.index: r.detail for r in receipt.rejections if r.reason in _MAY_PASS}
        self._queue.remove(name for index, name in enumerate(names) if index not in later)
        self.counts.update(stored=receipt.stored, duplicate=receipt.duplicate)
        for rejected in receipt.rejections:
            if rejected.index not in later:
                self._reject(rejected.detail)
        return Failure(min(later.values())) if later else None

    def _reject(self, detail: str) -> None:
        self.counts["rejected"] += 1
        _log.warning("The collector rejected an event. %s", detail)
