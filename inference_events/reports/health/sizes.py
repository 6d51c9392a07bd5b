"""How many values each model takes, for comparing with what a running game gives it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from math import prod

from sqlalchemy import select

from inference_events.event_store import EventStore
from inference_events.reports.answers import rows
from inference_events.reports.health.setups import Setup
from inference_events.store import views


def observation_sizes(store: EventStore, setups: Iterable[Setup]) -> dict[int | None, int]:
    """By `spec_id`, of all inputs together. A model with a free dimension has none."""
    if not (spec_ids := {setup.spec_id for setup in setups} - {None}):
        return {}
    observation, shapes = views.spec_observations.c, defaultdict(list)
    asked = select(observation.spec_id, observation.shape).where(observation.spec_id.in_(spec_ids))
    for row in rows(store, asked):
        shapes[row["spec_id"]].append(json.loads(row["shape"] or "null") or [None])
    known = ((key, its) for key, its in shapes.items() if all(None not in shape for shape in its))
    return {key: sum(map(prod, its)) for key, its in known}
