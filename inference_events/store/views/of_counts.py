"""Counts by day, and what of them is archived."""

from typing import Any

from sqlalchemy import Select, func, select

from inference_events.records.origins import USE
from inference_events.store.sql import time_at
from inference_events.store.streams import tables
from inference_events.store.views.of_setups import setups
from inference_events.store.views.parts import key_of, named, of, total, view

_usage = tables.daily_usage
_IS_USE = _usage.c.kind == USE
_BY_SETUP = select(
    *of(_usage, "day setup_id event_count"),
    time_at(_usage.c.day, _usage.c.first_clock).label("first_seen"),
    time_at(_usage.c.day, tables.last_clock()).label("last_seen"),
)

view("daily_usage_by_setup", _BY_SETUP.where(_IS_USE))
view("store_all_daily_usage", _BY_SETUP)
view("store_delayed_events", select(tables.delayed))
view(
    "days",
    select(
        _usage.c.day,
        time_at(_usage.c.day, func.min(_usage.c.first_clock)).label("first_seen"),
        time_at(_usage.c.day, func.max(tables.last_clock())).label("last_seen"),
    )
    .where(_IS_USE)
    .group_by(_usage.c.day),
)
view(
    "archived_days",
    select(_usage.c.day, total(func.sum(_usage.c.archived_count)).label("events"))
    .where(_IS_USE, _usage.c.archived_count > 0)
    .group_by(_usage.c.day),
)
view("archive_state", select(*list(tables.archive.c)[:-1]).where(tables.archive.c.kind == USE))


def _daily_usage() -> Select[*tuple[Any, ...]]:
    grain = of(setups, "game_hash release platform behavior_hash model_hash inference_device")
    counted = (
        select(
            _usage.c.day,
            *grain,
            total(func.sum(_usage.c.event_count)).label("events"),
            total(func.sum(_usage.c.event_count * setups.c.is_use)).label("uses"),
        )
        .join_from(_usage, setups, setups.c.setup_id == _usage.c.setup_id)
        .group_by(_usage.c.day, *grain)
        .subquery("counted")
    )
    return select(
        counted.c.day,
        *named(counted.c.game_hash, "game"),
        *of(counted, "release platform"),
        *named(counted.c.behavior_hash, "behavior"),
        *of(counted, "model_hash inference_device events uses"),
        key_of(counted.c.release),
    )


view("daily_usage", _daily_usage())
