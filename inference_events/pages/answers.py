"""The pages ask the reports, so the two cannot disagree."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

from sqlalchemy import func

from inference_events.event_store import EventStore
from inference_events.records.times import format_time, now
from inference_events.reports.answers import rows
from inference_events.reports.display import Row
from inference_events.reports.file_names import MAX_EXPECTED
from inference_events.reports.names import Names
from inference_events.reports.request import Goals
from inference_events.store.steps import Statement

# A function or a `partial`, whose `repr` tells it from any other. Building a statement takes as
# long as running it on a small store, so that too is left out where the answer is known.
Question = Callable[[], Statement]

_T = TypeVar("_T")
_REMEMBERED = 200
_TOTAL = "all_rows"


class Answers:
    """It remembers what it was told, so it is for one state of the store."""

    def __init__(self, store: EventStore, names: Names, goals: tuple[Goals, ...]) -> None:
        self.store, self.names, self.goals = store, names, goals
        self.asked_at = format_time(now())
        self._slot: Callable[[Hashable], list[Any]] = lru_cache(_REMEMBERED)(lambda key: [])

    def remember(self, key: Hashable, work: Callable[[], _T]) -> _T:
        slot: list[_T] = self._slot(key)
        if not slot:
            slot.append(work())
        return slot[0]

    def rows(self, question: Question) -> list[Row]:
        return self.remember(repr(question), lambda: self._noted(rows(self.store, question())))

    def part(self, question: Question, start: int, count: int) -> tuple[list[Row], int]:
        """Some rows, and the number of all. That may be 0 if `start` is past the end."""
        if slot := self._slot(repr(question)):
            return slot[0][start : start + count], len(slot[0])

        def ask() -> tuple[list[Row], int]:
            counting = question().add_columns(func.count().over().label(_TOTAL))
            found = self._noted(rows(self.store, counting.limit(count).offset(start)))
            return found, found[0][_TOTAL] if found else 0

        return self.remember((repr(question), start, count), ask)

    def _noted(self, found: Iterable[Row]) -> list[Row]:
        listed = list(found)
        if len(listed) <= MAX_EXPECTED:  # Of a longer list, a page shows only a part.
            self.names.expect(listed)
        return listed
