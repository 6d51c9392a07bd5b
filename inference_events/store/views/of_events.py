"""Events, and their setups, counts, specs and labels."""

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
    union,
    union_all,
)

from inference_events.records.origins import FILE_ORIGINS
from inference_events.store.catalog import tables
from inference_events.store.sql import JoinInOrder, as_text, day_of, pairs_of, time_at
from inference_events.store.views.parts import key_of, named, of, total, view

_events = tables.occurrences
_setups = tables.setups
_usage = tables.daily_usage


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
        case((_setups.c.origin.in_(FILE_ORIGINS), 0), else_=1).label("is_use"),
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


setups = view("setups", _joined_setups())

_PROFILE = of(
    setups,
    """origin is_use behavior_hash behavior_name inference_device runtime runtime_version
    model_hash architecture_hash file_sha256 file_size_bytes model_source model_producer
    model_producer_version framework weight_size_bytes memory_size num_continuous_actions
    num_discrete_actions branch_sizes total_branch_size spec_origin run_hash run_name
    training_step training_reward spec_id""",
)
_OCCURRENCE = [
    *of(_events, "event_id occurred_at"),
    day_of(_events.c.occurred_at).label("day"),
    _events.c.recorded_at,
]
# A setup whose labels do not vary is a profile, and has that profile's id.
_PROFILE_ID = total(func.coalesce(_events.c.profile_id, _events.c.setup_id)).label("profile_id")
_WITH_SETUPS = _events.join(setups, setups.c.setup_id == _events.c.setup_id)

events = view(
    "events",
    select(
        *_OCCURRENCE,
        *_PROFILE,
        _PROFILE_ID,
        *of(setups, "game_hash game_name release platform"),
        *of(_events, "session_id agent_count setup_id"),
        as_text(func.coalesce(_events.c.labels, setups.c.labels_json)).label("labels_json"),
        *of(setups, "training_reward_source release_key"),
    ).select_from(_WITH_SETUPS),
)
occurrences = view("occurrences", select(*_OCCURRENCE, _PROFILE_ID))
setup_events = view(
    "setup_events",
    select(
        *_OCCURRENCE,
        *of(_events, "setup_id session_id agent_count"),
        _events.c.labels.label("labels_json"),
        _PROFILE_ID,
    ),
)

_LAST_CLOCK = func.coalesce(_usage.c.last_clock, _usage.c.first_clock)

daily_usage_by_setup = view(
    "daily_usage_by_setup",
    select(
        *of(_usage, "day setup_id event_count"),
        time_at(_usage.c.day, _usage.c.first_clock).label("first_seen"),
        time_at(_usage.c.day, _LAST_CLOCK).label("last_seen"),
    ),
)
days = view(
    "days",
    select(
        _usage.c.day,
        time_at(_usage.c.day, func.min(_usage.c.first_clock)).label("first_seen"),
        time_at(_usage.c.day, func.max(_LAST_CLOCK)).label("last_seen"),
    ).group_by(_usage.c.day),
)


def _daily_usage() -> Select[*tuple[Any, ...]]:
    grain = of(setups, "game_hash release platform behavior_hash model_hash inference_device")
    counted = (
        select(
            _usage.c.day,
            *grain,
            total(func.sum(_usage.c.event_count)).label("events"),
            total(func.sum(_usage.c.event_count * setups.c.is_use)).label("uses"),
        )
        .join_from(_usage, setups, setups.c.setup_id == _usage.c.setup_id)
        .group_by(_usage.c.day, *grain)
        .subquery("counted")
    )
    return select(
        counted.c.day,
        *named(counted.c.game_hash, "game"),
        *of(counted, "release platform"),
        *named(counted.c.behavior_hash, "behavior"),
        *of(counted, "model_hash inference_device events uses"),
        key_of(counted.c.release),
    )


daily_usage = view("daily_usage", _daily_usage())


def _of_varying_events(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """Where no labels vary, no event is read. SQLite goes by the join, and Postgres by EXISTS."""
    varying = select(literal(1).label("one")).where(_setups.c.labels_vary == 1)
    gate = varying.limit(1).subquery("gate")
    return (
        select(*columns)
        .select_from(JoinInOrder(gate, _events, true()))
        .where(varying.exists(), _events.c.profile_id.is_not(None))
    )


def _profiles() -> Select[*tuple[Any, ...]]:
    parts = union_all(
        select(
            _setups.c.id.label("profile_id"),
            _setups.c.id.label("setup_id"),
            *of(_setups, "event_count first_seen last_seen"),
        ).where(_setups.c.labels_vary == 0),
        _of_varying_events(
            *of(_events, "profile_id setup_id"),
            func.count(),
            func.min(_events.c.occurred_at),
            func.max(_events.c.occurred_at),
        ).group_by(_events.c.profile_id, _events.c.setup_id),
    ).subquery("parts")
    totals = (
        select(
            parts.c.profile_id,
            func.min(parts.c.setup_id).label("setup_id"),
            total(func.sum(parts.c.event_count)).label("event_count"),
            func.min(parts.c.first_seen).label("first_seen"),
            func.max(parts.c.last_seen).label("last_seen"),
        )
        .group_by(parts.c.profile_id)
        .subquery("totals")
    )
    return select(
        *_PROFILE,
        total(totals.c.profile_id).label("profile_id"),
        total(totals.c.event_count).label("event_count"),
        *of(totals, "first_seen last_seen"),
    ).join_from(totals, setups, setups.c.setup_id == totals.c.setup_id)


profiles = view("profiles", _profiles())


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


models = view("models", _models())


def _of_each_event(items: FromClause) -> Select[*tuple[Any, ...]]:
    return select(_events.c.event_id, *list(items.c)[1:]).select_from(
        _WITH_SETUPS.join(items, items.c.spec_id == setups.c.spec_id)
    )


spec_observations = view("spec_observations", select(tables.observations))
spec_actions = view("spec_actions", select(tables.actions))
observations = view("observations", _of_each_event(tables.observations))
actions = view("actions", _of_each_event(tables.actions))


def _labels(
    owner: ColumnElement[Any], source: FromClause, text: ColumnElement[Any]
) -> Select[*tuple[Any, ...]]:
    pairs = pairs_of(text)
    return select(
        owner, as_text(pairs.c.key).label("key"), as_text(pairs.c.value).label("value")
    ).select_from(source.join(pairs, true()))


_labelled = union(
    select(_setups.c.id.label("profile_id"), _setups.c.labels).where(_setups.c.labels_vary == 0),
    _of_varying_events(_events.c.profile_id, _events.c.labels),
).subquery("labelled")

labels = view(
    "labels",
    _labels(
        _events.c.event_id,
        _events.join(_setups, _setups.c.id == _events.c.setup_id),
        func.coalesce(_events.c.labels, _setups.c.labels),
    ),
)
profile_labels = view(
    "profile_labels",
    _labels(total(_labelled.c.profile_id).label("profile_id"), _labelled, _labelled.c.labels),
)
setup_labels = view(
    "setup_labels", _labels(_setups.c.id.label("setup_id"), _setups, _setups.c.labels)
)

_own_pairs = pairs_of(_events.c.labels)
setup_event_labels = view(
    "setup_event_labels",
    select(
        *of(_events, "event_id occurred_at"),
        day_of(_events.c.occurred_at).label("day"),
        _events.c.setup_id,
        _events.c.labels.label("labels_json"),
        as_text(_own_pairs.c.key).label("key"),
        as_text(_own_pairs.c.value).label("value"),
    ).select_from(_events.join(_own_pairs, true())),
)
