"""Sending prepared requests on many connections, each as soon as its last one is answered."""

import asyncio
import re
import time
from collections.abc import Iterable, Iterator
from itertools import islice

KEY, READ_KEY = "benchmark", "visitor"

_LENGTH = re.compile(rb"content-length: (\d+)")


def requests_of(lines: Iterable[str], events_each: int) -> Iterator[bytes]:
    lines = iter(lines)
    while body := "".join(islice(lines, events_each)).encode():
        head = f"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n"
        yield f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def send_all(
    port: int, requests: Iterable[bytes], connections: int, *, is_strict: bool = True
) -> list[float]:
    """Each request's seconds until its answer. With `is_strict`, all must have been taken."""
    pending, waits = iter(requests), []

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in pending:
            start = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(_LENGTH.search(head)[1]))
            waits.append(time.perf_counter() - start)
            is_taken = head.startswith(b"HTTP/1.1 200") and b'"reason"' not in body
            assert is_taken or not is_strict, (head, body)
        writer.close()

    async def everyone() -> None:
        await asyncio.gather(*(connection() for _ in range(connections)))

    asyncio.run(everyone())
    return waits
