"""Training runs, with their reward curves and checkpoints."""

from typing import Any

from sqlalchemy import Select, case, func, select

from inference_events.store.catalog import tables
from inference_events.store.sql import as_text
from inference_events.store.views.parts import named, of, view

_runs, _rewards, _checkpoints = tables.runs, tables.run_rewards, tables.checkpoints
_RUN = [*named(_runs.c.run_hash, "run"), *named(_runs.c.behavior_hash, "behavior")]
_RUN_ID = _runs.c.id.label("run_id")


def _described_runs() -> Select[*tuple[Any, ...]]:
    settings_hash, in_clear = named(_runs.c.settings_hash, "settings")
    return select(
        *_RUN,
        *named(_runs.c.game_hash, "game"),
        *of(_runs, "trainer trainer_version algorithm versions"),
        as_text(func.coalesce(in_clear, _runs.c.settings)).label("settings"),
        *of(_runs, "started_at updated_at starts steps reward"),
        _RUN_ID,
        settings_hash,
        _runs.c.settings.label("hashed_settings"),
    )


view("runs", _described_runs())
view(
    "run_rewards",
    select(*of(_runs, "run_hash behavior_hash"), *of(_rewards, "step reward run_id")).join_from(
        _rewards, _runs, _runs.c.id == _rewards.c.run_id
    ),
)


def _with_exports() -> Select[*tuple[Any, ...]]:
    """A checkpoint that is no model itself gets those that have its weights, whenever they come."""
    ours, theirs = tables.checkpoint_biases, tables.model_biases
    exports = (
        select(ours.c.checkpoint_id, theirs.c.model_hash)
        .join_from(theirs, ours, ours.c.bias_id == theirs.c.bias_id)
        .subquery("exports")
    )
    is_export = exports.c.model_hash.is_not(None)
    return (
        select(
            *_RUN,
            _checkpoints.c.step,
            *of(_checkpoints, "reward reward_source reward_step"),
            as_text(func.coalesce(_checkpoints.c.model_hash, exports.c.model_hash)).label(
                "model_hash"
            ),
            as_text(case((is_export, "weights"), else_=_checkpoints.c.matched_by)).label(
                "matched_by"
            ),
            _RUN_ID,
            _checkpoints.c.id.label("checkpoint_id"),
        )
        .join_from(_checkpoints, _runs, _runs.c.id == _checkpoints.c.run_id)
        .outerjoin(exports, exports.c.checkpoint_id == _checkpoints.c.id)
    )


view("checkpoints", _with_exports())
view("checkpoint_biases", select(tables.checkpoint_biases))
view("model_biases", select(tables.model_biases))
