"""The way of a request with events, from its key to its receipt."""

import math
import time
from collections.abc import Sequence
from copy import copy
from functools import partial

from starlette.exceptions import HTTPException
from starlette.types import Receive

from inference_events.event_store import EventStore
from inference_events.records.errors import InputError, Reason
from inference_events.records.rejection import Rejection
from inference_events.server import body
from inference_events.server.access import Access
from inference_events.server.callers import Caller, is_loopback
from inference_events.server.clock import Clock
from inference_events.server.committer import Committer
from inference_events.server.intake import NEEDS_RECORD_KEY, SHORT_ONLY, Intake
from inference_events.server.limits import Limits
from inference_events.server.metrics import Metrics
from inference_events.server.rates import Bill, Quotas, Rates
from inference_events.store.streams.live import Delivery, LiveWriter, Result
from inference_events.wire.receipt import Receipt, Rejected

# Towards a client's rate, a request counts as an event for each KiB, if that is more than it has.
_KIB = 1024
# And as this many for each day of the archive that has to be searched.
_EVENTS_PER_LATE_DAY = 50


class Collector:
    """With `limits_loopback`, a client on the collector's own machine is limited like any other.

    With `is_short_only`, no key may say what a model is, only which file it runs.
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
        self.writer = LiveWriter(store)
        self.committer = Committer(self.writer, limits, self.metrics)
        # Looking into the archive takes long and can fail, which must not hold up the others.
        self.late_committer = Committer(LiveWriter(copy(store)), limits, self.metrics)
        self.metrics.queued.set_function(
            lambda: self.committer.queued_events + self.late_committer.queued_events
        )
        self.metrics.store_up.set_function(lambda: self.committer.is_store_up)
        refusal = SHORT_ONLY if is_short_only else None
        self._from_studio = Intake(store.privacy, limits, refusal)
        self._from_players = Intake(store.privacy, limits, refusal or NEEDS_RECORD_KEY)
        self._rates, self._quotas = Rates(limits.events_per_minute), Quotas(limits.bytes_per_day)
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
        key, is_player = self.access.check_write(caller)
        self.metrics.keys(key).inc()
        self.committer.check_room()
        is_exempt = not self._limits_loopback and is_loopback(caller.address)
        bill = Bill(self._rates, None if is_exempt else self._rates.slot_of(caller.address))
        self._check_rate(bill)
        sent_at = caller.header(b"sent-at") or caller.header(b"date")
        texts = await self._texts(caller, receive, bill)
        self._check_rate(bill)  # Requests that arrive side by side have all passed the first check.
        bill.raise_to(len(texts))
        intake = self._from_players if is_player else self._from_studio
        items, ignored_keys = intake.read(texts, Clock(time.time(), sent_at, self.limits.age_days))
        delivery = Delivery(items)
        if is_player:
            delivery.sizes = list(map(len, texts))
            delivery.spend = partial(self._quotas.spend, bill.slot)
        if late := self.writer.late_ones(items):
            bill.raise_to(_EVENTS_PER_LATE_DAY * len({(e.occurred_at or "")[:10] for e in late}))
        results = await (self.late_committer if late else self.committer).commit(delivery)
        return _receipt(results, ignored_keys)

    def _check_rate(self, bill: Bill) -> None:
        if seconds := bill.seconds_to_wait():
            detail = f"This client is past {self.limits.events_per_minute:,} events a minute."
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(seconds))})

    async def _texts(self, caller: Caller, receive: Receive, bill: Bill) -> list[bytes]:
        bill.raise_to(1)
        if int(caller.header(b"content-length") or 0) > self.limits.body_bytes:
            raise body.too_large(self.limits)
        packed = await self._receive(receive, bill)
        try:
            content = body.unpacked(packed, self.limits)
        except InputError:
            bill.raise_to(self.limits.body_bytes // _KIB)
            raise
        bill.raise_to(len(content) // _KIB)
        return body.event_texts(content, self.limits)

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


def _receipt(results: Sequence[Result], ignored_keys: tuple[str, ...]) -> Receipt:
    rejections = [
        Rejected(index, result.error.reason.value, f"The event {result.error.detail()}")
        for index, result in enumerate(results)
        if isinstance(result, Rejection)
    ]
    counts = results.count("stored"), results.count("duplicate"), len(rejections)
    return Receipt(*counts, rejections, ignored_keys)


def _refusal(error: InputError) -> HTTPException:
    status = 413 if error.reason is Reason.TOO_LARGE else 400
    return HTTPException(status, f"The request {error.detail()}")
