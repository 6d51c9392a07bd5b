"""The routes, and what guards each."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from inference_events.server import events_route
from inference_events.server.access import Access
from inference_events.server.callers import Caller
from inference_events.server.collector import Collector
from inference_events.server.committer import unavailable
from inference_events.server.openapi import openapi
from inference_events.wire.receipt import PATH


def create_app(collector: Collector) -> ASGIApp:
    @asynccontextmanager
    async def committing(_: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(collector.committer.run())
        yield
        task.cancel()

    others = Starlette(
        routes=_routes(collector), exception_handlers={HTTPException: _explain}, lifespan=committing
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") == PATH:
            await events_route.handle(collector, scope, receive, send)
        else:
            await others(scope, receive, send)

    return app


def _routes(collector: Collector) -> list[Route]:
    async def health(_: Request) -> Response:
        if not collector.committer.is_store_up:
            raise unavailable()
        return JSONResponse({"status": "ok"})

    async def schema(_: Request) -> Response:
        return JSONResponse(openapi(collector.limits))

    async def metrics(_: Request) -> Response:
        text = generate_latest(collector.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def home(_: Request) -> Response:
        return PlainTextResponse("This is an inference-events collector. See /openapi.json.\n")

    needs_read_key = [Middleware(_NeedsReadKey, collector.access)]
    return [
        Route("/healthz", health),
        Route("/openapi.json", schema),
        Route("/metrics", metrics, middleware=needs_read_key),
        Route("/", home, middleware=needs_read_key),
    ]


class _NeedsReadKey:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._access.check_read(Caller(scope))
        await self._app(scope, receive, send)


async def _explain(_: Request, error: Exception) -> Response:
    refusal = cast("HTTPException", error)
    return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
