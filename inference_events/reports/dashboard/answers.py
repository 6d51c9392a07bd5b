"""The dashboard asks the reports, so the two cannot disagree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from inference_events.reports.answers import STATEMENTS, rows
from inference_events.reports.display import Row
from inference_events.reports.request import Request
from inference_events.store.filters import Filters

if TYPE_CHECKING:
    from inference_events.store import EventStore

_T = TypeVar("_T")


@dataclass(frozen=True)
class Cut(Generic[_T]):
    """The start of a list, and the length of all of it."""

    items: list[_T]
    total: int


def cut(items: Iterable[_T], limit: int) -> Cut[_T]:
    rest = iter(items)
    first = list(islice(rest, limit))
    return Cut(first, len(first) + sum(1 for _ in rest))


@dataclass(frozen=True)
class Answers:
    store: "EventStore"
    filters: Filters

    def rows(self, report: str, **options: Any) -> Iterator[Row]:
        return rows(self.store, STATEMENTS[report](Request(self.filters, **options)))

    def first(self, report: str, limit: int) -> Cut[Row]:
        return cut(self.rows(report), limit)
