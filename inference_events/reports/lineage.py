"""Training runs, and the way back from a model to the one that made it."""

from sqlalchemy import (
    CTE,
    BigInteger,
    FromClause,
    Text,
    case,
    cast,
    exists,
    func,
    literal,
    null,
    select,
    union,
    union_all,
)

from inference_events.reports.releases import in_order
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.filters import Columns, Condition, Filters
from inference_events.store.portable import all_of, given
from inference_events.store.steps import (
    Statement,
    columns,
    firsts,
    flag,
    nulls_last,
    position,
    step,
)

_RUN = "run_hash run_name behavior_hash behavior_name"
_TRAINER = "trainer trainer_version algorithm versions settings started_at"
_REWARD = "step reward reward_source reward_step"
_BEST = "step reward reward_source model_hash"


def is_asked_run(filters: Filters) -> Condition:
    run = views.runs.c
    return all_of(
        filters.in_time(run.started_at, func.coalesce(run.updated_at, run.started_at)),
        filters.is_game(run.game_hash),
        filters.is_behavior(run.behavior_hash),
    )


def runs(request: Request) -> Statement:
    filters, view, checkpoints = request.filters, views.runs, views.checkpoints
    own = checkpoints.c.run_id == view.c.run_id
    count = select(func.count(checkpoints.c.checkpoint_id.distinct())).where(own)
    statement = select(
        *columns(view, f"{_RUN} game_hash game_name {_TRAINER} updated_at starts steps reward"),
        count.scalar_subquery().label("checkpoints"),
    ).where(is_asked_run(filters))
    if filters.model:
        statement = statement.where(exists().where(own, filters.is_model(checkpoints.c.model_hash)))
    return statement.order_by(*nulls_last(view, "started_at run_hash behavior_hash run_id"))


def lineage(request: Request) -> Statement:
    """A row for each of the model's runs with each of its releases. Either may be null."""
    filters, agents, run = request.filters, views.release_agents, views.runs
    is_held = filters.is_game(agents.c.game_hash) & filters.is_release(agents.c.release)
    models, setups = _asked(filters, is_held)
    runs_of_models = union(
        *(
            select(view.c.run_hash).where(view.c.model_hash.in_(select(models)))
            for view in (views.checkpoints, setups)
        )
    )
    checkpoints = _checkpoints(select(step("their_runs", runs_of_models)))
    own, best = _own(checkpoints, models), _best(checkpoints)
    held = step(
        "held",
        select(*columns(agents, "model_hash game_hash game_name release released_at"))
        .distinct()
        .where(agents.c.model_hash.in_(select(models)), is_held),
    )
    is_better = (best.c.run_key == own.c.run_key) & (
        (best.c.reward > own.c.reward) | own.c.reward.is_(None)
    )
    is_another = func.coalesce(best.c.model_hash, "") != own.c.model_hash
    return (
        select(
            models.c.model_hash,
            *columns(own, f"{_RUN} {_REWARD} matched_by"),
            *columns(run, _TRAINER),
            *(item.label(f"best_{item.name}") for item in columns(best, _BEST)),
            *columns(held, "game_hash game_name release released_at"),
        )
        .outerjoin_from(models, own, own.c.model_hash == models.c.model_hash)
        .outerjoin(run, run.c.run_id == own.c.run_id)
        .outerjoin(best, is_better & is_another)
        .outerjoin(held, held.c.model_hash == models.c.model_hash)
        .order_by(
            models.c.model_hash,
            run.c.started_at.nulls_last(),
            *nulls_last(own, "run_key"),
            *nulls_last(held, "game_name game_hash"),
            *in_order(held),
        )
    )


def rewards(run_hash: str, behavior_hash: str | None, started_at: str | None) -> Statement:
    """The points of one run's curve, and its checkpoints with the `source` of their rewards."""
    run, curve, saved = views.runs.c, views.run_rewards.c, _checkpoints(select(given(run_hash))).c

    def is_its(row: Columns) -> Condition:
        behavior = func.coalesce(row["behavior_hash"], "")
        return (row["run_hash"] == given(run_hash)) & (behavior == given(behavior_hash or ""))

    # A run's name can be used again.
    ids = select(run.run_id).where(is_its(run), run.started_at == started_at)
    points = union(
        select(curve.step, curve.reward, literal("curve").label("source")).where(
            curve.run_id.in_(ids)
        ),
        select(saved.step, saved.reward, saved.reward_source).where(
            is_its(saved), saved.run_id.in_(ids) | saved.run_id.is_(None)
        ),
    ).subquery("points")
    is_known = points.c.step.is_not(None) & points.c.reward.is_not(None)
    return select(points).where(is_known).order_by(*columns(points, "step source reward"))


def _asked(filters: Filters, is_held: Condition) -> tuple[CTE, FromClause]:
    """The models, and setups that include theirs. Without a filter, those that releases hold."""
    agents = views.release_agents.c
    if filters.model is None:
        is_asked = agents.model_hash.is_not(None) & filters.is_behavior(agents.behavior_hash)
        held = select(agents.model_hash).distinct().where(is_held, is_asked)
        return step("asked", held), views.setups
    own = select(*columns(views.setups, "model_hash run_hash"))
    setups = step("their_setups", own.where(filters.is_model(views.setups.c.model_hash)))
    hashes = setups.c.model_hash, agents.model_hash, views.checkpoints.c.model_hash
    asked = union(*(select(item).where(filters.is_model(item)) for item in hashes))
    return step("asked", asked), setups


def _checkpoints(run_hashes: Statement) -> CTE:
    """A checkpoint's event may be all there is: its run kept no logs, or was never read again."""
    view, setup = views.checkpoints, views.setups.c
    of_runs = select(
        cast(view.c.run_id, Text).label("run_key"),
        *columns(view, f"run_id {_RUN} {_REWARD} model_hash matched_by"),
    ).where(view.c.run_hash.in_(run_hashes))
    is_in_a_run = exists().where(
        view.c.run_hash == setup.run_hash, view.c.model_hash == setup.model_hash
    )
    of_events = select(
        setup.run_hash.concat(setup.behavior_hash),
        cast(null(), BigInteger),
        *columns(views.setups, f"{_RUN} training_step training_reward training_reward_source"),
        case((setup.training_reward.is_not(None), setup.training_step)),
        setup.model_hash,
        literal("folder"),
    ).where(setup.run_hash.in_(run_hashes), ~is_in_a_run)
    return step("all_checkpoints", union_all(of_runs, of_events))


def _own(checkpoints: CTE, models: CTE) -> CTE:
    """One checkpoint of each run. A match by name counts only where there is no other."""
    row = checkpoints.c
    is_guess = flag(row.matched_by == "name")
    order = is_guess, flag(row.reward_source == "stated").desc(), row.step.desc().nulls_last()
    ranked = step(
        "ranked",
        select(
            checkpoints,
            position([row.model_hash, row.run_key], order),
            (is_guess - func.min(is_guess).over(partition_by=row.model_hash)).label("is_outranked"),
        ).where(row.model_hash.in_(select(models))),
    )
    return step("own", select(ranked).where(ranked.c.position == 1, ranked.c.is_outranked == 0))


def _best(checkpoints: CTE) -> CTE:
    row = checkpoints.c
    order = row.reward.desc(), row.step.desc().nulls_last(), row.model_hash.nulls_last()
    rewarded = select(checkpoints).where(row.reward.is_not(None))
    return step("best", firsts("rewarded", rewarded, [row.run_key], order))
