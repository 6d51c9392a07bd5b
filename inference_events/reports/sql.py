"""The SQL that reports share. It is the same text for SQLite and Postgres."""

import re
from collections.abc import Mapping
from inspect import cleandoc
from textwrap import indent

from inference_events.store.filters import Filters

# An event's time is its first sighting. Each later ingest moves only `locations.last_seen`.
# Here and elsewhere, CROSS JOIN tells SQLite to start from the side that is written first.
LOCATED = "locations l CROSS JOIN events e WHERE e.event_id = l.event_id"


def statement(select: str, **steps: str) -> str:
    """`select` after a WITH clause of named steps, laid out for a person to read.

    Conditions that ask nothing are left out.
    """
    # MATERIALIZED keeps SQLite from redoing a step for each of a million events.
    parts = [
        f"{name} AS MATERIALIZED (\n{indent(cleandoc(step), '    ')}\n)"
        for name, step in steps.items()
    ]
    sql = ("WITH RECURSIVE " + ",\n".join(parts) + "\n" if parts else "") + cleandoc(select)
    return re.sub(r"\s+AND 1 = 1|1 = 1\s+AND |\s+WHERE 1 = 1(?!\s+AND)", "", sql)


def inline(sql: str, parameters: Mapping[str, object]) -> str:
    """A report's SQL with quoted values in place of its parameters."""

    def quote(match: re.Match[str]) -> str:
        return "'" + str(parameters[match[1]]).replace("'", "''") + "'"

    return re.sub(r"(?<=[ (]):([a-z]\w*)", quote, sql)


def later(one: str, other: str) -> str:
    """The later of two times, of which `other` may be null."""
    return f"CASE WHEN {other} > {one} THEN {other} ELSE {one} END"


def counted(filters: Filters) -> dict[str, str]:
    """Steps that end in `counted`: each matching profile with its `events`, `uses` and times.

    Profiles carry their own totals, so it reads events only for those that a time filter cuts.
    """
    is_asked, _ = filters.where_profile()
    steps = {"matching": f"SELECT * FROM profiles WHERE {is_asked}"}
    source, totals = "matching p", "p"
    if filters.has_times:
        source, totals = "matching p JOIN in_time t ON t.profile_id = p.profile_id", "t"
        is_whole, _ = filters.where_within()
        steps["in_time"] = f"""
            SELECT profile_id, event_count, first_seen, last_seen FROM matching WHERE {is_whole}
            UNION ALL
            SELECT profile_id, count(*), min(occurred_at), max(occurred_at)
            FROM occurrences WHERE {filters.where_time()[0]}
                AND +profile_id IN (SELECT profile_id FROM matching WHERE NOT ({is_whole}))
            GROUP BY profile_id"""
    steps["sighted"] = f"""
        SELECT e.profile_id, max(l.last_seen) AS last_seen
        FROM {LOCATED} AND {filters.where_time("l.last_seen")[0]}
        GROUP BY e.profile_id"""
    steps["counted"] = f"""
        SELECT p.profile_id, origin, is_use, behavior_hash, behavior_name, model_hash, framework,
            weight_size_bytes, run_hash, run_name, training_step, training_reward,
            {totals}.event_count AS events, {totals}.event_count * is_use AS uses,
            {totals}.first_seen,
            {later(f"{totals}.last_seen", "s.last_seen")} AS last_seen
        FROM {source}
        LEFT JOIN sighted s ON s.profile_id = p.profile_id"""
    return steps
