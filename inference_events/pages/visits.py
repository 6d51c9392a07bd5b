"""What passes between a collector and the process that makes its pages."""

from collections.abc import Mapping
from typing import NamedTuple


class Arrivals(NamedTuple):
    """One collector's counts since it started. `refused` counts requests by their status."""

    started_at: str
    last_minute: int
    stored: int
    duplicate: int
    rejected: int
    refused: Mapping[int, int]
    # The address at which the visitor has reached it, and whether a sender needs a key there.
    origin: str = ""
    needs_key: bool = False


class Visit(NamedTuple):
    path: str
    query: str
    arrivals: Arrivals


class Reply(NamedTuple):
    """With a `file_name` it is a CSV file, with the status 303 an address, and else a page."""

    status: int
    text: str
    file_name: str | None = None
