"""The setups of players' games. A behavior is *measured* if it has a summary or a failure."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from sqlalchemy import Text, cast, select, true

from inference_events.event_store import EventStore
from inference_events.records.origins import FIELD_ORIGINS, USE
from inference_events.reports.adoption import is_played
from inference_events.reports.answers import rows
from inference_events.reports.display import Row
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.filters import Filters, setups_with_games
from inference_events.store.portable import to_sql
from inference_events.store.steps import Statement, step
from inference_events.store.streams.tables import daily_usage

_K = TypeVar("_K", bound=Hashable)

# The columns that each row of a report starts with.
NAMES = "game_hash", "game_name", "behavior_hash", "behavior_name"
_COLUMNS = """kind behavior_hash behavior_name release release_key platform inference_device
    model_hash file_sha256 spec_id labels_vary first_seen last_seen labels_json"""


@dataclass(frozen=True, eq=False)
class Setup:
    setup_id: int
    kind: str
    game_hash: str | None
    game_name: str | None
    behavior_hash: str
    behavior_name: str | None
    release: str | None
    release_key: str | None
    platform: str | None
    inference_device: str | None
    model_hash: str | None
    file_sha256: str | None
    spec_id: int | None
    labels_vary: int
    first_seen: str
    last_seen: str
    labels: Mapping[str, str]
    # Its summaries or failures on each day. That of a use has none.
    days: Mapping[str, int]

    @property
    def behavior(self) -> tuple[str | None, str]:
        return self.game_hash, self.behavior_hash

    @property
    def names(self) -> dict[str, str | None]:
        return {name: getattr(self, name) for name in NAMES}


@contextmanager
def read_counts(store: EventStore, statement: Statement) -> Iterator[Iterable[Sequence[Any]]]:
    """Counts are never archived, and there are too many for `stream` to convert each value."""
    with (
        store.database.reader(is_scan=True, is_archiving=False) as reader,
        reader.select(*to_sql(statement)) as (_, values),
    ):
        yield values


def asked_setups(filters: Filters, *, measured_only: bool = True) -> Statement:
    """It leaves the labels to `tallies`."""
    every = views.all_setups
    measured = select(every.c.behavior_hash).where(every.c.kind != USE)
    is_measured = every.c.behavior_hash.in_(select(step("measured", measured.distinct())))
    setups = setups_with_games(*_COLUMNS.split(), among=every).where(
        is_measured if measured_only else true(),
        every.c.origin.in_(FIELD_ORIGINS),
        filters.is_content(every.c),
        is_played(every, filters),
    )
    return setups.where(filters.is_game(setups.selected_columns.game_hash))


def setups_of(store: EventStore, request: Request, *, measured_only: bool = True) -> list[Setup]:
    """In order of their first event, and with the names that the settings file gives."""
    if not (asked := list(rows(store, asked_setups(request.filters, measured_only=measured_only)))):
        return []
    if request.goals:  # Under another key no budget would find its behavior, and all would pass.
        store.require_hash_key()
    usage, found = daily_usage.c, []
    days: dict[int, dict[str, int]] = defaultdict(dict)
    if measured := [row["setup_id"] for row in asked if row["kind"] != USE]:
        counts = select(usage.setup_id, cast(usage.day, Text), usage.event_count)
        counts = counts.where(usage.kind != USE, usage.setup_id.in_(measured))
        with read_counts(store, counts) as counted:
            for setup_id, day, count in counted:
                days[setup_id][day] = count
    for row in map(dict, asked):
        setup = Setup(labels=json.loads(row.pop("labels_json")), days=days[row["setup_id"]], **row)
        if not setup.behavior_name and (goals := request.goals_of(*setup.behavior)):
            setup = replace(setup, behavior_name=goals.name)
        found.append(setup)
    return oldest_first(found)


def oldest_first(setups: Iterable[Setup]) -> list[Setup]:
    return sorted(setups, key=lambda setup: (setup.first_seen, setup.setup_id))


def by_name(rows: Iterable[Row], *then: str) -> list[Row]:
    """In order of game, behavior and these columns, each with nulls last."""
    order = "game_name", "game_hash", "behavior_name", "behavior_hash", *then
    return sorted(rows, key=lambda row: [(row[name] is None, row[name] or "") for name in order])


def grouped(setups: Iterable[Setup], key: Callable[[Setup], _K]) -> dict[_K, list[Setup]]:
    groups = defaultdict(list)
    for setup in setups:
        groups[key(setup)].append(setup)
    return groups
