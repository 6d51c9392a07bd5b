"""From models to their runs, checkpoints and scores. Reports, `diff` and the gate all ask here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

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

from inference_events.records.training_terms import Kin
from inference_events.store import views
from inference_events.store.filters import Condition
from inference_events.store.portable import given
from inference_events.store.steps import Column, Statement, columns, flag, position, step

RUN = "run_hash run_name behavior_hash behavior_name"
REWARD = "step reward reward_source reward_step"
TRAINER = "trainer trainer_version algorithm versions settings started_at"
SCORE = "score_name score score_source"
BEST = "best_score best_has_file best_location_hash best_location"
PARENT = "parent_run_hash parent_run_name parent_step"


@dataclass(frozen=True)
class ScoreChoice:
    """The score that the user has named for all runs, or for behaviors by their hashes."""

    name: str | None = None
    by_behavior: Mapping[str, str] = field(default_factory=dict)

    def of(self, run: FromClause) -> Column:
        """Stable-Baselines3 knows no behavior, but one of a run's models may be used for one."""
        if self.name or not self.by_behavior:
            return given(self.name) if self.name else run.c.score_name
        setup, saved = views.setups.c, views.checkpoints.c

        def has_model_of(behavior: str) -> Condition:
            used = select(setup.model_hash).where(setup.behavior_hash == given(behavior))
            return run.c.run_id.in_(select(saved.run_id).where(saved.model_hash.in_(used)))

        named = self.by_behavior.items()
        return case(
            *((run.c.behavior_hash == given(key), given(name)) for key, name in named),
            *((has_model_of(key), given(name)) for key, name in named),
            else_=run.c.score_name,
        )


def evidence(models: Statement, choice: ScoreChoice, kin: Sequence[Kin] = ()) -> CTE:
    """A row for each of these hashes with each run that has it, the first at `position` 1.

    `kin` is for models that the store has not seen.
    """
    own, run = _checkpoints(models, kin), views.runs
    saved, best = views.saved_checkpoints.alias("saved"), views.saved_checkpoints.alias("best")
    score, reward, best_score = (
        views.checkpoint_scores.alias(n) for n in ("score", "mean", "best_score")
    )
    name = choice.of(run)
    # A run whose folder was renamed is stored under both names.
    order = run.c.started_at.nulls_last(), saved.c.has_file.desc().nulls_last()
    rows = (
        select(
            *columns(own, f"model_hash {RUN} {REWARD} matched_by is_certain run_id run_key"),
            *columns(run, f"{TRAINER} {PARENT} normalizer"),
            (own.c.step + run.c.total_steps - run.c.steps).label("total_steps"),
            *score_columns(own, run, score, name),
            score.c.step.label("score_step"),
            func.coalesce(score.c.is_best, 0).label("is_best"),
            *columns(saved, "has_file"),
            *columns(score, "low high basis"),
            *(item.label(f"reward_{item.name}") for item in columns(reward, "low high basis")),
            *best_columns(best, best_score),
            position(own.c.model_hash, [*order, own.c.run_key]),
        )
        .outerjoin_from(own, run, run.c.run_id == own.c.run_id)
        .outerjoin(saved, saved.c.id == own.c.checkpoint_id)
        .outerjoin(score, (score.c.checkpoint_id == saved.c.id) & (score.c.name == name))
        .outerjoin(reward, (reward.c.checkpoint_id == saved.c.id) & (reward.c.name == "reward"))
        .outerjoin(best, best.c.id == score.c.better_id)
        .outerjoin(
            best_score,
            (best_score.c.checkpoint_id == best.c.id) & (best_score.c.name == score.c.name),
        )
    )
    return step("evidence", rows)


def score_columns(
    own: FromClause, run: FromClause, score: FromClause, name: Column
) -> list[Column]:
    """A checkpoint whose run is not stored has only the reward of its event."""
    is_event = run.c.run_id.is_(None) & own.c.reward.is_not(None)
    return [
        case((is_event, "reward"), else_=name).label("score_name"),
        case((is_event, own.c.reward), else_=score.c.value).label("score"),
        case((is_event, own.c.reward_source), else_=score.c.source).label("score_source"),
    ]


def best_columns(best: FromClause, score: FromClause) -> list[Column]:
    """Of a row of the checkpoints' table, and one of the scores'."""
    own = [
        *columns(best, "step reward reward_source"),
        model_of(best).label("model_hash"),
        score.c.value.label("score"),
        *columns(best, "has_file location_hash location"),
    ]
    return [item.label(f"best_{item.name}") for item in own]


