"""What a model is: its file's facts, and its observations and actions."""

from collections.abc import Collection

from sqlalchemy import BigInteger, cast, literal, null, select, union_all

from inference_events.reports.request import Request
from inference_events.reports.sql import Statement, columns, firsts, flag
from inference_events.store import views

_FACTS = """model_hash architecture_hash file_sha256 file_size_bytes model_source model_producer
    model_producer_version opset framework weight_size_bytes weight_count memory_size spec_id
    spec_origin branch_sizes total_branch_size"""


def facts(request: Request) -> Statement:
    """One row for each model. An agent's specs come before the graph's, since they have names."""
    setup = views.setups.c
    best = (
        flag(setup.file_sha256.is_(None)),
        setup.spec_origin.nulls_last(),
        setup.last_seen.desc(),
        setup.setup_id,
    )
    rows = select(*columns(views.setups, _FACTS)).where(request.filters.is_model(setup.model_hash))
    return firsts("ranked", rows, [setup.model_hash], best)


def specs(spec_ids: Collection[int]) -> Statement:
    """The observations of each, and then its actions."""
    seen, done = views.spec_observations.c, views.spec_actions.c
    items = union_all(
        select(
            seen.spec_id,
            literal("observation").label("part"),
            seen.position,
            seen.name,
            seen.sensor_type.label("kind"),
            seen.shape,
            cast(null(), BigInteger).label("size"),
        ).where(seen.spec_id.in_(spec_ids)),
        select(
            done.spec_id, literal("action"), done.position, done.name, done.kind, null(), done.size
        ).where(done.spec_id.in_(spec_ids)),
    ).subquery("items")
    return select(items).order_by(items.c.spec_id, items.c.part.desc(), items.c.position)
