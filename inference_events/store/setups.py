"""Which labels events share, and which each keeps for itself.

A *setup* is a content with the labels that have few values, such as a track. Reports and the
rollup count by setup, so there must be few. A label with many values, such as a match id, would
make a setup of every event. It is stored with its event instead.
"""

import json
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import func, select

from inference_events.ids import digest, digest_json
from inference_events.records.entry import Content, LabelSet
from inference_events.store.database import Transaction
from inference_events.store.tables import setups

MAX_SHARED_VALUES = 32
# Several labels of few values each can still multiply. This bounds the setups that they add.
MAX_EXTRA_SETUPS = 4096

_NO_LABELS = LabelSet({})


class Setup(NamedTuple):
    id: int
    content: Content
    labels: LabelSet
    labels_vary: bool


def profile_id(content: Content, labels: LabelSet) -> int:
    """The id that events with this content and all these labels have in the `profiles` view."""
    text = labels.text
    if not text.isascii() or "\x7f" in text:
        text = json.dumps(labels.values)
    return digest_json(f"[{content.id}, {text}]")


def choose_setups(
    tx: Transaction, pairs: Collection[tuple[Content, LabelSet]]
) -> dict[tuple[Content, LabelSet], Setup]:
    """Each pair's setup. Two writers may choose differently, and the views are right either way."""
    shared = _shared_labels(tx, {labels for _, labels in pairs})
    made: dict[tuple[Content, str, bool], Setup] = {}
    chosen = {}
    for pair in pairs:
        content, labels = pair
        part = shared[labels]
        key = content, part.text, part is not labels
        chosen[pair] = made.get(key) or made.setdefault(key, _setup(content, part, key[2]))
    if refused := _beyond_the_limit(tx, made.values()):
        bare = {content: _setup(content, _NO_LABELS, True) for content, _, _ in made}
        chosen |= {pair: bare[pair[0]] for pair, setup in chosen.items() if setup.id in refused}
    return chosen


def _setup(content: Content, labels: LabelSet, labels_vary: bool) -> Setup:
    setup_id = profile_id(content, labels)
    return Setup(digest(setup_id) if labels_vary else setup_id, content, labels, labels_vary)


def _shared_labels(tx: Transaction, sets: Collection[LabelSet]) -> dict[LabelSet, LabelSet]:
    """The part of each set that may be shared. A value that is shared once stays so."""
    offered: dict[str, set[str]] = defaultdict(set)
    for labels in sets:
        for key, value in labels.values.items():
            offered[key].add(value)
    allowed: dict[str, set[str]] = defaultdict(set)
    for stored in tx.execute(select(setups.c.labels).distinct()).scalars() if offered else ():
        for key, value in stored.items():
            allowed[key].add(value)
    for key, values in offered.items():
        if len(allowed[key] | values) <= MAX_SHARED_VALUES:
            allowed[key] |= values

    parts: dict[tuple[tuple[str, str], ...], LabelSet] = {}
    shared = {}
    for labels in sets:
        kept = tuple([item for item in labels.values.items() if item[1] in allowed[item[0]]])
        if len(kept) == len(labels.values):
            shared[labels] = labels
        else:
            shared[labels] = parts.get(kept) or parts.setdefault(kept, LabelSet(dict(kept)))
    return shared


def _beyond_the_limit(tx: Transaction, wanted: Collection[Setup]) -> set[int]:
    """The new setups with labels, if there is no room for them all."""
    labelled = {setup.id: setup.content.id for setup in wanted if setup.labels.values}
    if not (new := tx.absent(setups.c.id, labelled)):
        return set()
    extra = select(func.count() - func.count(setups.c.content_id.distinct()))
    added = len(new) - len({labelled[setup_id] for setup_id in new})
    return new if tx.execute(extra).scalar_one() + added > MAX_EXTRA_SETUPS else set()
