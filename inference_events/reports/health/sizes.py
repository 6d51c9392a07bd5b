"""How many values each model takes, for comparing with what a running game gives it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from math import prod

from inference_events.event_store import EventStore
from inference_events.records.origins import USE
from inference_events.reports import specs
from inference_events.reports.answers import rows
from inference_events.reports.display import Row
from inference_events.reports.health.setups import Setup
from inference_events.reports.request import Request
from inference_events.store.filters import Filters


def observation_sizes(store: EventStore, setups: Iterable[Setup]) -> dict[str | None, int]:
    """By the model's hash, of all inputs together. A model with a free dimension has none."""
    spec_ids = {s.model_hash: s.spec_id for s in setups if s.model_hash and s.kind != USE}
    items = defaultdict(list)
    if known := set(filter(None, spec_ids.values())):
        for item in rows(store, specs.specs(known)):
            items[item["spec_id"]].append(item)
    sizes: dict[str | None, int] = {}
    for model_hash, spec_id in spec_ids.items():
        own = items[spec_id] if spec_id else _by_ports(store, model_hash)
        shapes = [
            json.loads(i["shape"] or "null") or [None] for i in own if i["part"] == "observation"
        ]
        if shapes and all(None not in shape for shape in shapes):
            sizes[model_hash] = sum(map(prod, shapes))
    return sizes


def _by_ports(store: EventStore, model_hash: str) -> list[Row]:
    """A model that only a tag's agents have has no specs of its own in the store."""
    if model_hash.startswith("sha256:"):
        return []
    facts = specs.facts(Request(Filters(model=model_hash, privacy=store.privacy)))
    return [item for row in list(rows(store, facts)) for item in specs.own_items(store, row)]
