"""What a collector lets a request, a client and a day cost. docs/collector.md explains each."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from inference_events.files import MIB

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
    # The collector.
    connections: int = 900  # Linux lets a process open 1,024 files by default.
    queue_events: int = 20_000
    store_seconds: int = 5
    # A UTC day, for all collectors of a store.
    new_games: int = 20
    new_releases: int = 100
    new_platforms: int = 30
    new_behaviors: int = 500
    new_models: int = 1000
    new_specs: int = 500
    new_combinations: int = 10_000
    new_rejections: int = 1000

    @classmethod
    def parse(cls, given: Mapping[str, str]) -> Self:
        """Raises `ValueError`."""
        names, values = [field.name for field in fields(cls)], {}
        for name, text in given.items():
            if name not in names:
                raise ValueError(f"{name!r} is not one of {', '.join(names)}")
            least = 0 if name.startswith("new_") else 1
            if not text.strip().isdecimal() or not least <= int(text) <= _LARGEST:
                raise ValueError(f"{name} must be a whole number from {least} to {_LARGEST:,}")
            values[name] = int(text)
        return cls(**values)

    @property
    def quotas(self) -> dict[str, int]:
        named = vars(self).items()
        return {name.removeprefix("new_"): n for name, n in named if name.startswith("new_")}
