"""`/v1/events` as plain ASGI, since Starlette's layers cost as much as storing the event."""

import msgspec
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from inference_events.server.callers import Caller
from inference_events.server.collector import Collector

_Headers = list[tuple[bytes, bytes]]

# A web build is served from another origin. No other route may be called from one.
_ANY_ORIGIN = (b"access-control-allow-origin", b"*")
_ALLOW = (b"allow", b"OPTIONS, POST")
_PREFLIGHT = [
    _ALLOW,
    (b"access-control-allow-methods", b"POST"),
    (b"access-control-allow-headers", b"Authorization, Content-Encoding, Content-Type, Sent-At"),
    (b"access-control-max-age", b"86400"),
]


async def handle(collector: Collector, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["method"] == "OPTIONS":
        return await _answer(send, 200, {}, _PREFLIGHT)
    if scope["method"] != "POST":
        return await _answer(send, 405, {"detail": "Send events with POST."}, [_ALLOW])
    try:
        receipt = await collector.collect(Caller(scope), receive)
    except HTTPException as refusal:
        headers = [(k.lower().encode(), v.encode()) for k, v in (refusal.headers or {}).items()]
        headers.append((b"access-control-expose-headers", b"Retry-After"))
        return await _answer(send, refusal.status_code, {"detail": refusal.detail}, headers)
    return await _answer(send, 200, receipt, [])


async def _answer(send: Send, status: int, content: object, headers: _Headers) -> None:
    body = msgspec.json.encode(content)
    own = (b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))
    start = {"status": status, "headers": [*own, _ANY_ORIGIN, *headers]}
    await send({"type": "http.response.start", **start})
    await send({"type": "http.response.body", "body": body})
