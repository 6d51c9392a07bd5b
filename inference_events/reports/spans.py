"""The spans of time in which a behavior had one model and one set of specs.

A *version* is a behavior with one model and one set of specs. A *slice* is some of a version's
events that are close in time. A *span* is a run of slices, and ends where another version's slice
falls into the gap before the next. Ordering a million events would take seconds, so only versions
that overlap another are sliced at all, and the busier they are, the wider their slices.

Flags are tested with `<> 0`. Postgres expects `= 1` to keep one row in 200, and joins in loops.
"""

from inference_events.store.filters import Filters

# A version that comes back more often runs beside the others, and is shown as one span.
MAX_SPANS = 5
IN_ORDER = "PARTITION BY behavior_hash ORDER BY first_seen, last_seen, version"
OVERLAPS = """lead(first_seen) OVER in_order <= last_seen OR max(last_seen) OVER (
                in_order ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) >= first_seen"""

_SAMPLED_EVENTS = 10_000
_MAX_SLICES = 10_000
# The seconds in a slice, by how many characters of their time its events share.
_SLICE_SECONDS = {19: 1, 16: 60, 13: 3600, 10: 86_400, 9: 864_000}
_MONTH_WIDTH, _FULL_WIDTH = 7, 32
# Where each field of a time starts, its length, and about how many seconds it stands for.
_TIME_FIELDS = [(1, 4, 32_140_800), (6, 2, 2_678_400), (9, 2, 86_400), (12, 2, 3600), (15, 2, 60)]


def spans(filters: Filters) -> dict[str, str]:
    """Steps that end in `spans`. `matching` gives each profile its `version` in `versions`."""
    return _versions(filters) | _restless(filters) | _slices(filters) | _joined_slices()


def _versions(filters: Filters) -> dict[str, str]:
    # Files and checkpoints are no uses, and count only if they are asked for by their origin.
    is_asked = filters.where_profile()[0] + ("" if filters.origin else " AND is_use <> 0")
    return {
        "asked": f"""
        SELECT profile_id, behavior_hash, behavior_name, model_hash, architecture_hash,
            is_use, event_count, first_seen, last_seen,
            CASE WHEN spec_origin = 'agent' THEN spec_id END AS given_spec,
            CASE WHEN spec_origin = 'model' THEN spec_id END AS graph_spec
        FROM profiles WHERE {is_asked} AND {filters.where_time("first_seen", "last_seen")[0]}""",
        # A use without an agent is no change from one with it, unless agents differ.
        "sole_specs": """
        SELECT behavior_hash, model_hash, min(given_spec) AS sole_spec FROM asked
        GROUP BY behavior_hash, model_hash HAVING min(given_spec) = max(given_spec)""",
        # One window at most: after two, SQLite expects so few rows that it makes no index.
        "matching": """
        SELECT *, coalesce(given_spec, sole_spec) AS agent_spec, dense_rank() OVER (
            ORDER BY behavior_hash, model_hash, coalesce(given_spec, sole_spec) NULLS FIRST
        ) AS version
        FROM asked LEFT JOIN sole_specs USING (behavior_hash, model_hash)""",
        "versions": """
        SELECT version, behavior_hash, behavior_name, model_hash, agent_spec, is_use,
            max(graph_spec) AS graph_spec, max(architecture_hash) AS architecture_hash,
            sum(event_count) AS events, min(first_seen) AS first_seen, max(last_seen) AS last_seen
        FROM matching GROUP BY 1, 2, 3, 4, 5, 6""",
        "measured": f"""
        SELECT version, events, CASE WHEN {filters.where_within()[0]} THEN 0 ELSE 1 END AS is_cut,
            CASE WHEN {OVERLAPS} THEN 1 ELSE 0 END AS is_overlapped,
            60{_seconds("+", "last_seen")}{_seconds("-", "first_seen")} AS seconds
        FROM versions WINDOW in_order AS ({IN_ORDER})""",
    }


