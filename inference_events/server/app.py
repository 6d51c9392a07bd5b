"""The routes, and what guards each."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from inference_events.server import events_route
from inference_events.server.callers import Caller
from inference_events.server.collector import Collector
from inference_events.server.committer import unavailable
from inference_events.server.openapi import openapi
from inference_events.server.pages import PATHS, Pages, refusal_page
from inference_events.wire.receipt import PATH


def create_app(collector: Collector, pages: Pages) -> ASGIApp:
    @asynccontextmanager
    async def committing(_: Starlette) -> AsyncIterator[None]:
        runs = collector.committer.run(), collector.late_committer.run(when_needed=True)
        tasks = list(map(asyncio.create_task, runs))
        yield
        for task in tasks:
            task.cancel()
        pages.close()

    others = Starlette(
        routes=_routes(collector, pages),
        exception_handlers={HTTPException: _explain},
        lifespan=committing,
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") == PATH:
            await events_route.handle(collector, scope, receive, send)
        else:
            await others(scope, receive, send)

    return app


def _routes(collector: Collector, pages: Pages) -> list[Route]:
    async def health(_: Request) -> Response:
        if not collector.committer.is_store_up:
            raise unavailable()
        return JSONResponse({"status": "ok"})

    async def schema(_: Request) -> Response:
        return JSONResponse(openapi(collector.limits))

    async def metrics(request: Request) -> Response:
        collector.access.check_read(Caller(request.scope))
        text = generate_latest(collector.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def page(request: Request) -> Response:
        collector.access.check_host(Caller(request.scope))
        collector.access.check_read(Caller(request.scope))
        arrivals = collector.metrics.arrivals()._replace(
            origin=str(request.base_url).rstrip("/"), needs_key=collector.access.needs_key_to_send
        )
        return await pages.respond(request, arrivals)

    return [
        Route("/healthz", health),
        Route("/openapi.json", schema),
        Route("/metrics", metrics),
        *(Route(path, page) for path in PATHS),
    ]


async def _explain(request: Request, error: Exception) -> Response:
    refusal = cast("HTTPException", error)
    if "text/html" in request.headers.get("accept", ""):
        return refusal_page(refusal)
    return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
