"""What running a changed model shows.

A decision's continuous actions are compared as one vector, by Euclidean distance. A time is the
median for one agent on one CPU thread, with the two models taking turns.
"""

from typing import Literal

from inference_events.records.base import Record

# Godot clips a model's actions, so they need only be `near` their range.
ActionRange = Literal["inside", "near", "outside"]


class Branch(Record):
    name: str
    share_differing: float


class Distances(Record):
    count: int
    mean_distance: float
    max_distance: float


class Decisions(Record):
    """How differently two models decide on the same observations."""

    observations: Literal["demo", "noise"]
    demo: str | None
    decisions: int
    branches: tuple[Branch, ...]
    continuous: Distances | None
    knows_actions: bool


class ModelRun(Record):
    decisions: Decisions | None = None
    # Why there are no `decisions`, although the model replaces another.
    not_compared: str | None = None
    # Of the new model. None where that was not checked.
    action_range: ActionRange | None = None
