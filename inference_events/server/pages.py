"""Pages are made in processes of their own, so they hold up neither events nor each other."""

import asyncio
import os
from concurrent.futures import Future, ThreadPoolExecutor
from http import HTTPStatus
from queue import LifoQueue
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

_PLACES = 4
_MAX_UNDERWAY = 32
# How long a late page waits for its visitor's next try.
_LATE_SECONDS = 30
_NICENESS = 5
_SLOW = (
    "The store is slow, busy or out of reach. The work goes on, and this page tries again. "
    "A shorter time or one game makes it quicker."
)

_site: "Site | None" = None  # In the worker.


class Pages:
    """A worker starts when a visit finds all others busy, so an unvisited collector has none.

    Visits to an address that is underway wait for that work, and take no place of their own.
    """

    def __init__(
        self, store: EventStore, names: Names, goals: tuple[Goals, ...], limits: Limits
    ) -> None:
        self._subject = store, names, goals
        # The connection is closed a little later.
        self._seconds = limits.request_seconds + limits.store_seconds
        self._line = ThreadPoolExecutor(_PLACES)
        self._underway: dict[tuple[str, str], Future[Reply]] = {}
        self._workers: list[Worker | None] = [None] * _PLACES
        # The place that was used last has the most answers.
        self._free: LifoQueue[int] = LifoQueue()
        for place in range(_PLACES):
            self._free.put(place)

    async def respond(self, request: Request, arrivals: Arrivals) -> Response:
        query = request.scope["query_string"].decode(errors="replace")
        visit = Visit(request.scope["path"], query, arrivals)
        if (reply := await self._in_turn(visit)) is None:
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
        for worker in filter(None, self._workers):
            worker.kill()

    async def _in_turn(self, visit: Visit) -> Reply | None:
        address = visit.path, visit.query
        if address not in self._underway:
            if len(self._underway) >= _MAX_UNDERWAY:
                return None
            self._underway[address] = self._line.submit(self._make, visit)
        work = self._underway[address]
        made = asyncio.wrap_future(work)

        def forget() -> None:
            if self._underway.get(address) is work:
                del self._underway[address]

        try:
            await asyncio.wait([made], timeout=self._seconds)
        finally:
            if made.done() or work.cancel():  # Only work that has not begun can be cancelled.
                forget()
            else:
                made.add_done_callback(lambda _: made.get_loop().call_later(_LATE_SECONDS, forget))
        return made.result() if made.done() and not made.cancelled() else None

    def _make(self, visit: Visit) -> Reply:
        place = self._free.get()
        worker = self._workers[place]
        try:
            if worker is None:
                worker = self._workers[place] = Worker()
                worker.run(_open, [self._subject])
            return worker.run(_reply, [visit])[0]
        except (EOFError, OSError):
            self._workers[place] = None
            if worker:
                worker.stop()
            text = "Load it again. If that fails too, the output of `serve` has the cause."
            return Reply(500, html.notice("This page could not be made", text))
        finally:
            self._free.put(place)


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
