"""Analytics for trained game agents: which model is used where, and will it load?"""

from importlib import import_module
from typing import TYPE_CHECKING

from inference_events.lazy import lazy_names

if TYPE_CHECKING:
    from inference_events.checks.diff.compare import diff
    from inference_events.checks.gate import check_against
    from inference_events.checks.paths import check
    from inference_events.event_store import EventStore
    from inference_events.export import export
    from inference_events.ingest import ingest
    from inference_events.models.builder import build_event
    from inference_events.projects import read_agent
    from inference_events.records import Agent, InferenceEvent
    from inference_events.records.errors import (
        InferenceEventsError,
        InputError,
        QueryError,
        StoreError,
        StoreUnavailableError,
    )
    from inference_events.records.privacy import Privacy
    from inference_events.sender import Sender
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
    **{
        "checks.paths": "check",
        "checks.diff.compare": "diff",
        "checks.gate": "check_against",
        "event_store": "EventStore",
        "models.builder": "build_event",
        "projects": "read_agent",
        "records": "Agent InferenceEvent",
        "records.errors": "InferenceEventsError InputError QueryError StoreError "
        "StoreUnavailableError",
        "records.privacy": "Privacy",
        "sender": "Sender",
        "store.filters": "Filters",
    },
)


def __getattr__(name: str) -> object:
    # Each of these is a package that can be called as its function.
    is_package = name in ("export", "ingest")
    return import_module(f"{__name__}.{name}") if is_package else _find(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
