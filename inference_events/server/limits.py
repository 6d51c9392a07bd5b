"""What a collector lets a request, an event and a client cost. See docs/reference/limits.md."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from inference_events.files.limits import MIB

_LARGEST = 10**12


@dataclass(frozen=True)
class Limits:
    # A request.
    header_bytes: int = 16 * 1024
    body_bytes: int = MIB
    request_events: int = 1000
    request_seconds: int = 10
    # An event.
    event_bytes: int = 64 * 1024
    nesting: int = 32
    labels: int = 32
    label_length: int = 256
    age_days: int = 1095
    # A client.
    events_per_minute: int = 6000
    bytes_per_day: int = 5_000_000
    # The collector.
    connections: int = 900  # Linux lets a process open 1,024 files by default.
    queue_events: int = 20_000
    store_seconds: int = 5
    notify_seconds: int = 60

    @classmethod
    def parse(cls, given: Mapping[str, str]) -> Self:
        """Raises `ValueError`."""
        names, values = [field.name for field in fields(cls)], {}
        for name, text in given.items():
            if name not in names:
                raise ValueError(f"{name!r} is not one of {', '.join(names)}")
            if not text.strip().isdecimal() or not 1 <= int(text) <= _LARGEST:
                raise ValueError(f"{name} must be a whole number from 1 to {_LARGEST:,}")
            values[name] = int(text)
        return cls(**values)
