"""The way of a request with events, from its key to its receipt."""

import math
import time
from collections.abc import Sequence
from copy import copy

from starlette.exceptions import HTTPException
from starlette.types import Receive

from inference_events.errors import InputError, Reason
from inference_events.records.rejection import Rejection
from inference_events.server import body
from inference_events.server.access import Access
from inference_events.server.callers import Caller, is_loopback
from inference_events.server.clock import Clock
from inference_events.server.committer import Committer
from inference_events.server.intake import Intake
from inference_events.server.limits import Limits
from inference_events.server.metrics import Metrics
from inference_events.server.rates import Bill, Rates
from inference_events.store import EventStore
from inference_events.store.live import LiveWriter, Result
from inference_events.wire.receipt import Receipt, Rejected

# Towards a client's rate, a request counts as an event for each KiB, if that is more than it has.
_KIB = 1024


class Collector:
    """With `limits_loopback`, the rate also holds for clients on the collector's own machine.

    With `is_short_only`, no event may say what a model is, only which file it runs.
    """

    def __init__(
        self,
        store: EventStore,
        access: Access,
        limits: Limits,
        *,
        limits_loopback: bool,
        is_short_only: bool,
    ) -> None:
        self.access, self.limits, self.metrics = access, limits, Metrics()
        self.writer = LiveWriter(store, limits.quotas)
        self.committer = Committer(self.writer, limits, self.metrics)
        # Looking into the archive takes long and can fail, which must not hold up the others.
        self.late_committer = Committer(
            LiveWriter(copy(store), limits.quotas), limits, self.metrics
        )
        self.metrics.queued.set_function(
            lambda: self.committer.queued_events + self.late_committer.queued_events
        )
        self.metrics.store_up.set_function(lambda: self.committer.is_store_up)
        self._intake = Intake(store.privacy, limits, is_short_only=is_short_only)
        self._rates = Rates(limits.events_per_minute)
        self._limits_loopback = limits_loopback

    async def collect(self, caller: Caller, receive: Receive) -> Receipt:
        """Raises `HTTPException` with the answer, if there is no receipt."""
        try:
            receipt = await self._collect(caller, receive)
        except (HTTPException, InputError) as error:
            refusal = error if isinstance(error, HTTPException) else _refusal(error)
            self.metrics.requests(refusal.status_code).inc()
            raise refusal from None
        self.metrics.count(receipt)
        return receipt

    async def _collect(self, caller: Caller, receive: Receive) -> Receipt:
        self.metrics.keys(self.access.check_write(caller)).inc()
        self.committer.check_room()
        bill = self._bill(caller.address)
        sent_at = caller.header(b"sent-at") or caller.header(b"date")
        clock = Clock(time.time(), sent_at, self.limits.age_days)
        if int(caller.header(b"content-length") or 0) > self.limits.body_bytes:
            raise body.too_large(self.limits)
        packed = await self._receive(receive, bill)
        try:
            content = body.unpacked(packed, self.limits)
        except InputError:
            bill.raise_to(self.limits.body_bytes // _KIB)
            raise
        bill.raise_to(len(content) // _KIB)
        texts = body.event_texts(content, self.limits)
        bill.raise_to(len(texts))
        items = self._intake.read(texts, clock)
        committer = self.late_committer if self.writer.is_late(items) else self.committer
        return _receipt(await committer.commit(items))

    def _bill(self, address: str) -> Bill:
        if not self._limits_loopback and is_loopback(address):
            return Bill(None, 0)
        slot = self._rates.slot_of(address)
        if seconds := self._rates.seconds_to_wait(slot, time.monotonic()):
            detail = f"This client is past {self.limits.events_per_minute:,} events a minute."
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(seconds))})
        return Bill(self._rates, slot)

    async def _receive(self, receive: Receive, bill: Bill) -> bytes:
        received = bytearray()
        while (message := await receive())["type"] == "http.request":
            received += message["body"]
            bill.raise_to(len(received) // _KIB)
            if len(received) > self.limits.body_bytes:
                raise body.too_large(self.limits)
            if not message["more_body"]:
                return bytes(received)
        raise HTTPException(400, "The connection ended before the request did.")


def _receipt(results: Sequence[Result]) -> Receipt:
    rejections = [
        Rejected(index, result.error.reason.value, f"The event {result.error.detail()}")
        for index, result in enumerate(results)
        if isinstance(result, Rejection)
    ]
    return Receipt(results.count("stored"), results.count("duplicate"), len(rejections), rejections)


def _refusal(error: InputError) -> HTTPException:
    status = 413 if error.reason is Reason.TOO_LARGE else 400
    return HTTPException(status, f"The request {error.detail()}")
