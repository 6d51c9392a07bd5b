"""The way back from a model to the run that made it."""

from sqlalchemy import CTE, case, literal, select, union

from inference_events.records.training_terms import Kin
from inference_events.reports.releases import in_order
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.evidence import BEST, PARENT, REWARD, RUN, SCORE, TRAINER, evidence
from inference_events.store.filters import Condition, exports_of
from inference_events.store.portable import given
from inference_events.store.steps import Statement, columns, nulls_last, step

_BEST_REWARD = "best_step best_reward best_reward_source best_model_hash"


def lineage(request: Request) -> Statement:
    """A row for each of the model's runs with each of its releases. Either may be null."""
    filters, agents = request.filters, views.release_agents
    is_held = filters.is_game(agents.c.game_hash) & filters.is_release(agents.c.release)
    save = filters.save
    kin = [Kin(save, save, "weights")] if save else request.kin
    models = _asked(request, is_held)
    own = evidence(select(models), request.score_choice, kin)
    held = step(
        "held",
        select(*columns(agents, "model_hash game_hash game_name release released_at"))
        .distinct()
        .where(agents.c.model_hash.in_(select(models)), is_held),
    )
    model = models.c.model_hash
    return (
        select(
            case((model != given(save), model)).label("model_hash") if save else model,
            *columns(own, f"{RUN} {REWARD} matched_by {TRAINER} {_BEST_REWARD}"),
            *columns(held, "game_hash game_name release released_at"),
            *columns(
                own, f"{SCORE} score_step is_certain is_best has_file {BEST} total_steps {PARENT}"
            ),
            own.c.run_id,
        )
        .outerjoin_from(models, own, own.c.model_hash == model)
        .outerjoin(held, held.c.model_hash == model)
        .order_by(model, own.c.position, *nulls_last(held, "game_name game_hash"), *in_order(held))
    )


def points(run_id: int | None, run_hash: str, behavior_hash: str | None, name: str) -> Statement:
    """One curve of a run, and its checkpoints with the `source` of their scores."""
    curve, score, saved = views.run_curves.c, views.checkpoint_scores.c, views.saved_checkpoints.c
    setup = views.setups.c
    of_run = union(
        select(curve.step, curve.value.label("score"), literal("curve").label("source")).where(
            curve.run_id == run_id, curve.name == given(name.partition(":")[0])
        ),
        select(saved.step, score.value, score.source).where(
            score.run_id == run_id, score.name == given(name), saved.id == score.checkpoint_id
        ),
    )
    of_events = select(
        setup.training_step.label("step"),
        setup.training_reward.label("score"),
        setup.training_reward_source.label("source"),
    ).where(setup.run_hash == given(run_hash), setup.behavior_hash == given(behavior_hash or ""))
    found = (of_events.distinct() if run_id is None else of_run).subquery("points")
    is_known = found.c.step.is_not(None) & found.c.score.is_not(None)
    return select(found).where(is_known).order_by(*columns(found, "step source score"))


def _asked(request: Request, is_held: Condition) -> CTE:
    """Without a filter, the models that releases hold. A save with no export stands for itself."""
    filters = request.filters
    agents, saved = views.release_agents.c, views.saved_checkpoints.c
    if filters.model is None:
        is_asked = agents.model_hash.is_not(None) & filters.is_behavior(agents.behavior_hash)
        return step("asked", select(agents.model_hash).distinct().where(is_held, is_asked))
    if save := filters.save:
        exports = exports_of(save)
        alone = select(saved.original).where(saved.original == given(save), ~exports.exists())
        return step("asked", union(exports, alone))
    hashes = views.setups.c.model_hash, agents.model_hash, saved.model_hash
    stored = (select(item).where(filters.is_model(item)) for item in hashes)
    return step("asked", union(*stored, *(select(given(k.model_hash)) for k in request.kin[:1])))
