"""Joining requests into transactions. While one commits, the requests that arrive make the next.

A request is answered with its results only after its commit. With any other answer it may or may
not be stored, and its sender tries again with the same ids.
"""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import NamedTuple

from starlette.exceptions import HTTPException

from inference_events.records.errors import StoreError, StoreUnavailableError
from inference_events.server.limits import Limits
from inference_events.server.metrics import Metrics
from inference_events.store.streams.live import Delivery, LiveWriter, Result

_EVENTS_PER_COMMIT = 5000
_EVENTS_WORTH_A_COMMIT = 200
_TURNS_TO_QUEUE = 3  # Of the event loop, from bytes on a socket to a request in the queue.
_PROBE_SECONDS = 1
_RETRY_SECONDS = 5

_log = logging.getLogger(__name__)

_Requests = Sequence[Delivery]
# For each request its results, or None if the store refused it.
_Written = list[list[Result] | None]


class _Waiting(NamedTuple):
    delivery: Delivery
    answer: "asyncio.Future[list[Result] | None]"


class Committer:
    def __init__(self, writer: LiveWriter, limits: Limits, metrics: Metrics) -> None:
        self._writer, self._limits, self._metrics = writer, limits, metrics
        self._queue: deque[_Waiting] = deque()
        self.queued_events = 0
        self._has_work = asyncio.Event()
        self._jobs: SimpleQueue[tuple[_Requests, Future[_Written]]] = SimpleQueue()
        self._last_warning = ""
        self.is_store_up = True

    def check_room(self) -> None:
        if not self.is_store_up:
            raise unavailable()
        if self.queued_events >= self._limits.queue_events:
            raise HTTPException(429, "The collector's queue is full.", {"Retry-After": "1"})

    async def commit(self, delivery: Delivery) -> list[Result]:
        self.check_room()
        waiting = _Waiting(delivery, asyncio.get_running_loop().create_future())
        self._queue.append(waiting)
        self.queued_events += len(delivery.items)
        self._has_work.set()
        if (results := await waiting.answer) is None:
            raise unavailable()
        return results

    async def run(self, *, when_needed: bool = False) -> None:
        if when_needed:
            await self._has_work.wait()
        # Unlike a pool's thread, a daemon cannot keep the process alive while a database hangs.
        threading.Thread(target=self._work, name="writer", daemon=True).start()
        while True:
            if not self._queue:
                self._has_work.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_work.wait(), _PROBE_SECONDS)
            await self._let_in_what_has_arrived()
            await self._commit(self._take(_EVENTS_PER_COMMIT))

    async def _let_in_what_has_arrived(self) -> None:
        """A transaction costs as much as dozens of events, and its thread slows the requests'."""
        before = -1
        while before < self.queued_events < _EVENTS_WORTH_A_COMMIT:
            before = self.queued_events
            for _ in range(_TURNS_TO_QUEUE):
                await asyncio.sleep(0)

    def _take(self, events: float) -> list[_Waiting]:
        group: list[_Waiting] = []
        left = self.queued_events - events
        while self._queue and (self.queued_events > left or not group):
            group.append(self._queue.popleft())
            self.queued_events -= len(group[-1].delivery.items)
        return group

    async def _commit(self, group: list[_Waiting]) -> None:
        """An empty group only finds out whether the store is up."""
        job: Future[_Written] = Future()
        self._jobs.put(([waiting.delivery for waiting in group], job))
        written = asyncio.wrap_future(job)
        await asyncio.wait([written], timeout=self._limits.store_seconds)
        if not written.done():
            seconds = self._limits.store_seconds
            self._go_down(group, f"{self._writer.store}: has not answered in {seconds} s.")
        try:
            _answer(group, await written)
        except Exception as error:
            self._go_down(group, _cause(error))
            return
        if not self.is_store_up:
            self.is_store_up = True
            self._warn(f"{self._writer.store}: is available again.")

    def _go_down(self, group: list[_Waiting], cause: str) -> None:
        self.is_store_up = False
        self._warn(f"{cause} Senders are told to try again.")
        refused = [*group, *self._take(float("inf"))]
        _answer(refused, [None] * len(refused))

    def _work(self) -> None:
        while True:
            requests, job = self._jobs.get()
            if not job.set_running_or_notify_cancel():
                continue
            try:
                job.set_result(self._write(requests))
            except Exception as error:
                job.set_exception(error)

    def _write(self, requests: _Requests) -> _Written:
        if not requests:
            self._writer.write([])
            return []
        try:
            with self._metrics.commits.time():
                return [*self._writer.write(requests)]
        except Exception as error:
            if type(error) is StoreUnavailableError:  # And not only its archive.
                raise
            # One request may be the cause, and must not take the others with it.
            if len(requests) > 1:
                return [self._write([request])[0] for request in requests]
            self._warn(f"A request was not stored. {_cause(error)}")
            return [None]

    def _warn(self, message: str) -> None:
        if message != self._last_warning:
            self._last_warning = message
            _log.warning(message)


def unavailable() -> HTTPException:
    detail = "The store is not available. Send the same events again later."
    return HTTPException(503, detail, {"Retry-After": str(_RETRY_SECONDS)})


def _answer(group: Sequence[_Waiting], written: _Written) -> None:
    for waiting, results in zip(group, written, strict=True):
        if not waiting.answer.done():
            waiting.answer.set_result(results)


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, StoreError) else f"This is a bug: {error!r}."
