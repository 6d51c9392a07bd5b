"""When answers that are known may be shown again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from sqlalchemy import case, func, select

from inference_events.event_store import EventStore
from inference_events.pages.answers import Answers
from inference_events.records.errors import QueryError, StoreError
from inference_events.records.origins import COLLECTOR
from inference_events.reports.names import Names
from inference_events.reports.request import Goals
from inference_events.store import views
from inference_events.store.portable import Sql, to_sql
from inference_events.store.steps import columns, step, total

# A filter such as `7d` moves with the clock, even where the store stands still.
MAX_AGE_SECONDS = 300
# Players change a large store all the time, and its answers are the ones that take long.
LARGE_STORE_EVENTS = 100_000
MAX_LAG_SECONDS = 30


class State(NamedTuple):
    """Whatever writes to a store changes one of these."""

    live_events: int
    live_rejections: int
    other_events: int
    others: tuple[object, ...]

    def still_holds(self, now: "State", age_seconds: float) -> bool:
        if now == self:
            return age_seconds < MAX_AGE_SECONDS
        is_large = self.live_events + self.other_events >= LARGE_STORE_EVENTS
        return is_large and self.is_same_but_live(now) and age_seconds < MAX_LAG_SECONDS

    def is_same_but_live(self, now: "State") -> bool:
        return (now.other_events, now.others) == (self.other_events, self.others)


class _Known(NamedTuple):
    answers: Answers
    state: State
    moment: float


class Keeper:
    """Keeps a store's answers for as long as they hold."""

    def __init__(self, store: EventStore, names: Names, goals: tuple[Goals, ...]) -> None:
        self._store, self._names, self._goals = store, names, goals
        self._known: _Known | None = None

    @contextmanager
    def visit(self) -> Iterator[Answers]:
        try:
            yield self._answers()
        except (StoreError, QueryError):
            self._known = None
            raise
        finally:
            self._store.close()  # What is there next time may be a new file, or a restored backup.

    def _answers(self) -> Answers:
        state, moment = state_of(self._store), time.monotonic()
        known = self._known
        if known and known.state.still_holds(state, moment - known.moment):
            return known.answers
        if known and known.state.is_same_but_live(state):
            names = known.answers.names  # No live event names a file.
        else:
            names = self._names.asking(self._store)
        self._known = _Known(Answers(self._store, names, self._goals), state, moment)
        return self._known.answers


def state_of(store: EventStore) -> State:
    with store.stream(*_sql()) as (_, rows):
        [(live_events, other_events, live_rejections, *others)] = rows
    return State(live_events, live_rejections, other_events, tuple(others))


@cache
def _sql() -> Sql:
    # In a step of their own, these columns need none of the view's joins.
    setup = step("counts", select(*columns(views.all_setups, "origin event_count"))).c
    batch, rejection = views.batches.c, views.rejections.c
    live = case((setup.origin == "live", setup.event_count), else_=0)
    parts = (
        select(total(live).label("live"), total(setup.event_count - live).label("other")),
        select(func.count().label("refused")).where(rejection.source_hash == COLLECTOR),
        select(
            func.count().label("batches"),
            func.max(batch.finished_at).label("finished_at"),
            total(batch.read + batch.unchanged).label("read"),
        ),
    )
    return to_sql(select(*(step(f"part{number}", part) for number, part in enumerate(parts))))
