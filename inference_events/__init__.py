"""Analytics for trained game agents: which model is used where, and will it load?"""

from importlib import import_module
from typing import TYPE_CHECKING

from inference_events.lazy import lazy_names

if TYPE_CHECKING:
    from inference_events.agents import read_agent
    from inference_events.builder import build_event
    from inference_events.checks import check
    from inference_events.diff import diff
    from inference_events.errors import (
        InferenceEventsError,
        InputError,
        QueryError,
        StoreError,
        StoreUnavailableError,
    )
    from inference_events.export import export
    from inference_events.gate import check_against
    from inference_events.ingest import ingest
    from inference_events.privacy import Privacy
    from inference_events.records import Agent, InferenceEvent
    from inference_events.sender import Sender
    from inference_events.store import EventStore
    from inference_events.store.filters import Filters

__version__ = "0.3.0"

__all__ = [
    "Agent",
    "EventStore",
    "Filters",
    "InferenceEvent",
    "InferenceEventsError",
    "InputError",
    "Privacy",
    "QueryError",
    "Sender",
    "StoreError",
    "StoreUnavailableError",
    "build_event",
    "check",
    "check_against",
    "diff",
    "export",
    "ingest",
    "read_agent",
]

_find = lazy_names(
    __name__,
    {
        "Agent": "records",
        "EventStore": "store",
        "Filters": "store.filters",
        "InferenceEvent": "records",
        "InferenceEventsError": "errors",
        "InputError": "errors",
        "Privacy": "privacy",
        "QueryError": "errors",
        "Sender": "sender",
        "StoreError": "errors",
        "StoreUnavailableError": "errors",
        "build_event": "builder",
        "check": "checks",
        "check_against": "gate",
        "read_agent": "agents",
    },
)


def __getattr__(name: str) -> object:
    # Each of these is a package that can be called as its function.
    is_package = name in ("diff", "export", "ingest")
    return import_module(f"{__name__}.{name}") if is_package else _find(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
