"""How much that is new the collectors may add in a UTC day.

Anyone can take the write key out of a game. Reports grow with the number of contents, and people
read the lists of games and releases, so junk must not add to them without end. What the store
knows already, from a scan or from an earlier event, costs nothing.

Collectors take no lock for this. Two that race for the rest of a quota may both get it.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, FromClause, select

from inference_events.records.entry import Content
from inference_events.store.database import Transaction
from inference_events.store.filters import spellings_of
from inference_events.store.tables import files, quotas, setups

# The quota that a new value in each column of a content counts against.
_QUOTAS = {
    "game_hash": "games",
    "release": "releases",
    "platform": "platforms",
    "behavior_hash": "behaviors",
    "file_sha256": "models",
    "model_id": "models",
    "spec_id": "specs",
}

_Value = tuple[str, object]


class Quotas:
    """Today's quotas, as one transaction spends them."""

    def __init__(self, tx: Transaction, per_day: Mapping[str, int]) -> None:
        self._tx, self._per_day, self._day = tx, per_day, tx.now[:10]
        self._used: Counter[str] = Counter()
        self._refused: Counter[str] = Counter()

    def admit(self, contents: Collection[Content]) -> dict[Content, str]:
        """Pay for what is new in these contents. Returns the quota that stops each of the rest."""
        new_ids = self._tx.absent(setups.c.content_id, {content.id for content in contents})
        if not new_ids:
            return {}
        new = [content for content in contents if content.id in new_ids]
        unknown = self._unknown_values(new) | {("id", content_id) for content_id in new_ids}
        stopped = {}
        for content in new:
            values = unknown & {*content.columns.items(), ("id", content.id)}
            needed = sorted(_QUOTAS.get(column, "combinations") for column, _ in values)
            if spent := [quota for quota in needed if not self._is_left(quota)]:
                stopped[content] = spent[0]
            else:
                self._used.update(needed)
                unknown -= values
        return stopped

    def take(self, quota: str) -> bool:
        """Use one, if one is left."""
        is_left = self._is_left(quota)
        (self._used if is_left else self._refused)[quota] += 1
        return is_left

    def refuse(self, quota: str) -> None:
        self._refused[quota] += 1

    def save(self) -> None:
        rows = [
            (self._day, quota, self._used[quota], self._refused[quota])
            for quota in self._used | self._refused
        ]
        self._tx.merge(quotas, rows, _added_up)

    def _is_left(self, quota: str) -> bool:
        return self._used_before.get(quota, 0) + self._used[quota] < self._per_day[quota]

    @cached_property
    def _used_before(self) -> dict[str, int]:
        rows = select(quotas.c.quota, quotas.c.used).where(quotas.c.day == self._day)
        return dict(self._tx.execute(rows).all())

    def _unknown_values(self, contents: Collection[Content]) -> set[_Value]:
        unknown: set[_Value] = set()
        for column in _QUOTAS:
            values = {content.columns[column] for content in contents} - {None}
            unknown.update((column, value) for value in self._absent(column, values))
        return unknown

    def _absent(self, column: str, values: set[Any]) -> set[Any]:
        if column == "release":
            spellings = {name for value in values for name in spellings_of(value)}
            absent = self._tx.absent(setups.c.release, spellings)
            return {value for value in values if absent.issuperset(spellings_of(value))}
        if column == "file_sha256":
            values = self._tx.absent(files.c.file_sha256, values)
        return self._tx.absent(setups.c[column], values)


def _added_up(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    return {name: stored.c[name] + new.c[name] for name in ("used", "refused")}