def _restless(filters: Filters) -> dict[str, str]:
    """A version that keeps coming back among some events does so among all, and needs no slices."""
    return {
        "sample": f"""
        SELECT profile_id, occurred_at FROM occurrences
        WHERE EXISTS (SELECT 1 FROM measured WHERE is_overlapped <> 0)
        ORDER BY event_id LIMIT {_SAMPLED_EVENTS}""",
        "turns": f"""
        SELECT version,
            lag(version) OVER (PARTITION BY behavior_hash ORDER BY occurred_at, version) AS previous
        FROM sample s CROSS JOIN matching m
        WHERE m.profile_id = s.profile_id AND {filters.where_time()[0]}""",
        "restless": f"""
        SELECT version FROM turns WHERE previous IS NULL OR previous <> version
        GROUP BY version HAVING count(*) > {MAX_SPANS}""",
    }


def _slices(filters: Filters) -> dict[str, str]:
    by_length = "".join(
        f"\n            WHEN seconds / {seconds} <= allowed THEN {width}"
        for width, seconds in _SLICE_SECONDS.items()
    )
    # In a join, SQLite would take `planned` for a few rows and scan it again and again.
    by_version = "".join(
        f"\n            WHEN version IN (SELECT version FROM planned WHERE width = {n}) THEN {n}"
        for n in (_FULL_WIDTH, *_SLICE_SECONDS, _MONTH_WIDTH)
    )
    is_read = "version IN (SELECT version FROM planned UNION SELECT version FROM cut)"
    return {
        "cut": "SELECT version FROM measured WHERE is_cut <> 0",
        "sliced": f"""
        SELECT *, {_MAX_SLICES} / count(*) OVER () AS allowed
        FROM measured WHERE is_overlapped <> 0 AND version NOT IN (SELECT version FROM restless)""",
        "planned": f"""
        SELECT version, CASE
            WHEN events <= allowed THEN {_FULL_WIDTH}{by_length}
            ELSE {_MONTH_WIDTH} END AS width
        FROM sliced""",
        "widths": f"""
        SELECT profile_id, version, CASE{by_version}
            ELSE 0 END AS width
        FROM matching WHERE {is_read}""",
        "slices": f"""
        SELECT version, count(*) AS events,
            min(occurred_at) AS first_seen, max(occurred_at) AS last_seen
        FROM occurrences o CROSS JOIN widths w
        WHERE EXISTS (SELECT 1 FROM widths) AND {filters.where_time()[0]}
            AND +o.profile_id IN (SELECT profile_id FROM widths) AND w.profile_id = o.profile_id
        GROUP BY version, substr(CAST(occurred_at AS text), 1, width)
        UNION ALL
        SELECT version, events, first_seen, last_seen
        FROM versions WHERE version NOT IN (SELECT version FROM widths)""",
    }


def _joined_slices() -> dict[str, str]:
    return {
        "marked": f"""
        SELECT s.*, CASE
                WHEN lag(s.first_seen) OVER in_order > lag(s.last_seen) OVER own
                    AND lag(s.last_seen) OVER in_order < s.first_seen THEN 1 ELSE 0
            END AS is_return
        FROM slices s JOIN (SELECT version, behavior_hash FROM versions) v USING (version)
        WINDOW in_order AS ({IN_ORDER}),
            own AS (PARTITION BY version ORDER BY first_seen)""",
        "numbered": f"""
        SELECT *, CASE WHEN sum(is_return) OVER (PARTITION BY version) < {MAX_SPANS}
            THEN sum(is_return) OVER (PARTITION BY version ORDER BY first_seen) END AS span
        FROM marked""",
        "spans": """
        SELECT version, sum(events) AS events,
            min(first_seen) AS first_seen, max(last_seen) AS last_seen
        FROM numbered GROUP BY version, span""",
    }


def _seconds(sign: str, time: str) -> str:
    """Terms that add up to about `time` in seconds. The databases share no date arithmetic."""
    field = "\n                {} CAST(substr(CAST({} AS text), {}, {}) AS bigint) * {}"
    return "".join(field.format(sign, time, *place) for place in _TIME_FIELDS)
