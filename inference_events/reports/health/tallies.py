"""What the sessions that meet the filters have said, ready to be added up in any groups.

It comes from the store's counts (`store/streams/sessions.py` and `measures.py`). Events are read
only on a day that a time filter cuts, and where a label that is asked for lies with each event.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from sqlalchemy import BigInteger, cast, func, literal, select, true, union_all

from inference_events.event_store import EventStore
from inference_events.records.origins import USE
from inference_events.records.rows import EventRow
from inference_events.reports.answers import stream
from inference_events.reports.health.setups import (
    Setup,
    asked_setups,
    grouped,
    oldest_first,
    read_counts,
)
from inference_events.reports.health.statistics import Values
from inference_events.reports.request import Request
from inference_events.reports.selection import is_whole_day, partial_days
from inference_events.store.filters import Condition, Filters
from inference_events.store.steps import Column, Statement, step
from inference_events.store.streams import tables
from inference_events.store.streams.figures import (
    DECISIONS,
    LATENCY,
    TIMES,
    Failure,
    Figures,
    Summary,
)
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.streams.measures import bucket_of

_K = TypeVar("_K", bound=Hashable)
_Only = Literal["outcomes", "sessions"] | None
# A session's total and its weight in each setup.
_Shares = dict[Setup, tuple[float, float]]


@dataclass
class Tally:
    """Of one group. `values` are by measure, and `times` has the decisions in each bucket."""

    setups: list[Setup]
    sessions: int = 0
    values: dict[str, Values] = field(default_factory=dict)
    times: dict[float, float] = field(default_factory=lambda: defaultdict(float))
    decisions: int | None = None

    @property
    def is_measured(self) -> bool:
        """Of a game that sends only uses, nobody knows that nothing failed."""
        return any(setup.kind != USE for setup in self.setups)

    def sessions_with(self, measure: str) -> int:
        return self.values[measure].sessions if measure in self.values else 0

    def slow_sessions(self, budget_ms: float) -> int:
        """One in the budget's own bucket may be within it, and so does not count."""
        return self.values.get(LATENCY, Values()).sessions_above(bucket_of(LATENCY, budget_ms))

    def named(self, prefix: str) -> dict[str, Values]:
        """The measures of one sort, such as outcomes, by what follows their prefix."""
        own = (item for item in sorted(self.values.items()) if item[0].startswith(prefix))
        return {measure.removeprefix(prefix): values for measure, values in own}


def counts(request: Request) -> Statement:
    """What `--show-sql` prints."""
    setups = step("asked", asked_setups(request.filters))
    ids = select(setups.c.setup_id)
    return _counts(lambda day, setup_id: is_whole_day(request.filters, day) & setup_id.in_(ids))


def _counts(
    is_asked: Callable[[Column, Column], Condition],
    only: _Only = None,
    timed: Collection[int] | None = None,
) -> Statement:
    """`is_asked` is given a day and a setup's id. The rows with no measure are those of cohorts."""
    counted, cohort = tables.daily_measures.c, tables.daily_sessions.c
    same = counted.setup_id, counted.session_id, counted.measure, counted.bucket
    sums = (func.sum(counted[name]).label(name) for name in ("weight", "total", "squares"))
    measures = select(cast(literal(0), BigInteger).label("cohort_id"), *same, *sums).where(
        is_asked(counted.day, counted.setup_id),
        tables.is_outcome if only == "outcomes" else true(),
        true() if timed is None else (counted.measure != TIMES) | counted.setup_id.in_(timed),
    )
    if only == "outcomes":
        return measures.group_by(*same)
    others = literal(""), literal(0), cohort.session_count, literal(0), literal(0)
    cohorts = select(cohort.cohort_id, cohort.setup_id, cohort.session_id, *others).where(
        is_asked(cohort.day, cohort.setup_id)
    )
    if only == "sessions":
        return cohorts
    return select(union_all(measures.group_by(*same), cohorts).subquery("counts"))


