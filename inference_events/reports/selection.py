"""The events that meet the filters, counted without reading them wherever that is exact.

The store counts each setup in all and by day. Events are read only on a day that a time filter
cuts, and where a label that is asked for lies with each event.
"""

from dataclasses import replace
from functools import cached_property

from sqlalchemy import CTE, FromClause, Text, func, not_, select, true, union_all

from inference_events.store import views
from inference_events.store.database import span_of
from inference_events.store.filters import (
    Condition,
    Filters,
    setups_leaving_open,
    setups_sharing,
    setups_with_games,
)
from inference_events.store.portable import all_of
from inference_events.store.sql import later
from inference_events.store.steps import Column, Statement, columns, flag, step, sums, whole_span

_SETUP = """origin is_use release platform behavior_hash behavior_name inference_device runtime
    runtime_version model_hash architecture_hash model_producer model_producer_version framework
    weight_size_bytes spec_id spec_origin run_hash training_step labels_json labels_vary
    event_count first_seen last_seen release_key"""
_BRIEF = """origin is_use release behavior_hash behavior_name model_hash framework weight_size_bytes
    run_hash run_name training_step event_count first_seen last_seen"""
_BRIEF_LOCATION = "event_id setup_id last_seen ended_at project_hash is_referenced"
_IDENTITY = """origin is_use release platform behavior_hash inference_device model_hash
    file_size_bytes"""
_COUNTS = "setup_id event_count first_seen last_seen"


def keyed_setups(names: str) -> Statement:
    """`behavior_key` tells one game's behavior from another's of the same name."""
    setups = setups_with_games(*names.split())
    row = setups.selected_columns
    key = row.behavior_hash.concat("/").concat(func.coalesce(row.game_hash, "", type_=Text))
    return setups.add_columns(key.label("behavior_key"))


