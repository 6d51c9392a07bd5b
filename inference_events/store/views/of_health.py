"""What summaries add up to."""

from typing import Any

from sqlalchemy import Double, Select, cast, func, select, true

from inference_events.store.sql import as_text, lists_of
from inference_events.store.streams import tables
from inference_events.store.streams.figures import TIMES
from inference_events.store.streams.kinds import SUMMARIES
from inference_events.store.views.of_setups import all_setups, with_setups
from inference_events.store.views.parts import of, total, view

_SETUP = """game_hash game_name release release_key platform behavior_hash behavior_name model_hash
    inference_device"""


def _outcomes() -> Select[*tuple[Any, ...]]:
    """Its times have names of their own, since `archive/reach.py` goes by a column's name."""
    rows = SUMMARIES.rows
    lists, numbers = lists_of(rows.c.outcomes)
    values = (
        select(
            rows.c.session_id,
            *of(all_setups, _SETUP),
            as_text(lists.c["key"]).label("outcome"),
            cast(numbers.c.value, Double).label("value"),
            rows.c.occurred_at,
        )
        .select_from(with_setups(rows).join(lists, true()).join(numbers, true()))
        .subquery("each_value")
    )
    *same, value, time = values.c
    return select(
        *same,
        func.avg(value, type_=Double).label("value"),
        total(func.count()).label("value_count"),
        func.min(time).label("first_at"),
        func.max(time).label("last_at"),
    ).group_by(*same)


view("outcomes", _outcomes())

_counted = tables.daily_measures
view(
    "latencies",
    select(
        *of(_counted, "day setup_id"),
        *of(all_setups, f"{_SETUP} labels_json"),
        _counted.c.bucket.label("latency_ms"),
        total(_counted.c.weight).label("decisions"),
    )
    .select_from(with_setups(_counted))
    .where(_counted.c.measure == TIMES),
)
