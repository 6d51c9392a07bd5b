"""Training runs, with their curves and checkpoints."""

from typing import Any

from sqlalchemy import ColumnElement, Select, case, exists, func, literal, select, union_all

from inference_events.records.training_terms import SAVE
from inference_events.store.catalog import tables
from inference_events.store.sql import as_text
from inference_events.store.views.parts import named, of, total, view

_runs, _checkpoints, _scores = tables.runs, tables.checkpoints, tables.scores
_RUN = [*named(_runs.c.run_hash, "run"), *named(_runs.c.behavior_hash, "behavior")]
_RUN_ID = _runs.c.id.label("run_id")


def _described_runs() -> Select[*tuple[Any, ...]]:
    settings_hash, in_clear = named(_runs.c.settings_hash, "settings")
    parent = _runs.alias("parents")
    return select(
        *_RUN,
        *named(_runs.c.game_hash, "game"),
        *of(_runs, "trainer trainer_version algorithm versions"),
        as_text(func.coalesce(in_clear, _runs.c.settings)).label("settings"),
        *of(_runs, "started_at updated_at starts steps reward"),
        _RUN_ID,
        settings_hash,
        _runs.c.settings.label("hashed_settings"),
        *of(_runs, "score_name score"),
        total(_runs.c.steps + _runs.c.steps_before).label("total_steps"),
        *named(parent.c.run_hash, "parent_run"),
        *of(_runs, "parent_run_id parent_step normalizer export_failure"),
        _runs.c.parent.label("parent_hint"),
    ).outerjoin_from(_runs, parent, parent.c.id == _runs.c.parent_run_id)


def _curves() -> Select[*tuple[Any, ...]]:
    reward = tables.run_rewards.c
    points = union_all(
        select(tables.run_curves),
        select(reward.run_id, literal("reward"), reward.step, reward.reward),
    ).subquery("points")
    own = as_text(points.c.name).label("name"), *of(points, "step value run_id")
    return select(*of(_runs, "run_hash behavior_hash"), *own).join_from(
        points, _runs, _runs.c.id == points.c.run_id
    )


view("runs", _described_runs())
view(
    "run_rewards",
    select(
        *of(_runs, "run_hash behavior_hash"), *of(tables.run_rewards, "step reward run_id")
    ).join_from(tables.run_rewards, _runs, _runs.c.id == tables.run_rewards.c.run_id),
)
view("run_curves", _curves())


def _matches() -> Select[*tuple[Any, ...]]:
    """Each checkpoint with each model that is known to come from it."""
    saved, kin = _checkpoints.c, tables.kinships.c
    ours, theirs = tables.checkpoint_biases.c, tables.model_biases.c
    is_export = exists().where(
        kin.model_hash == saved.model_hash, func.substr(kin.original, 1, len(SAVE)) == SAVE
    )
    is_guess = (saved.matched_by == "name") | saved.step.is_(None)
    own = select(
        saved.id.label("checkpoint_id"),
        *of(_checkpoints, "model_hash matched_by"),
        case((saved.matched_by == "name", 0), else_=1).label("is_certain"),
    ).where(saved.model_hash.is_not(None), ~(is_guess & is_export))
    of_kin = select(saved.id, kin.model_hash, kin.matched_by, literal(1))
    of_kin = of_kin.where(kin.original == saved.original)
    # Format 0006 kept one bias of each, which is all there is until both files are read again.
    is_compared = exists().where(tables.weights.c.original == theirs.model_hash)
    by_bias = select(saved.id, theirs.model_hash, literal("weights"), literal(0)).where(
        ours.bias_id == theirs.bias_id,
        saved.id == ours.checkpoint_id,
        saved.original.is_(None) | ~is_compared,
    )
    found = union_all(own, of_kin, by_bias).subquery("matches")
    texts = (as_text(column).label(column.name) for column in of(found, "model_hash matched_by"))
    return select(found.c.checkpoint_id, *texts, total(found.c.is_certain).label("is_certain"))


_MATCHES = view("checkpoint_models", _matches())


def _with_models() -> Select[*tuple[Any, ...]]:
    saved, match = _checkpoints.c, _MATCHES.c
    is_its: ColumnElement[bool] = _scores.c.checkpoint_id == saved.id
    return (
        select(
            *_RUN,
            *of(_checkpoints, "step reward reward_source reward_step"),
            *of(_MATCHES, "model_hash matched_by"),
            _RUN_ID,
            saved.id.label("checkpoint_id"),
            match.is_certain,
            total(saved.step + _runs.c.steps_before).label("total_steps"),
            _runs.c.score_name,
            _scores.c.value.label("score"),
            total(func.coalesce(_scores.c.is_best, 0)).label("is_best"),
            saved.has_file,
            *named(saved.location_hash, "location", "location"),
        )
        .join_from(_checkpoints, _runs, _runs.c.id == saved.run_id)
        .outerjoin(_scores, is_its & (_scores.c.name == _runs.c.score_name))
        .outerjoin(_MATCHES, match.checkpoint_id == saved.id)
        .where(saved.model_hash.is_(None) | match.model_hash.is_not(None))
    )


view("checkpoints", _with_models())
view(
    "saved_checkpoints",
    select(
        *of(_checkpoints, "id run_id step model_hash matched_by reward reward_source reward_step"),
        *of(_checkpoints, "original updates has_file"),
        *named(_checkpoints.c.location_hash, "location", "location"),
    ),
)
view("checkpoint_scores", select(_scores))
view("original_weights", select(tables.weights))
view("kinships", select(tables.kinships))
view("stated_parents", select(tables.parents))
view("checkpoint_biases", select(tables.checkpoint_biases))
view("model_biases", select(tables.model_biases))