def model_of(saved: FromClause) -> Column:
    """A checkpoint's own model, or else one that has its weights."""
    kin, ours, theirs = views.kinships.c, views.checkpoint_biases.c, views.model_biases.c
    exported = select(func.min(kin.model_hash)).where(
        kin.original == saved.c.original, kin.matched_by == "weights"
    )
    with_bias = select(func.min(theirs.model_hash)).where(
        ours.checkpoint_id == saved.c.id, ours.run_id == saved.c.run_id
    )
    with_bias = with_bias.where(saved.c.original.is_(None), theirs.bias_id == ours.bias_id)
    found = (rows.correlate(saved).scalar_subquery() for rows in (exported, with_bias))
    return func.coalesce(saved.c.model_hash, *found)


def trend(old: FromClause, new: FromClause) -> Column:
    """Of two rows of `evidence`. Null unless their scores mean the same.

    Where two runs have different scores, their mean rewards may still compare.
    """

    def by(prefix: str, is_used: Condition) -> list[tuple[Condition, Any]]:
        low, high, basis = (f"{prefix}{name}" for name in ("low", "high", "basis"))
        compares = is_used & (old.c[basis] == new.c[basis])
        return [
            (compares & (new.c[high] < old.c[low]), "worse"),
            (compares & (new.c[low] > old.c[high]), "better"),
            (compares, "unclear"),
        ]

    is_guess = (old.c.is_certain == 0) | (new.c.is_certain == 0)
    is_same = old.c.score_name == new.c.score_name
    return case((is_guess, null()), *by("", is_same), *by("reward_", ~is_same))


def as_rows(hashes: Iterable[str]) -> Statement:
    """A row for each of these models, whether or not it is stored."""
    return select(step("asked", union(*(select(given(k).label("model_hash")) for k in hashes))))


def pair(old: str, new: str, choice: ScoreChoice, kin: Sequence[Kin] = ()) -> Statement:
    """The first row of `evidence` for each of two models, with its `trend` against the old one."""
    found = evidence(as_rows((old, new)), choice, kin)
    earlier = found.alias("earlier")
    is_earlier = (earlier.c.model_hash == given(old)) & (earlier.c.position == 1)
    statement = select(found, trend(earlier, found).label("trend")).where(found.c.position == 1)
    return statement.outerjoin_from(found, earlier, is_earlier)


def _checkpoints(models: Statement, kin: Sequence[Kin]) -> CTE:
    """One checkpoint of each run. A doubtful match counts only where there is no surer one."""
    match, saved, run, setup = (
        views.checkpoint_models,
        views.saved_checkpoints,
        views.runs,
        views.setups.c,
    )
    unstored = (
        select(saved.c.id, given(item.model_hash), literal(item.matched_by), literal(1)).where(
            saved.c.original == given(item.original)
        )
        for item in kin
    )
    matches = step(
        "matches", union_all(select(match).where(match.c.model_hash.in_(models)), *unstored)
    )
    of_runs = select(
        *matches.c,
        run.c.run_id,
        cast(run.c.run_id, Text).label("run_key"),
        *columns(run, RUN),
        *columns(saved, REWARD),
    ).where(saved.c.id == matches.c.checkpoint_id, run.c.run_id == saved.c.run_id)
    # A checkpoint's event may be all there is: its run kept no logs, or was never read again.
    is_in_a_run = exists().where(
        saved.c.model_hash == setup.model_hash,
        run.c.run_id == saved.c.run_id,
        run.c.run_hash == setup.run_hash,
    )
    kinships, nothing = views.kinships.c, cast(null(), BigInteger)
    copies = union_all(
        select(kinships.model_hash, kinships.original, kinships.matched_by).where(
            kinships.model_hash.in_(models)
        ),
        select(*[models.subquery("own").c[0]] * 2, literal("folder")),
        *(select(*map(given, item)) for item in kin),
    ).subquery("copies")
    of_events = select(
        nothing,
        *columns(copies, "model_hash matched_by"),
        literal(1),
        nothing,
        setup.run_hash.concat(setup.behavior_hash),
        *columns(views.setups, f"{RUN} training_step training_reward training_reward_source"),
        case((setup.training_reward.is_not(None), setup.training_step)),
    ).where(setup.model_hash == copies.c.original, setup.run_hash.is_not(None), ~is_in_a_run)
    found = step("all_checkpoints", union_all(of_runs, of_events))
    row = found.c
    doubt = case(
        (row.matched_by == "name", 5),
        ((row.matched_by == "folder") & row.step.is_(None), 4),
        (row.is_certain == 0, 3),
        (row.matched_by == "derived", 2),
        (row.matched_by == "stated", 1),
        else_=0,
    )
    order = doubt, flag(row.reward_source == "stated").desc(), row.step.desc().nulls_last()
    ranked = step(
        "ranked_checkpoints",
        select(
            found,
            position([row.model_hash, row.run_key], [*order, row.checkpoint_id]),
            (doubt - func.min(doubt).over(partition_by=row.model_hash)).label("is_outranked"),
        ),
    )
    return step("own", select(ranked).where(ranked.c.position == 1, ranked.c.is_outranked == 0))
