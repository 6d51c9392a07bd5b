"""Pages are made in a process of their own, so that they never hold the collector's interpreter."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from inference_events.event_store import EventStore
from inference_events.pages import html
from inference_events.pages.visits import Arrivals, Reply, Visit
from inference_events.reports.names import Names
from inference_events.reports.request import Goals
from inference_events.server.limits import Limits
from inference_events.worker import Worker

if TYPE_CHECKING:
    from inference_events.pages.site import Site

PATHS = (
    *("/", "/games", "/behaviors", "/models", "/problems", "/pipeline", "/search"),
    *("/behaviors/{name:path}", "/models/{prefix:path}"),
)

_MAX_WAITING = 32
_NICENESS = 5
_SLOW = (
    "The store is slow, busy or out of reach. The work goes on, and this page tries again. "
    "A shorter time or one game makes it quicker."
)

_site: "Site | None" = None  # In the worker.


class Pages:
    """The worker starts with the first visit, so a collector that nobody looks at has none."""

    def __init__(
        self, store: EventStore, names: Names, goals: tuple[Goals, ...], limits: Limits
    ) -> None:
        self._subject = store, names, goals
        # The connection is closed a little later.
        self._seconds = limits.request_seconds + limits.store_seconds
        self._line = ThreadPoolExecutor(1)
        self._waiting = 0
        self._worker: Worker | None = None

    async def respond(self, request: Request, arrivals: Arrivals) -> Response:
        query = request.scope["query_string"].decode(errors="replace")
        visit = Visit(request.scope["path"], query, arrivals)
        reply = await self._in_turn(visit) if self._waiting < _MAX_WAITING else None
        if reply is None:
            reply = Reply(503, html.notice("This page is not ready yet", _SLOW, retries=True))
        headers = html.headers() | ({"Retry-After": "5"} if reply.status == 503 else {})
        if reply.status == HTTPStatus.SEE_OTHER:
            return Response(None, reply.status, headers | {"Location": reply.text})
        if reply.file_name is None:
            return HTMLResponse(reply.text, reply.status, headers)
        headers["Content-Disposition"] = f'attachment; filename="{reply.file_name}"'
        # Without the mark, Excel reads the file in the machine's own code page.
        return Response(reply.text.encode("utf-8-sig"), 200, headers, "text/csv")

    def close(self) -> None:
        self._line.shutdown(wait=False, cancel_futures=True)
        if worker := self._worker:
            worker.kill()

    async def _in_turn(self, visit: Visit) -> Reply | None:
        self._waiting += 1
        try:
            made = asyncio.wrap_future(self._line.submit(self._make, visit))
            return await asyncio.wait_for(made, self._seconds)
        except TimeoutError:
            return None
        finally:
            self._waiting -= 1

    def _make(self, visit: Visit) -> Reply:
        try:
            if self._worker is None:
                self._worker = Worker()
                self._worker.run(_open, [self._subject])
            return self._worker.run(_reply, [visit])[0]
        except (EOFError, OSError):
            if self._worker:
                self._worker.stop()
            self._worker = None
            text = "Load it again. If that fails too, the output of `serve` has the cause."
            return Reply(500, html.notice("This page could not be made", text))


def refusal_page(refusal: HTTPException) -> Response:
    text = html.notice(HTTPStatus(refusal.status_code).phrase, refusal.detail)
    return HTMLResponse(text, refusal.status_code, {**html.headers(), **(refusal.headers or {})})


def _open(subject: tuple[EventStore, Names, tuple[Goals, ...]]) -> None:
    from inference_events.pages.site import Site

    global _site
    _site = Site(*subject)
    if hasattr(os, "nice"):  # Where cores are short, events come first.
        os.nice(_NICENESS)


def _reply(visit: Visit) -> Reply:
    assert _site
    return _site.reply(visit)