class Selection:
    """The steps that reports start from. One statement uses one `Selection`.

    `uses_only` leaves out files and checkpoints from the start, which can be most of the setups.
    One that `is_brief` has only the columns for counting models and behaviors, and no paths.
    """

    def __init__(
        self, filters: Filters, *, uses_only: bool = False, is_brief: bool = False
    ) -> None:
        self.filters, self._uses_only, self._is_brief = filters, uses_only, is_brief

    @cached_property
    def setups(self) -> CTE:
        """All setups, whatever the filters say, with the few columns that tell what each is."""
        return step("all_setups", keyed_setups(_IDENTITY))

    @cached_property
    def matching(self) -> CTE:
        """The setups that may have events which meet the filters."""
        filters, setups = self.filters, keyed_setups(_BRIEF if self._is_brief else _SETUP)
        setup = views.setups.c
        may_have_labels = (
            setup.setup_id.in_(setups_sharing(key, value))
            | setup.setup_id.in_(
                setups_leaving_open(key).with_only_columns(views.setups.c.setup_id)
            )
            for key, value in filters.labels.items()
        )
        conditions = (
            filters.in_time(setup.first_seen, setup.last_seen),
            replace(filters, model=None).is_content(setup),
            *may_have_labels,
            # On their own, so that the others can turn a setup down before the view's joins.
            filters.is_model(setup.model_hash),
            filters.is_game(setups.selected_columns.game_hash),
        )
        # Either database would expect a few filters to leave one row, and join the rest in loops.
        asked = setups.where(
            setup.is_use != 0 if self._uses_only else true(),
            *(flag(condition) != 0 for condition in conditions if condition is not true()),
        )
        return step("matching", asked)

    def daily(self) -> FromClause:
        """Counts by `day` and `setup_id`."""
        return self._days_of(true())

    @cached_property
    def totals(self) -> FromClause:
        """Counts by `setup_id`, for each setup that has any."""
        filters, matching = self.filters, self.matching
        if not filters.has_times and not filters.labels:
            return matching
        is_whole = all_of(
            filters.covers(matching.c.first_seen, matching.c.last_seen),
            self.shares_labels(matching),
        )
        whole = select(*columns(matching, _COUNTS)).where(is_whole)
        days = self._days_of(not_(is_whole))
        rest = select(days.c.setup_id, *sums(days, "event_count"), *whole_span(days))
        return step("totals", union_all(whole, rest.group_by(days.c.setup_id)))

    @property
    def with_totals(self) -> FromClause:
        """What to select from, for columns of both `matching` and `totals`."""
        matching, totals = self.matching, self.totals
        if totals is matching:
            return matching
        return matching.join(totals, totals.c.setup_id == matching.c.setup_id)

    @cached_property
    def located(self) -> CTE:
        """Every location, open or ended, with the setup and the time of its event."""
        view = views.setup_locations
        rows = select(*columns(view, _BRIEF_LOCATION) if self._is_brief else view.c)
        # Each location costs a search for its event, and no use is outside a project.
        is_wanted = view.c.project_hash.is_not(None) if self._uses_only else true()
        return step("located", rows.where(is_wanted))

    @cached_property
    def counted(self) -> CTE:
        """Each setup that has events within the filters, with its `events`, `uses` and times.

        A file's or an agent's event has the time of the first find. Each later `ingest` moves only
        the `last_seen` of its locations.
        """
        stored, located = self.as_stored, self.located
        found = step(
            "last_found",
            select(located.c.setup_id, func.max(located.c.last_seen).label("last_seen"))
            .where(
                self.filters.in_time(located.c.last_seen), self.filters.locates_labelled(located.c)
            )
            .group_by(located.c.setup_id),
        )
        counted = select(
            *(item for item in stored.c if item.name != "last_seen"),
            later(stored.c.last_seen, found.c.last_seen).label("last_seen"),
        ).outerjoin_from(stored, found, found.c.setup_id == stored.c.setup_id)
        return counted.cte("counted")

    @cached_property
    def as_stored(self) -> CTE:
        """Like `counted`, with the times of the events alone, which needs no locations."""
        matching, totals = self.matching, self.totals
        facts = (item for item in matching.c if item.name not in _COUNTS.split())
        counted = select(
            matching.c.setup_id,
            *facts,
            totals.c.event_count.label("events"),
            (totals.c.event_count * matching.c.is_use).label("uses"),
            *columns(totals, "first_seen last_seen"),
        ).select_from(self.with_totals)
        return counted.cte("as_stored")

    def shares_labels(self, row: FromClause) -> Condition:
        """All events of the row's setup have the labels that are asked for."""
        labels = self.filters.labels.items()
        return all_of(*(row.c.setup_id.in_(setups_sharing(*label)) for label in labels))

    def _days_of(self, is_wanted: Condition) -> FromClause:
        counted, read, setups = views.daily_usage_by_setup, self._read, self.matching
        wanted = select(setups.c.setup_id).where(is_wanted)
        parts = [
            select(*columns(counted, f"day {_COUNTS}")).where(
                is_whole_day(self.filters, counted.c.day),
                counted.c.setup_id.in_(wanted.where(self.shares_labels(setups))),
            )
        ]
        if read is not None:
            parts.append(select(read).where(read.c.setup_id.in_(wanted)))
        return union_all(*parts).subquery("daily")

    @cached_property
    def _read(self) -> CTE | None:
        """The counts by day and setup that only the events can give."""
        filters, matching, events = self.filters, self.matching, views.setup_events.c
        decided = select(matching.c.setup_id).where(self.shares_labels(matching))
        cut_days = partial_days(filters, events.occurred_at)
        conditions = [in_range & events.setup_id.in_(decided) for in_range in cut_days]
        if filters.labels:
            spans = select(*columns(matching, "setup_id first_seen last_seen"))
            undecided = step("undecided_setups", spans.where(not_(self.shares_labels(matching))))
            conditions.append(filters.is_among(events, undecided) & filters.has_labels(events))
        if not conditions:
            return None
        group = events.day, events.setup_id
        counts = select(*group, *event_counts()).group_by(*group)
        return step("from_events", union_all(*map(counts.where, conditions)))


def event_counts() -> list[Column]:
    """What the daily counts would say of a group of `setup_events`."""
    time = views.setup_events.c.occurred_at
    ends = func.min(time).label("first_seen"), func.max(time).label("last_seen")
    return [func.count().label("event_count"), *ends]


def is_whole_day(filters: Filters, day: Column) -> Condition:
    """The time filters leave all of this day, so its counts are exact."""
    since, until = filters.times
    conditions = []
    if since:
        conditions.append(day > since[:10] if cuts_a_day(since) else day >= since[:10])
    if until:
        conditions.append(day < until[:10])
    return all_of(*conditions)


def partial_days(filters: Filters, time: Column) -> list[Condition]:
    """A range of `time` for each day that the filters cut, so at most two."""
    since, until = filters.times
    if since and until and since[:10] >= until[:10]:
        return [filters.in_time(time)]
    ranges: list[Condition] = []
    if since and cuts_a_day(since):
        _, last_moment = span_of(since[:10])
        ranges.append(time.between(since, last_moment))
    if until and cuts_a_day(until):
        midnight, _ = span_of(until[:10])
        ranges.append((time >= midnight) & (time < until))
    return ranges


def cuts_a_day(time: str) -> bool:
    midnight, _ = span_of(time[:10])
    return time != midnight