class Tallies:
    """`keys` are those of the labels by which groups will differ.

    With `only`, which is quicker, nothing else may be asked of a tally. `times` are most of the
    counts, so with `timed` they are right only for groups of those setups.
    """

    def __init__(
        self,
        store: EventStore,
        filters: Filters,
        setups: Sequence[Setup],
        keys: Collection[str] = (),
        *,
        only: _Only = None,
        timed: Collection[Setup] | None = None,
    ) -> None:
        self._timed = None if timed is None else [setup.setup_id for setup in timed]
        self._store, self._filters, self._keys = store, filters, {*keys, *filters.labels}
        self._values: dict[Setup, dict[str, Values]] = defaultdict(lambda: defaultdict(Values))
        self._sums: dict[Setup, list[tuple[str, float, float, float]]] = defaultdict(list)
        # The setups of each cohort and of each listed session, and a cohort's number of sessions.
        self._members: dict[int | str, set[Setup]] = defaultdict(set)
        self._sizes: dict[int | str, int] = {}
        # By session, behavior and measure.
        self._shares: dict[tuple[str, str, str], _Shares] = defaultdict(dict)
        self._labelled: dict[tuple[int, str], Setup] = {}
        self._read([s for s in setups if s.kind != USE or only != "outcomes"], only)
        self._cohorts: Counter[frozenset[Setup]] = Counter()
        for member, its in self._members.items():
            self._cohorts[frozenset(its)] += self._sizes.get(member, 1)
        self._mixed = list(self._count_unmixed())
        seen = {*self._values, *self._sums}.union(*self._cohorts, *(its for _, its in self._mixed))
        self.setups = oldest_first(seen)

    def by(self, key: Callable[[Setup], _K | None]) -> dict[_K, Tally]:
        """A session counts once in each group that it is in. A key of None leaves a setup out."""
        groups = grouped(self.setups, key).items()
        tallies = {name: self._tally(setups) for name, setups in groups if name is not None}
        name_of = {setup: name for name, tally in tallies.items() for setup in tally.setups}
        for cohort, size in self._cohorts.items():
            for name in {name_of[setup] for setup in cohort if setup in name_of}:
                tallies[name].sessions += size
        for measure, shares in self._mixed:
            sums: dict[_K, tuple[float, float]] = {}
            for setup, (total, weight) in shares.items():
                if setup in name_of:
                    earlier = sums.get(name_of[setup], (0, 0))
                    sums[name_of[setup]] = earlier[0] + total, earlier[1] + weight
            for name, (total, weight) in sums.items():
                _count(tallies[name].values.setdefault(measure, Values()), measure, total / weight)
        return tallies

    def _tally(self, setups: list[Setup]) -> Tally:
        tally, parts = Tally(setups), defaultdict(list)
        for setup in setups:
            for measure, values in self._values.get(setup, {}).items():
                parts[measure].append(values)
            for measure, bucket, weight, total in self._sums.get(setup, ()):
                if measure == TIMES:
                    tally.times[bucket] += weight
                else:
                    tally.decisions = (tally.decisions or 0) + round(total)
        tally.values = {measure: Values.of_all(its) for measure, its in parts.items()}
        return tally

    def _count_unmixed(self) -> Iterator[tuple[str, _Shares]]:
        """Most are listed only for having passed midnight. Gives those that groups may split."""
        for (_, _, measure), shares in self._shares.items():
            if len(shares) > 1:
                yield measure, shares
            else:
                [(setup, (total, weight))] = shares.items()
                _count(self._values[setup][measure], measure, total / weight)

    def _read(self, setups: Sequence[Setup], only: _Only) -> None:
        wanted, asked = self._filters.labels.items(), self._keys
        since = self._filters.times[0] or ""
        setups = [setup for setup in setups if setup.last_seen >= since]
        setups = [s for s in setups if all(s.labels.get(k, v) == v for k, v in wanted)]
        # A cohort cannot be read in part, so one such setup decides for all its behavior.
        is_open = {s.behavior for s in setups if s.labels_vary and not asked <= s.labels.keys()}
        counted = [s for s in setups if s.behavior not in is_open and wanted <= s.labels.items()]
        read = [setup for setup in setups if setup.behavior in is_open]
        if counted:
            self._read_counts(counted, only)
        self._read_events(counted, lambda time: partial_days(self._filters, time))
        self._read_events(read, lambda time: [self._filters.in_time(time)])

    def _read_counts(self, setups: Sequence[Setup], only: _Only) -> None:
        by_id = {setup.setup_id: setup for setup in setups}
        first, last = min(s.first_seen for s in setups)[:10], max(s.last_seen for s in setups)[:10]
        first = max(first, (self._filters.times[0] or "")[:10])

        def is_asked(day: Column, setup_id: Column) -> Condition:
            # SQLite starts from the first of two bounds, and not from the closer one.
            is_in_time = day.between(first, last) & is_whole_day(self._filters, day)
            return is_in_time & setup_id.in_(by_id)

        statement = _counts(is_asked, only, self._timed)
        with read_counts(self._store, statement) as rows:
            for cohort_id, setup_id, session_id, measure, bucket, weight, total, squares in rows:
                setup = by_id[setup_id]
                if not measure:
                    self._members[session_id or cohort_id].add(setup)
                    self._sizes[session_id or cohort_id] = round(weight)
                elif session_id:
                    self._shares[session_id, setup.behavior_hash, measure][setup] = total, weight
                elif weight and measure in (DECISIONS, TIMES):
                    self._sums[setup].append((measure, bucket, weight, total))
                elif weight:
                    self._values[setup][measure].add(bucket, weight, total, squares)

    def _read_events(
        self, setups: Sequence[Setup], spans: Callable[[Column], list[Condition]]
    ) -> None:
        figures: dict[Setup, Figures] = defaultdict(Figures)
        for setup, event in self._events(setups, spans):
            assert event.session_id
            self._members[event.session_id].add(setup)
            if isinstance(event, Summary | Failure):
                for measure, (total, weight) in figures[setup].add(event).items():
                    shares = self._shares[event.session_id, setup.behavior_hash, measure]
                    earlier = shares.get(setup, (0, 0))
                    shares[setup] = earlier[0] + total, earlier[1] + weight
        for setup, its in figures.items():
            self._sums[setup] += (sums for sums in its.sums() if sums[2])

    def _events(
        self, setups: Iterable[Setup], spans: Callable[[Column], list[Condition]]
    ) -> Iterator[tuple[Setup, EventRow]]:
        for kind, its in grouped(setups, lambda setup: setup.kind).items():
            of_kind, by_id = STREAMS[kind], {setup.setup_id: setup for setup in its}
            event = of_kind.rows.c
            ends = min(s.first_seen for s in its), max(s.last_seen for s in its)
            asked = select(of_kind.rows).where(
                event.occurred_at.between(*ends),
                event.setup_id.in_(by_id),
                event.session_id.is_not(None),
            )
            for span in spans(event.occurred_at):
                with stream(self._store, asked.where(span)) as (_, rows):
                    for row in (of_kind.row(*values) for values in rows):
                        if setup := self._with_labels(by_id[row.setup_id], row.labels):
                            yield setup, row

    def _with_labels(self, setup: Setup, own: str | None) -> Setup | None:
        """A setup that also has those of an event's own labels which are asked for, if they fit."""
        if own and (missing := self._keys - setup.labels.keys()):
            labels = {key: value for key, value in json.loads(own).items() if key in missing}
            known = setup.setup_id, json.dumps(labels)
            if known not in self._labelled:
                self._labelled[known] = replace(setup, labels={**setup.labels, **labels})
            setup = self._labelled[known]
        return setup if self._filters.labels.items() <= setup.labels.items() else None


def _count(values: Values, measure: str, value: float) -> None:
    values.add(bucket_of(measure, value), 1, value, value * value)
