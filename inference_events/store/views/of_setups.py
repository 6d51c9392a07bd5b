"""Setups, and their models, specs and labels."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    case,
    func,
    literal,
    select,
    true,
    type_coerce,
)

from inference_events.records.origins import FILE_ORIGINS, USE
from inference_events.store.catalog import tables
from inference_events.store.columns import JSON
from inference_events.store.sql import as_text, items_of, member_of
from inference_events.store.views.parts import key_of, labels_in, named, of, total, view

_setups = tables.setups


def _nearest_reward() -> ColumnElement[float]:
    """It moves as the run's curve grows, so it is no part of the checkpoint's event."""
    checkpoints, runs, step = tables.checkpoints, tables.runs, _setups.c.training_step
    reward = (
        select(func.max(checkpoints.c.reward))
        .join_from(checkpoints, runs, runs.c.id == checkpoints.c.run_id)
        .where(
            checkpoints.c.model_hash == tables.models.c.hash,
            # A renamed final model has no step, though the checkpoint that it copies has.
            step.is_(None) | (checkpoints.c.step == step),
            checkpoints.c.reward_source == "nearest",
            runs.c.run_hash == _setups.c.run_hash,
        )
        .correlate_except(checkpoints, runs)
    )
    return case((_setups.c.run_hash.is_not(None), reward.scalar_subquery()))


def _joined_setups() -> Select[*tuple[Any, ...]]:
    """A short event takes its model and specs from its file, as soon as that is known."""
    files, models, specs = tables.files, tables.models, tables.specs
    spec_id = func.coalesce(_setups.c.spec_id, files.c.spec_id)
    unknown_hash = literal("sha256:") + _setups.c.file_sha256
    hash_key_id = select(tables.settings.c.value).where(tables.settings.c.key == "hash_key_id")
    nearest = _nearest_reward()
    reward_source = case(
        (_setups.c.training_reward.is_not(None), "stated"), (nearest.is_not(None), "nearest")
    )
    return select(
        _setups.c.id.label("setup_id"),
        _setups.c.origin,
        case((_setups.c.origin.in_(FILE_ORIGINS) | (_setups.c.kind != USE), 0), else_=1).label(
            "is_use"
        ),
        *named(_setups.c.game_hash, "game"),
        *of(_setups, "release platform"),
        *named(_setups.c.behavior_hash, "behavior"),
        *of(_setups, "inference_device runtime runtime_version"),
        as_text(func.coalesce(models.c.hash, unknown_hash)).label("model_hash"),
        models.c.architecture_hash,
        as_text(func.coalesce(_setups.c.file_sha256, models.c.file_sha256)).label("file_sha256"),
        models.c.file_size_bytes,
        *(
            models.c[name].label(f"model_{name}")
            for name in ("source", "source_version", "producer", "producer_version")
        ),
        *of(models, "framework api_version weight_size_bytes weight_count memory_size"),
        *of(models, "fixed_batch_size opset operators inputs outputs"),
        *of(specs, "num_continuous_actions num_discrete_actions branch_sizes total_branch_size"),
        *of(specs, "actuators spec_origin"),
        total(spec_id).label("spec_id"),
        *named(_setups.c.run_hash, "run"),
        _setups.c.training_step,
        func.coalesce(_setups.c.training_reward, nearest).label("training_reward"),
        hash_key_id.scalar_subquery().label("hash_key_id"),
        _setups.c.labels.label("labels_json"),
        *of(_setups, "labels_vary event_count first_seen last_seen"),
        as_text(reward_source).label("training_reward_source"),
        key_of(_setups.c.release),
    ).select_from(
        _setups.outerjoin(files, files.c.file_sha256 == _setups.c.file_sha256)
        .outerjoin(models, models.c.id == func.coalesce(_setups.c.model_id, files.c.model_id))
        .outerjoin(specs, specs.c.id == spec_id)
    )


all_setups = view(
    "store_all_setups", _joined_setups().add_columns(*of(_setups, "lacks_sessions kind"))
)
setups = view("setups", _joined_setups().where(_setups.c.kind == USE))
view(
    "setup_labels",
    labels_in(_setups.c.labels, _setups, _setups.c.id.label("setup_id")).where(
        _setups.c.kind == USE
    ),
)


def with_setups(rows: FromClause) -> FromClause:
    return rows.join(all_setups, all_setups.c.setup_id == rows.c.setup_id)


def _models() -> Select[*tuple[Any, ...]]:
    """Files can differ and still hold one model. The file that was seen first stands for it."""
    same = setups.c.model_hash
    # A line in Unity's spelling can name the model, and says nothing of its file. A player's game
    # can claim any time.
    last_resorts = setups.c.file_sha256.is_(None), setups.c.origin == "live"
    first: list[ColumnElement[Any]] = [*last_resorts, setups.c.first_seen, setups.c.setup_id]
    ranked = select(
        setups.c.setup_id,
        func.min(setups.c.first_seen).over(partition_by=same).label("first_seen"),
        func.max(setups.c.last_seen).over(partition_by=same).label("last_seen"),
        total(func.sum(setups.c.event_count).over(partition_by=same)).label("event_count"),
        func.row_number().over(partition_by=same, order_by=first).label("place"),
    ).subquery("ranked")
    return (
        select(
            *of(setups, "model_hash architecture_hash file_sha256 file_size_bytes"),
            *(
                setups.c[f"model_{name}"].label(name)
                for name in ("source", "source_version", "producer", "producer_version")
            ),
            *of(setups, "framework api_version weight_size_bytes weight_count memory_size"),
            *of(setups, "fixed_batch_size opset operators inputs outputs"),
            *of(ranked, "first_seen last_seen event_count"),
        )
        .join_from(ranked, setups, setups.c.setup_id == ranked.c.setup_id)
        .where(ranked.c.place == 1)
    )


view("models", _models())


def _spec_items(items: ColumnElement[Any], names: str) -> Select[*tuple[Any, ...]]:
    item = items_of(items)

    def member(name: str) -> ColumnElement[Any]:
        value = member_of(item.c.value, name)
        if name in ("shape", "dimension_flags"):
            return type_coerce(as_text(value), JSON)
        return total(value) if name in ("position", "size") else as_text(value)

    members = (member(name).label(name) for name in names.split())
    return select(tables.specs.c.id.label("spec_id"), *members).select_from(
        tables.specs.join(item, true())
    )


spec_observations = view(
    "spec_observations",
    _spec_items(
        tables.specs.c.observations,
        "position name shape sensor_type compression observation_type dimension_flags",
    ),
)
spec_actions = view("spec_actions", _spec_items(tables.specs.c.actions, "position name kind size"))
