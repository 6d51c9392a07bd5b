"""The models, behaviors and checkpoints that the store knows."""

from sqlalchemy import CTE, case, func, select

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.sql import (
    Column,
    Statement,
    columns,
    greatest,
    nulls_last,
    position,
    step,
    sums,
    whole_span,
)
from inference_events.reports.status import with_status
from inference_events.reports.stems import without_stems
from inference_events.store import views
from inference_events.store.portable import CrossJoin


def models(request: Request) -> Statement:
    """The behavior that is named is the one that used the model most, players' word coming last."""
    selection = Selection(request.filters)
    counted = without_stems(selection)
    proven_uses = func.sum(case((counted.c.origin != "live", counted.c.uses)))
    most_used = (
        proven_uses.desc().nulls_last(),
        case((proven_uses.is_(None), func.sum(counted.c.uses)), else_=0).desc(),
        counted.c.behavior_key.nulls_last(),
    )
    pairs = step(
        "pairs",
        select(
            counted.c.model_hash,
            *greatest(counted, "behavior_hash behavior_name weight_size_bytes framework"),
            *sums(counted, "events uses"),
            *whole_span(counted),
            position(counted.c.model_hash, most_used),
        ).group_by(counted.c.model_hash, counted.c.behavior_key),
    )
    rows = select(
        pairs.c.model_hash,
        *_of_the_first(pairs, "behavior_hash behavior_name"),
        func.count(pairs.c.behavior_hash).label("behaviors"),
        *sums(pairs, "events uses"),
        *greatest(pairs, "weight_size_bytes framework"),
        *whole_span(pairs),
    ).group_by(pairs.c.model_hash)
    found = step("of_models", rows)
    order = found.c.uses.desc(), found.c.last_seen.desc(), found.c.model_hash
    return with_status(selection, found).order_by(*order)


def model_behaviors(request: Request) -> Statement:
    """Each model with each of its behaviors."""
    counted = without_stems(Selection(request.filters))
    pair = "model_hash behavior_name behavior_hash game_name game_hash"
    rows = select(*columns(counted, pair)).distinct().where(counted.c.behavior_key.is_not(None))
    return rows.order_by(*nulls_last(counted, pair))


def behaviors(request: Request) -> Statement:
    """The current model is that of the most trusted kind of event, and of those the latest.

    Players run old releases for a long time, and anyone can claim to be one.
    """
    selection = Selection(request.filters)
    counted = without_stems(selection)
    setup, located = counted.c, selection.located.c
    in_place = select(located.setup_id).where(located.ended_at.is_(None))
    latest = (
        case(
            (setup.setup_id.in_(in_place) & (setup.is_use != 0), 0),
            (setup.origin.in_([*AGENT_ORIGINS, "record"]), 1),
            (setup.origin == "log", 2),
            (setup.is_use == 0, 3),
            else_=4,
        ),
        setup.last_seen.desc(),
        setup.training_step.desc().nulls_last(),
        setup.first_seen.desc(),
        setup.model_hash,
        setup.origin,
    )
    ranked = step(
        "ranked",
        select(
            *columns(counted, "behavior_key behavior_hash behavior_name game_hash game_name"),
            *columns(counted, "model_hash origin events uses first_seen last_seen"),
            position(setup.behavior_key, latest),
        ).where(setup.behavior_key.is_not(None)),
    )
    model_hash, origin, last_seen = _of_the_first(ranked, "model_hash origin last_seen")
    behavior = "behavior_name behavior_hash game_name game_hash"
    rows = select(
        *columns(ranked, "behavior_hash behavior_name"),
        model_hash,
        origin,
        func.count(ranked.c.model_hash.distinct()).label("models"),
        *sums(ranked, "events uses"),
        func.min(ranked.c.first_seen).label("first_seen"),
        last_seen,
        *columns(ranked, "game_hash game_name"),
    ).group_by(*columns(ranked, behavior))
    found = step("of_behaviors", rows)
    return with_status(selection, found).order_by(found.c.uses.desc(), *nulls_last(found, behavior))


def _of_the_first(ranked: CTE, names: str) -> list[Column]:
    """The values of the row that has the first `position` in a group."""
    is_first = ranked.c.position == 1
    return [func.max(case((is_first, item))).label(item.name) for item in columns(ranked, names)]


def modelless_behaviors(request: Request) -> Statement:
    """Those whose agents all lack a model. They have findings, and no event."""
    filters, findings, setup = request.filters, views.findings, views.setups.c
    behavior = "behavior_name behavior_hash game_name game_hash"
    pair = findings.c.behavior_hash.concat(findings.c.game_hash)
    used = select(setup.behavior_hash.concat(setup.game_hash)).distinct()
    is_proven_use = (setup.is_use != 0) & (setup.origin != "live")
    return (
        select(*columns(findings, behavior))
        .distinct()
        .where(
            findings.c.code.in_(["model-missing", "model-unreadable"]),
            filters.is_game(findings.c.game_hash),
            filters.is_behavior(findings.c.behavior_hash),
            pair.not_in(used.where(is_proven_use, setup.game_hash.is_not(None))),
        )
        .order_by(*nulls_last(findings, behavior))
    )


def training(request: Request) -> Statement:
    """The filters choose the checkpoints. Any project counts as a user, whatever they say."""
    selection = Selection(request.filters)
    counted, located, setups = selection.counted, selection.located, selection.setups
    rewarded = views.setups.c
    checkpoint = [
        counted.c.run_hash,
        rewarded.run_name,
        *columns(counted, "behavior_hash behavior_name"),
        counted.c.training_step.label("step"),
        rewarded.training_reward.label("reward"),
        counted.c.model_hash,
    ]
    source = func.max(rewarded.training_reward_source).label("reward_source")
    checkpoints = step(
        "of_runs",
        select(*checkpoint, *sums(counted, "events"), whole_span(counted)[0], source)
        .select_from(CrossJoin(counted, views.setups))
        .where(counted.c.run_hash.is_not(None), rewarded.setup_id == counted.c.setup_id)
        .group_by(*checkpoint),
    )
    used = step(
        "used",
        select(setups.c.model_hash, func.count(located.c.project_hash.distinct()).label("projects"))
        .join_from(located, setups, setups.c.setup_id == located.c.setup_id)
        .where(
            located.c.ended_at.is_(None), (setups.c.is_use != 0) | (located.c.is_referenced != 0)
        )
        .group_by(setups.c.model_hash),
    )
    *before, last = checkpoints.c
    order = "run_name run_hash behavior_name behavior_hash step model_hash reward"
    return (
        select(*before, func.coalesce(used.c.projects, 0).label("projects"), last)
        .outerjoin_from(checkpoints, used, used.c.model_hash == checkpoints.c.model_hash)
        .order_by(*nulls_last(checkpoints, order))
    )
