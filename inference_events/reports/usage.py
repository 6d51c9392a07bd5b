"""Events over time. Each event is in exactly one row, so the rows add up to the total."""

from inference_events.reports.request import DIMENSIONS, Period, Request
from inference_events.reports.sql import later, statement
from inference_events.store.filters import Filters

_PERIODS = {
    Period.DAY: {"day": "day"},
    Period.MONTH: {"month": "substr(CAST(day AS text), 1, 7)"},
    Period.TOTAL: {},
}
_IN_DAY = "occurred_at BETWEEN d.first_seen AND d.last_seen"

_ONE_LABEL = {
    "labelled": "SELECT profile_id, value AS label FROM profile_labels WHERE key = :label_key"
}
# The databases share no function that joins texts, so this adds one label at a time.
_ALL_LABELS = {
    "joined": """
        SELECT profile_id, key, key || '=' || value AS label FROM profile_labels l
        WHERE key = (SELECT min(key) FROM profile_labels WHERE profile_id = l.profile_id)
        UNION ALL
        SELECT j.profile_id, l.key, j.label || ', ' || l.key || '=' || l.value
        FROM joined j JOIN profile_labels l ON l.profile_id = j.profile_id AND l.key = (
            SELECT min(key) FROM profile_labels WHERE profile_id = j.profile_id AND key > j.key
        )""",
    "labelled": "SELECT profile_id, max(label) AS label FROM joined GROUP BY profile_id",
}


def usage(request: Request) -> str:
    filters, period = request.filters, _PERIODS[request.per]
    dimension = DIMENSIONS[request.by] if request.by else {}
    steps: dict[str, str] = {}
    source = "profiles"
    if request.by == "label":
        steps |= _ALL_LABELS if request.label_key is None else _ONE_LABEL
        source = "profiles LEFT JOIN labelled USING (profile_id)"
    steps["matching"] = f"""
        SELECT {_listed(dimension)}profile_id, is_use, event_count
        FROM {source} WHERE {filters.where_profile()[0]}"""

    if not period and not filters.has_times:
        steps["counts"] = (
            "SELECT *, event_count AS events, event_count * is_use AS uses FROM matching"
        )
    else:
        steps["asked_days"] = _asked_days(filters)
        steps |= _split_days(list(dimension)) if dimension else _whole_days(filters)
    columns = period | {name: name for name in dimension}
    order = [*period, "events DESC", *(f"{name} NULLS LAST" for name in dimension)]
    return statement(
        f"""
        SELECT {_listed(columns)}coalesce(sum(events), 0) AS events, coalesce(sum(uses), 0) AS uses
        FROM counts WHERE events > 0
        {f"GROUP BY {', '.join(columns)} " if columns else ""}ORDER BY {", ".join(order)}""",
        **steps,
    )


def _asked_days(filters: Filters) -> str:
    """The time filters trim the days, since SQLite would search its index by one bound only."""
    first, last = "first_seen", "last_seen"
    if filters.since:
        first = later(first, ":since")
    if filters.until:
        latest = "SELECT max(occurred_at) FROM occurrences WHERE occurred_at < :until"
        last = f"CASE WHEN last_seen < :until THEN last_seen ELSE ({latest}) END"
    return f"""
        SELECT day, row_number() OVER (ORDER BY day) AS day_number,
            {first} AS first_seen,
            {last} AS last_seen
        FROM days WHERE {filters.where_time("first_seen", "last_seen")[0]}"""


def _whole_days(filters: Filters) -> dict[str, str]:
    """Each day is counted straight from the index, and nothing is sorted."""
    count = f"SELECT count(*) FROM occurrences WHERE {_IN_DAY}"
    is_asked = "+profile_id IN (SELECT profile_id FROM matching)"
    no_uses = "SELECT profile_id FROM matching WHERE is_use = 0"
    return {
        "daily": f"""
        SELECT day, (
            {count}
                AND {is_asked if filters.where_profile()[1] else "1 = 1"}
        ) AS events, (
            {count}
                AND EXISTS ({no_uses})
                AND +profile_id IN ({no_uses})
        ) AS others
        FROM asked_days d""",
        "counts": "SELECT day, events, events - others AS uses FROM daily",
    }


def _split_days(names: list[str]) -> dict[str, str]:
    """Every event is sorted here, which is twice as fast by small numbers as by texts."""
    columns = ", ".join([*names, "is_use"])
    return {
        "numbered": f"SELECT *, dense_rank() OVER (ORDER BY {columns}) AS part FROM matching",
        "daily": f"""
        SELECT day_number, part, count(*) AS events
        FROM asked_days d CROSS JOIN occurrences o CROSS JOIN numbered n
        WHERE {_IN_DAY} AND n.profile_id = o.profile_id
        GROUP BY day_number, part""",
        "counts": f"""
        SELECT day, {", ".join(names)}, events, events * is_use AS uses
        FROM daily JOIN asked_days USING (day_number)
        JOIN (SELECT DISTINCT part, {columns} FROM numbered) parts USING (part)""",
    }


def _listed(columns: dict[str, str]) -> str:
    return "".join(f"{s}, " if s == name else f"{s} AS {name}, " for name, s in columns.items())
