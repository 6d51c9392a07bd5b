"""`POST /v1/events`: the way of a request, from its key to its answer."""

import math
import time
from collections.abc import Sequence

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from inference_events.errors import InputError, Reason
from inference_events.records.rejection import Rejection
from inference_events.server import body
from inference_events.server.access import Access, is_loopback
from inference_events.server.clock import Clock
from inference_events.server.committer import Committer
from inference_events.server.intake import Intake
from inference_events.server.limits import Limits
from inference_events.server.metrics import Metrics
from inference_events.server.rates import Rates
from inference_events.store import EventStore
from inference_events.store.live import LiveWriter, Result
from inference_events.times import now
from inference_events.wire.receipt import Receipt, Rejected

# Towards a client's rate, a request counts as this many events, or as one for each KiB, if more.
_LEAST_EVENTS = 10
_KIB = 1024


class Collector:
    """With `limits_loopback`, the rate also holds for clients on the collector's own machine."""

    def __init__(
        self, store: EventStore, access: Access, limits: Limits, *, limits_loopback: bool = False
    ) -> None:
        self.access, self.limits, self.metrics = access, limits, Metrics()
        self.writer = LiveWriter(store, limits.quotas)
        self.committer = Committer(self.writer, limits, self.metrics)
        self._intake = Intake(store.privacy, limits)
        self._rates = Rates(limits.events_per_minute)
        self._limits_loopback = limits_loopback

    async def post(self, request: Request) -> Response:
        try:
            receipt = await self._collect(request)
        except ClientDisconnect:
            return Response(status_code=400)
        except (HTTPException, InputError) as error:
            refusal = error if isinstance(error, HTTPException) else _refusal(error)
            self.metrics.requests.labels(refusal.status_code).inc()
            raise refusal from None
        self._count(receipt)
        return Response(msgspec.json.encode(receipt), media_type="application/json")

    async def _collect(self, request: Request) -> Receipt:
        self.metrics.keys.labels(self.access.check_write(request)).inc()
        self.committer.check_room()
        bill = self._bill(request)
        sent_at = request.headers.get("sent-at") or request.headers.get("date")
        clock = Clock(now(), sent_at, self.limits.age_days)
        packed = await self._receive(request, bill)
        try:
            content = body.unpacked(packed, self.limits)
        except InputError:
            bill.raise_to(self.limits.body_bytes // _KIB)
            raise
        bill.raise_to(len(content) // _KIB)
        texts = body.event_texts(content, self.limits)
        bill.raise_to(len(texts))
        return _receipt(await self.committer.commit(self._intake.read(texts, clock)))

    def _bill(self, request: Request) -> "_Bill":
        address = request.client.host if request.client else ""
        if not self._limits_loopback and is_loopback(address):
            return _Bill(None, 0)
        slot = self._rates.slot_of(address)
        if seconds := self._rates.seconds_to_wait(slot, time.monotonic()):
            detail = f"This client is past {self.limits.events_per_minute:,} events a minute."
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(seconds))})
        return _Bill(self._rates, slot)

    async def _receive(self, request: Request, bill: "_Bill") -> bytes:
        if int(request.headers.get("content-length", 0)) > self.limits.body_bytes:
            raise body.too_large(self.limits)
        received = bytearray()
        async for chunk in request.stream():
            received += chunk
            bill.raise_to(len(received) // _KIB)
            if len(received) > self.limits.body_bytes:
                raise body.too_large(self.limits)
        return bytes(received)

    def _count(self, receipt: Receipt) -> None:
        self.metrics.requests.labels(200).inc()
        for outcome in ("stored", "duplicate", "rejected"):
            if count := getattr(receipt, outcome):
                self.metrics.events.labels(outcome).inc(count)
        for rejected in receipt.rejections:
            self.metrics.rejections.labels(rejected.reason).inc()


class _Bill:
    """What a request has cost its client so far. It pays as it goes, also if it is refused."""

    def __init__(self, rates: Rates | None, slot: int) -> None:
        self._rates, self._slot, self._events = rates, slot, 0
        self.raise_to(_LEAST_EVENTS)

    def raise_to(self, events: int) -> None:
        if self._rates and events > self._events:
            self._rates.charge(self._slot, events - self._events, time.monotonic())
            self._events = events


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
