"""Which labels events share, and which each keeps for itself.

A *setup* is a content with the labels that have few values, such as a track. Events are counted
by setup, so there must be few. A label with many values, such as a match id, would
make a setup of every event. It is stored with its event instead.

A key's first values are shared, since nothing tells beforehand how many will follow. To take them
back later would mean rewriting stored and archived events.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

import msgspec
from sqlalchemy import func, select

from inference_events.records.entry import Content, Entry, LabelSet
from inference_events.store.catalog.tables import setups
from inference_events.store.database import Transaction

MAX_SHARED_KEYS = 256
MAX_SHARED_VALUES = 32
# Several labels of few values each can still multiply. This bounds the setups that they add.
MAX_EXTRA_SETUPS = 4096


class Setup(msgspec.Struct):
    id: int
    content: Content
    labels: LabelSet
    labels_vary: bool


class _Shared:
    """The labels that go into a setup, and whether its events have more."""

    def __init__(self, labels: LabelSet, labels_vary: bool) -> None:
        self.labels, self.labels_vary = labels, labels_vary

    def setup(self, content: Content) -> Setup:
        setup_id = content.setup_id(self.labels, labels_vary=self.labels_vary)
        return Setup(setup_id, content, self.labels, self.labels_vary)


class SetupChooser:
    """Two writers may choose differently, and the views are right anyway.

    So a writer of many small transactions can keep one chooser, which asks the store only once.
    """

    def __init__(self) -> None:
        self._allowed: set[tuple[str, str]] | None = None
        self._value_counts: Counter[str] = Counter()
        self._with_room: set[int] = set()

    def choose(self, tx: Transaction, entries: Sequence[Entry]) -> list[Setup]:
        """Each entry's setup."""
        shared = self._shared_labels(tx, {entry.labels for entry in entries})
        keys = [(entry.content, shared[entry.labels]) for entry in entries]
        made = {(content, part): part.setup(content) for content, part in set(keys)}
        if refused := self._beyond_the_limit(tx, made.values()):
            none = _Shared(LabelSet({}), labels_vary=True)
            made |= {key: none.setup(key[0]) for key, setup in made.items() if setup.id in refused}
        return list(map(made.__getitem__, keys))

    def _shared_labels(
        self, tx: Transaction, sets: Collection[LabelSet]
    ) -> dict[LabelSet, _Shared]:
        """The part of each set that may be shared."""
        offered = {pair for labels in sets for pair in labels.values.items()}
        allowed = self._allow(tx, offered) if offered else set()
        return {
            labels: _shared(
                tuple(filter(allowed.__contains__, labels.values.items())), len(labels.values)
            )
            for labels in sets
        }

    def _allow(self, tx: Transaction, offered: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """All labels that may be shared. A value that is shared once stays so."""
        counts = self._value_counts
        if self._allowed is None:
            stored = tx.execute(select(setups.c.labels).distinct()).scalars()
            self._allowed = {pair for labels in stored for pair in labels.items()}
            counts.update(key for key, _ in self._allowed)
        new, roomy = offered - self._allowed, set()
        for key, count in sorted(Counter(key for key, _ in new).items()):
            has_room = key in counts or len(counts) < MAX_SHARED_KEYS
            if has_room and counts[key] + count <= MAX_SHARED_VALUES:
                counts[key] += count
                roomy.add(key)
        self._allowed.update(pair for pair in new if pair[0] in roomy)
        return self._allowed

    def _beyond_the_limit(self, tx: Transaction, wanted: Collection[Setup]) -> set[int]:
        """The new setups with labels, if there is no room for them all."""
        labelled = {setup.id: setup.content.id for setup in wanted if setup.labels.values}
        if new := tx.absent(setups.c.id, labelled.keys() - self._with_room):
            extra = select(func.count() - func.count(setups.c.content_id.distinct()))
            added = len(new) - len({labelled[setup_id] for setup_id in new})
            if tx.execute(extra).scalar_one() + added > MAX_EXTRA_SETUPS:
                return new
        self._with_room.update(labelled)
        return set()


@lru_cache(maxsize=MAX_EXTRA_SETUPS)
def _shared(kept: tuple[tuple[str, str], ...], count: int) -> _Shared:
    return _Shared(LabelSet(dict(kept)), labels_vary=len(kept) < count)
