"""Analytics for trained game agents: which model is used where, and will it load?"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inference_events.agents import read_agent
    from inference_events.builder import build_event
    from inference_events.errors import (
        InferenceEventsError,
        InputError,
        QueryError,
        StoreError,
        StoreUnavailableError,
    )
    from inference_events.privacy import Privacy
    from inference_events.records import Agent, InferenceEvent
    from inference_events.store import EventStore

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "EventStore",
    "InferenceEvent",
    "InferenceEventsError",
    "InputError",
    "Privacy",
    "QueryError",
    "StoreError",
    "StoreUnavailableError",
    "build_event",
    "read_agent",
]

_HOMES = {
    "Agent": "records",
    "EventStore": "store",
    "InferenceEvent": "records",
    "InferenceEventsError": "errors",
    "InputError": "errors",
    "Privacy": "privacy",
    "QueryError": "errors",
    "StoreError": "errors",
    "StoreUnavailableError": "errors",
    "build_event": "builder",
    "read_agent": "agents",
}


def __getattr__(name: str) -> object:
    # Imports are most of a command's time, so each name is loaded on first use.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
