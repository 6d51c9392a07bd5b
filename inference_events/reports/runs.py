"""`report runs`: each training run."""

from sqlalchemy import FromClause, func, null, or_, select, true, union_all

from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.evidence import PARENT, RUN, TRAINER, best_columns
from inference_events.store.filters import Condition, Filters, setups_with_games
from inference_events.store.portable import all_of, given
from inference_events.store.steps import Column, Statement, columns, greatest, nulls_last, step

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
    score, best, point = views.checkpoint_scores, views.saved_checkpoints, views.run_curves.c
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


def _has_asked_checkpoint(request: Request) -> Condition:
    filters = request.filters
    if filters.model is None:
        return is_asked_run(filters)
    saved = views.saved_checkpoints.c
    return is_asked_run(filters) & views.runs.c.run_id.in_(
        select(saved.run_id).where(is_of_asked_model(request))
    )


def is_of_asked_model(request: Request) -> Condition:
    filters = request.filters
    if filters.model is None:
        return true()
    saved, match = views.saved_checkpoints.c, views.checkpoint_models.c
    matched = select(match.checkpoint_id).where(filters.is_model(match.model_hash))
    unstored = (saved.original == given(item.original) for item in request.kin)
    return or_(filters.is_model(saved.original), saved.id.in_(matched), *unstored)


def _without_logs(filters: Filters) -> Statement:
    """The runs that are known only by their checkpoints' events."""
    names = f"{RUN} model_hash training_step first_seen last_seen".split()
    setups = setups_with_games(*names).where(
        views.setups.c.run_hash.not_in(select(views.runs.c.run_hash)),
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
