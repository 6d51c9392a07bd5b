"""Training runs, and their checkpoints."""

from dataclasses import replace

from sqlalchemy import (
    CTE,
    BigInteger,
    FromClause,
    case,
    cast,
    false,
    func,
    literal,
    null,
    or_,
    select,
    true,
    union_all,
)

from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.store import views
from inference_events.store.catalog import tables
from inference_events.store.evidence import (
    PARENT,
    RUN,
    TRAINER,
    best_columns,
    model_of,
    score_columns,
)
from inference_events.store.filters import Condition, Filters, setups_with_games
from inference_events.store.portable import CrossJoin, all_of, given
from inference_events.store.steps import (
    Column,
    Statement,
    columns,
    firsts,
    greatest,
    nulls_last,
    step,
    sums,
    whole_span,
)

_EVENT = "run_hash", "behavior_hash", "step", "reward", "model_hash"
_BEST = "best_step", "best_score", "best_model_hash", "best_has_file"


def is_asked_run(filters: Filters) -> Condition:
    run = views.runs.c
    return all_of(
        filters.in_time(run.started_at, func.coalesce(run.updated_at, run.started_at)),
        filters.is_game(run.game_hash),
        filters.is_behavior(run.behavior_hash),
    )


def runs(request: Request) -> Statement:
    filters, run, saved = request.filters, views.runs, views.checkpoints.c
    name = request.score_choice.of(run)
    score, best, point = tables.scores, tables.checkpoints, views.run_curves.c
    count = select(saved.run_id, func.count(saved.checkpoint_id.distinct()).label("checkpoints"))
    counts = step("counts", count.group_by(saved.run_id))
    last = select(point.value).where(
        point.run_id == run.c.run_id, point.name == func.replace(name, ":lower", "")
    )
    last_score = last.order_by(point.step.desc()).limit(1).correlate(run).scalar_subquery()
    is_best = (score.c.run_id == run.c.run_id) & (score.c.name == name) & (score.c.is_best != 0)
    stored = (
        select(
            *columns(run, f"{RUN} game_hash game_name {TRAINER} updated_at starts steps reward"),
            func.coalesce(counts.c.checkpoints, 0).label("checkpoints"),
            name.label("score_name"),
            (run.c.score if name is run.c.score_name else last_score).label("score"),
            *(item for item in best_columns(best, score) if item.name in _BEST),
            *columns(run, f"total_steps {PARENT} run_id"),
        )
        .outerjoin_from(run, counts, counts.c.run_id == run.c.run_id)
        .outerjoin(score, is_best)
        .outerjoin(best, best.c.id == score.c.checkpoint_id)
        .where(_has_asked_checkpoint(request))
    )
    without_logs = _without_logs(filters).subquery("without_logs")
    rest = (without_logs.c.get(key, null()) for key in stored.selected_columns.keys())  # noqa: SIM118
    found = union_all(stored, select(*rest)).subquery("all_runs")
    return select(found).order_by(*nulls_last(found, "started_at run_hash behavior_hash run_id"))


def run_count(request: Request) -> Column:
    """The number of rows of `runs`."""
    stored = select(func.count()).select_from(views.runs).where(_has_asked_checkpoint(request))
    others = select(func.count()).select_from(
        _without_logs(request.filters).subquery("without_logs")
    )
    return stored.scalar_subquery() + others.scalar_subquery()


def training(request: Request) -> Statement:
    """The filters choose the checkpoints. Any project counts as a user, whatever they say."""
    selection, run, saved, score = (
        Selection(request.filters),
        views.runs,
        tables.checkpoints,
        tables.scores,
    )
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


def _has_asked_checkpoint(request: Request) -> Condition:
    filters = request.filters
    if filters.model is None:
        return is_asked_run(filters)
    saved = tables.checkpoints.c
    return is_asked_run(filters) & views.runs.c.run_id.in_(
        select(saved.run_id).where(_is_of_asked_model(request))
    )


def _is_of_asked_model(request: Request) -> Condition:
    filters = request.filters
    if filters.model is None:
        return true()
    saved, match = tables.checkpoints.c, views.store_matches.c
    matched = select(match.checkpoint_id).where(filters.is_model(match.model_hash))
    unstored = (saved.original == given(item.original) for item in request.kin)
    return or_(filters.is_model(saved.original), saved.id.in_(matched), *unstored)


def _without_logs(filters: Filters) -> Statement:
    """The runs that are known only by their checkpoints' events."""
    names = f"{RUN} model_hash training_step first_seen last_seen".split()
    setups = setups_with_games(*names).where(
        views.setups.c.run_hash.not_in(select(tables.runs.c.run_hash)),
        views.setups.c.run_hash.is_not(None),
    )
    found: FromClause = setups.subquery("of_unstored_runs")
    row = found.c
    return (
        select(
            *columns(found, RUN),
            *greatest(found, "game_hash game_name"),
            func.max(row.training_step).label("steps"),
            func.count(row.model_hash.distinct()).label("checkpoints"),
        )
        .where(
            filters.in_time(row.first_seen, row.last_seen),
            filters.is_game(row.game_hash),
            filters.is_behavior(row.behavior_hash),
            filters.is_model(row.model_hash),
        )
        .group_by(*columns(found, RUN))
    )


def _with_events(selection: Selection) -> Statement:
    """ML-Agents' checkpoints are models, and so events, to which every filter applies."""
    counted, setup, saved, run = (
        selection.counted,
        views.setups.c,
        tables.checkpoints.c,
        tables.runs.c,
    )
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
    its = its.where(run.id == saved.run_id, run.run_hash == found.c.run_hash)
    row = step("placed_events", select(found, its.scalar_subquery().label("checkpoint_id"))).c
    # A renamed copy of a checkpoint is an event of its own.
    alone = (case((row.checkpoint_id.is_(None), row[name])) for name in _EVENT)
    same = [row.checkpoint_id, *alone]
    events = func.sum(row.events).over(partition_by=same).label("events")
    merged = select(*(events if item is row.events else item for item in row))
    return firsts("merged_events", merged, same, [row.step.nulls_last(), row.behavior_hash])


def _without_events(request: Request) -> Statement:
    """A save is no model, and a checkpoint may have been deleted before any `ingest` saw it."""
    filters, run, saved, setup = request.filters, views.runs, tables.checkpoints, views.setups.c
    events = select(setup.run_hash, setup.model_hash, setup.training_step.label("step"))
    events = events.where(setup.run_hash.is_not(None), filters.is_model(setup.model_hash))
    event = step("checkpoint_events", events).c
    with_event = select(saved.c.id).where(
        _is_checkpoint_of(event.model_hash, event.step),
        tables.runs.c.id == saved.c.run_id,
        tables.runs.c.run_hash == event.run_hash,
    )
    is_shown = saved.c.model_hash.is_(None) | saved.c.id.in_(
        select(views.store_matches.c.checkpoint_id)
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
        _is_of_asked_model(request),
        false() if needs_event else true(),
    )


def _is_checkpoint_of(model_hash: Column, step: Column) -> Condition:
    """A renamed final model has no step, though the checkpoint that it copies has."""
    saved = tables.checkpoints.c
    return (saved.model_hash == model_hash) & (
        func.coalesce(saved.step, step, -1) == func.coalesce(step, saved.step, -1)
    )


def _used(selection: Selection) -> CTE:
    """By the original, which is also in use where an export or a rounded copy of it is."""
    located, setups, kin = selection.located, selection.setups, tables.kinships.c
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
