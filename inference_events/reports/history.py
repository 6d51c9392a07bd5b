"""Which model each behavior had, and what changed from one span to the next."""

from dataclasses import replace

from inference_events.reports.request import Request
from inference_events.reports.spans import IN_ORDER, OVERLAPS, spans
from inference_events.reports.sql import LOCATED, later, statement
from inference_events.store.filters import Filters


def history(request: Request) -> str:
    # The other models end this one's spans, so the filter on the model comes last.
    is_model, _ = Filters(model=request.filters.model).where_profile()
    filters = replace(request.filters, model=None)
    return statement(
        f"""
        SELECT behavior_hash, behavior_name, model_hash, change, swap_back, side_by_side,
            in_place, first_seen, last_seen, events, uses
        FROM compared WHERE {is_model}
        ORDER BY behavior_name NULLS LAST, behavior_hash, first_seen, last_seen, version""",
        **spans(filters),
        **_described(filters),
        compared=f"""
        SELECT *,
            CASE
                WHEN lag(model_hash) OVER in_order IS NULL THEN 'first'
                WHEN lag(agent_spec) OVER in_order <> agent_spec
                    OR lag(graph_spec) OVER in_order <> graph_spec THEN 'new specs'
                WHEN lag(model_hash) OVER in_order = model_hash THEN 'same model'
                WHEN lag(architecture_hash) OVER in_order = architecture_hash THEN 'new weights'
                WHEN lag(architecture_hash) OVER in_order <> architecture_hash THEN 'new network'
                ELSE 'unknown'
            END AS change,
            CASE WHEN first_seen > min(first_seen) OVER (PARTITION BY version) THEN 1 ELSE 0 END
                AS swap_back,
            CASE WHEN {OVERLAPS}
                OR in_place = 1 AND lead(version) OVER in_order IS NOT NULL
                OR sum(in_place) OVER in_order > in_place THEN 1 ELSE 0
            END AS side_by_side
        FROM described WINDOW in_order AS ({IN_ORDER})""",
    )


def _described(filters: Filters) -> dict[str, str]:
    """A project's event has one time, but its span lasts for as long as `ingest` finds it."""
    return {
        "sightings": f"""
        SELECT profile_id, occurred_at, l.last_seen AS sighted_at,
            CASE WHEN ended_at IS NULL THEN 1 ELSE 0 END AS in_place
        FROM {LOCATED}""",
        "sighted": f"""
        SELECT version, s.first_seen, max(in_place) AS in_place,
            max(CASE WHEN {filters.where_time("sighted_at")[0]} THEN sighted_at END) AS sighted_at
        FROM sightings JOIN matching USING (profile_id) JOIN spans s USING (version)
        WHERE occurred_at BETWEEN s.first_seen AND s.last_seen
        GROUP BY version, s.first_seen""",
        "described": f"""
        SELECT version, behavior_hash, behavior_name, model_hash, architecture_hash, agent_spec,
            graph_spec, s.events, s.events * is_use AS uses, coalesce(in_place, 0) AS in_place,
            s.first_seen, {later("s.last_seen", "sighted_at")} AS last_seen
        FROM spans s LEFT JOIN sighted USING (version, first_seen) JOIN versions USING (version)""",
    }
