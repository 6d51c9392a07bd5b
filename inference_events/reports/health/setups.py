"""The setups that players' games have sent, of the behaviors that have a summary or a failure."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import TypeVar

from sqlalchemy import select, true

from inference_events.event_store import EventStore
from inference_events.records.origins import FIELD_ORIGINS, USE
from inference_events.reports.adoption import in_editor
from inference_events.reports.answers import rows
from inference_events.reports.request import Request
from inference_events.reports.sql import Statement, step
from inference_events.store import views
from inference_events.store.filters import Filters, setups_with_games
from inference_events.store.streams.tables import daily_usage

_K = TypeVar("_K", bound=Hashable)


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
        """The columns that each row of a report starts with."""
        names = "game_hash", "game_name", "behavior_hash", "behavior_name"
        return {name: getattr(self, name) for name in names}


def asked_setups(filters: Filters) -> Statement:
    """It leaves the labels to `tallies`. An editor's sessions count only if they are asked for."""
    every = views.all_setups
    names = [field.name for field in fields(Setup)][4:-2]
    measured = select(every.c.behavior_hash).where(every.c.kind != USE)
    setups = setups_with_games("kind", *names, "labels_json", among=every).where(
        every.c.behavior_hash.in_(select(step("measured", measured.distinct()))),
        every.c.origin.in_(FIELD_ORIGINS),
        filters.is_content(every.c),
        true() if filters.platform else in_editor(every) == 0,
    )
    return setups.where(filters.is_game(setups.selected_columns.game_hash))


def setups_of(store: EventStore, request: Request) -> list[Setup]:
    """In order of their first event, and with the names that the settings file gives."""
    if not (asked := list(rows(store, asked_setups(request.filters)))):
        return []
    if request.goals:  # Under another key no budget would find its behavior, and all would pass.
        store.require_hash_key()
    usage, found = daily_usage.c, []
    days: dict[int, dict[str, int]] = defaultdict(dict)
    counted = select(usage.setup_id, usage.day, usage.event_count).where(usage.kind != USE)
    for count in rows(store, counted):
        days[count["setup_id"]][count["day"]] = count["event_count"]
    for row in map(dict, asked):
        setup = Setup(labels=json.loads(row.pop("labels_json")), days=days[row["setup_id"]], **row)
        if not setup.behavior_name and (goals := request.goals_of(*setup.behavior)):
            setup = replace(setup, behavior_name=goals.name)
        found.append(setup)
    return sorted(found, key=lambda setup: (setup.first_seen, setup.setup_id))


def grouped(setups: Iterable[Setup], key: Callable[[Setup], _K]) -> dict[_K, list[Setup]]:
    groups = defaultdict(list)
    for setup in setups:
        groups[key(setup)].append(setup)
    return groups
