"""`report training`: each checkpoint, whether it is known as an event or only from its run."""

from dataclasses import replace

from sqlalchemy import CTE, BigInteger, case, cast, false, func, literal, select, true, union_all

from inference_events.reports.request import Request
from inference_events.reports.runs import is_asked_run, is_of_asked_model
from inference_events.reports.selection import Selection
from inference_events.store import views
from inference_events.store.evidence import RUN, model_of, score_columns
from inference_events.store.filters import Condition
from inference_events.store.portable import CrossJoin
from inference_events.store.steps import (
    Column,
    Statement,
    columns,
    firsts,
    nulls_last,
    step,
    sums,
    whole_span,
)

_EVENT = "run_hash", "behavior_hash", "step", "reward", "model_hash"


def training(request: Request) -> Statement:
    """The filters choose the checkpoints. Any project counts as a user, whatever they say."""
    selection, run = Selection(request.filters), views.runs
    saved, score = views.saved_checkpoints, views.checkpoint_scores
    found = step("of_runs", union_all(_with_events(selection), _without_events(request)))
    row, used, name = found.c, _used(selection), request.score_choice.of(run)
    order = "run_name run_hash behavior_name behavior_hash step model_hash reward checkpoint_id"
    return (
        select(
            *columns(found, f"{RUN} step reward model_hash events first_seen"),
            func.coalesce(used.c.projects, 0).label("projects"),
            row.reward_source,
            *score_columns(found, run, score, name),
            func.coalesce(score.c.is_best, 0).label("is_best"),
            saved.c.has_file,
            (row.step + run.c.total_steps - run.c.steps).label("total_steps"),
            run.c.run_id,
        )
        .outerjoin_from(found, saved, saved.c.id == row.checkpoint_id)
        .outerjoin(run, run.c.run_id == saved.c.run_id)
        .outerjoin(score, (score.c.checkpoint_id == saved.c.id) & (score.c.name == name))
        .outerjoin(used, used.c.original == func.coalesce(saved.c.original, row.model_hash))
        .order_by(*nulls_last(found, order))
    )


def _with_events(selection: Selection) -> Statement:
    """ML-Agents' checkpoints are models, and so events, to which every filter applies."""
    counted, setup = selection.counted, views.setups.c
    saved, run = views.saved_checkpoints.c, views.runs.c
    checkpoint = [
        counted.c.run_hash,
        setup.run_name,
        *columns(counted, "behavior_hash behavior_name"),
        counted.c.training_step.label("step"),
        setup.training_reward.label("reward"),
        counted.c.model_hash,
    ]
    source = func.max(setup.training_reward_source).label("reward_source")
    found = step(
        "of_events",
        select(*checkpoint, *sums(counted, "events"), whole_span(counted)[0], source)
        .select_from(CrossJoin(counted, views.setups))
        .where(counted.c.run_hash.is_not(None), setup.setup_id == counted.c.setup_id)
        .group_by(*checkpoint),
    )
    its = select(func.min(saved.id)).where(_is_checkpoint_of(found.c.model_hash, found.c.step))
    its = its.where(run.run_id == saved.run_id, run.run_hash == found.c.run_hash)
    row = step("placed_events", select(found, its.scalar_subquery().label("checkpoint_id"))).c
    # A renamed copy of a checkpoint is an event of its own.
    alone = (case((row.checkpoint_id.is_(None), row[name])) for name in _EVENT)
    same = [row.checkpoint_id, *alone]
    events = func.sum(row.events).over(partition_by=same).label("events")
    merged = select(*(events if item is row.events else item for item in row))
    return firsts("merged_events", merged, same, [row.step.nulls_last(), row.behavior_hash])


def _without_events(request: Request) -> Statement:
    """A save is no model, and a checkpoint may have been deleted before any `ingest` saw it."""
    filters, run, saved, setup = (
        request.filters,
        views.runs,
        views.saved_checkpoints,
        views.setups.c,
    )
    events = select(setup.run_hash, setup.model_hash, setup.training_step.label("step"))
    events = events.where(setup.run_hash.is_not(None), filters.is_model(setup.model_hash))
    event = step("checkpoint_events", events).c
    with_event = select(saved.c.id).where(
        _is_checkpoint_of(event.model_hash, event.step),
        run.c.run_id == saved.c.run_id,
        run.c.run_hash == event.run_hash,
    )
    is_shown = saved.c.model_hash.is_(None) | saved.c.id.in_(
        select(views.checkpoint_models.c.checkpoint_id)
    )
    needs_event = replace(filters, model=None).needs_event
    return select(
        *columns(run, RUN),
        *columns(saved, "step reward"),
        model_of(saved),
        cast(literal(0), BigInteger),
        run.c.started_at,
        saved.c.reward_source,
        saved.c.id,
    ).where(
        run.c.run_id == saved.c.run_id,
        saved.c.id.not_in(with_event.correlate(None)),
        is_shown,
        is_asked_run(filters),
        is_of_asked_model(request),
        false() if needs_event else true(),
    )


def _is_checkpoint_of(model_hash: Column, step: Column) -> Condition:
    """A renamed final model has no step, though the checkpoint that it copies has."""
    saved = views.saved_checkpoints.c
    return (saved.model_hash == model_hash) & (
        func.coalesce(saved.step, step, -1) == func.coalesce(step, saved.step, -1)
    )


def _used(selection: Selection) -> CTE:
    """By the original, which is also in use where an export or a rounded copy of it is."""
    located, setups, kin = selection.located, selection.setups, views.kinships.c
    uses = step(
        "uses",
        select(setups.c.model_hash, located.c.project_hash)
        .join_from(located, setups, setups.c.setup_id == located.c.setup_id)
        .where(
            located.c.ended_at.is_(None), (setups.c.is_use != 0) | (located.c.is_referenced != 0)
        ),
    )
    both = union_all(
        select(uses.c.model_hash.label("original"), uses.c.project_hash),
        select(kin.original, uses.c.project_hash).where(kin.model_hash == uses.c.model_hash),
    ).subquery("with_originals")
    projects = func.count(both.c.project_hash.distinct()).label("projects")
    return step("used", select(both.c.original, projects).group_by(both.c.original))
