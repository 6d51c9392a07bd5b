"""What uvicorn leaves unbounded: a request's time to arrive, its headers, and idle connections."""

import asyncio
import json
import time
from http import HTTPStatus
from itertools import chain
from operator import attrgetter
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from inference_events.server.limits import Limits
from inference_events.server.metrics import Metrics

_LOOK_SECONDS = 0.5


class Connection(HttpToolsProtocol):
    """A connection always has a time at which it is due, whoever it is waiting for."""

    def __init__(self, limits: Limits, metrics: Metrics, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._limits, self._metrics = limits, metrics
        # Since the last piece of a body. So this bounds the headers, and a chunked body's trailers.
        self._other_bytes = 0
        self._is_arriving = False
        self._wait_for(limits.request_seconds)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        # Refusing the new one would let a few idle connections keep every player out.
        if len(self.connections) >= self._limits.connections:
            longest_waiting: Any = min(self.connections, key=attrgetter("due"))
            longest_waiting.drop("connections")
        super().connection_made(transport)
        self._timer = self.loop.call_later(_LOOK_SECONDS, self._look)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._other_bytes += len(data)
        super().data_received(data)
        if self._other_bytes > self._limits.header_bytes:
            self._refuse_headers()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_arriving = True
        self._wait_for(self._limits.request_seconds)

    def on_headers_complete(self) -> None:
        limit = self._limits.header_bytes
        if self._other_bytes > limit and sum(map(len, chain([self.url], *self.headers))) > limit:
            self._refuse_headers()
        self._other_bytes = 0
        if not self.transport.is_closing():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._other_bytes = 0
        if not self.transport.is_closing():
            super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.transport.is_closing():
            super().on_message_complete()
        self._is_arriving = False
        self._wait_for(self._limits.request_seconds + 2 * self._limits.store_seconds)

    def on_response_complete(self) -> None:
        if not self._is_arriving:
            self._wait_for(self._limits.request_seconds)
        super().on_response_complete()

    def drop(self, limit: str) -> None:
        self._metrics.dropped(limit).inc()
        self.connections.discard(self)
        self.transport.abort()

    def _wait_for(self, seconds: float) -> None:
        self.due = time.monotonic() + seconds

    def _look(self) -> None:
        """One slow timer costs less than a new one for each request."""
        if time.monotonic() < self.due:
            self._timer = self.loop.call_later(_LOOK_SECONDS, self._look)
            return
        if self._is_arriving:
            self._answer(408, f"The request took more than {self._limits.request_seconds} s.")
        self.drop("request_seconds")

    def _refuse_headers(self) -> None:
        self._answer(431, f"The headers have more than {self._limits.header_bytes:,} bytes.")
        self.drop("header_bytes")

    def _answer(self, status: int, detail: str) -> None:
        is_answered = self.cycle and self.cycle.scope is self.scope and self.cycle.response_started
        if not is_answered and not self.transport.is_closing():
            body = json.dumps({"detail": detail})
            self.transport.write(
                f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nconnection: close\r\n"
                f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
                f"{body}".encode("ascii")
            )
