"""The routes, and what guards each."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from inference_events.server.access import Access
from inference_events.server.collector import Collector
from inference_events.server.committer import unavailable
from inference_events.server.openapi import openapi


def create_app(collector: Collector) -> Starlette:
    async def health(_: Request) -> Response:
        if not collector.committer.is_store_up:
            raise unavailable()
        return JSONResponse({"status": "ok"})

    async def schema(_: Request) -> Response:
        return JSONResponse(openapi(collector.limits))

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(collector.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    async def home(_: Request) -> Response:
        return PlainTextResponse("This is an inference-events collector. See /openapi.json.\n")

    @asynccontextmanager
    async def committing(_: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(collector.committer.run())
        yield
        task.cancel()

    # A web build is served from another origin. No other route may be called from one.
    events = CORSMiddleware(
        Router([Route("/v1/events", collector.post, methods=["POST"])]),
        allow_origins=["*"],
        allow_methods=["POST"],
        allow_headers=["Authorization", "Content-Encoding", "Sent-At"],
        expose_headers=["Retry-After"],
        max_age=86_400,
    )
    needs_read_key = [Middleware(_NeedsReadKey, collector.access)]
    routes = [
        Route("/v1/events", events),
        Route("/healthz", health),
        Route("/openapi.json", schema),
        Route("/metrics", metrics, middleware=needs_read_key),
        Route("/", home, middleware=needs_read_key),
    ]
    return Starlette(
        routes=routes, exception_handlers={HTTPException: _explain}, lifespan=committing
    )


class _NeedsReadKey:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._access.check_read(Request(scope))
        await self._app(scope, receive, send)


async def _explain(_: Request, error: Exception) -> Response:
    refusal = cast("HTTPException", error)
    return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
