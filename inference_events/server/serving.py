"""Running a collector until it is told to stop."""

import logging
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import uvicorn

from inference_events.notify.notifier import Notifier
from inference_events.records.errors import InferenceEventsError, StoreUnavailableError
from inference_events.records.keys import WRITE_KEY
from inference_events.server.app import create_app
from inference_events.server.callers import is_loopback
from inference_events.server.collector import Collector
from inference_events.server.connections import Connection
from inference_events.server.notifying import notifying
from inference_events.server.pages import Pages

_BACKLOG = 2048

_log = logging.getLogger(__name__)


def serve(
    collector: Collector,
    pages: Pages,
    notifier: Notifier | None,
    host: str,
    port: int,
    proxies: Sequence[str],
    started: Callable[[str], None],
) -> None:
    """Returns once a signal has come and every request has its answer. `started` gets the URL.

    `proxies` are the addresses and networks beside loopback whose `X-Forwarded-For` is believed.
    """
    access, limits = collector.access, collector.limits
    connection: Any = partial(Connection, limits, collector.metrics)
    config = uvicorn.Config(
        create_app(collector, pages),
        http=connection,
        ws="none",
        backlog=_BACKLOG,
        # Below this level uvicorn names clients, and lets each bad request write a line.
        log_level="error",
        access_log=False,
        server_header=False,
        forwarded_allow_ips=["127.0.0.1", "::1", *proxies],
        timeout_graceful_shutdown=limits.request_seconds + 2 * limits.store_seconds + 1,
    )
    has_keys = access.needs_key_to_send or bool(access.read_keys)
    with _listen(host, port, has_keys=has_keys) as listener:
        # Without uvloop, as on Windows, nothing else keeps an answer's body from being delayed.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            collector.writer.write([])
        except StoreUnavailableError as error:
            collector.committer.is_store_up = False
            _log.warning("%s Senders are told to try again.", error)
        # Having drained, uvicorn raises the signal again.
        with suppress(KeyboardInterrupt), notifying(notifier, limits.notify_seconds):
            started(_url(host, listener.getsockname()[1]))
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int, *, has_keys: bool) -> socket.socket:
    try:
        # Of a name with both kinds of address, as `localhost` has, the one of IPv4 comes first.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not has_keys and not is_loopback(str(address[0])):
            raise InferenceEventsError(
                f"Without a key, anyone who can reach {host} could write to the store. "
                f"Set {WRITE_KEY}, or leave out --host."
            )
        return socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InferenceEventsError(
            f"Cannot listen on {_url(host, port)} ({cause}). Give another --host or --port."
        ) from error


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
