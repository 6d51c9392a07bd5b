"""The public views, which docs/sql.md describes. Reports and exports read nothing else.

A released column keeps its name, place and type, so a new one goes at the end of its view.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    FromClause,
    Select,
    TableClause,
    case,
    cast,
    column,
    exists,
    func,
    literal,
    select,
    table,
    true,
    union,
    union_all,
)

from inference_events.origins import FILE_ORIGINS
from inference_events.store import tables
from inference_events.store.sql import JoinInOrder, as_text, day_of, pairs_of, time_at

_Columns = list[ColumnElement[Any]]

# In the order in which they can be created.
DEFINITIONS: dict[str, Select[*tuple[Any, ...]]] = {}

_events = tables.occurrences
_setups = tables.setups
_usage = tables.daily_usage


def _view(name: str, definition: Select[*tuple[Any, ...]]) -> TableClause:
    DEFINITIONS[name] = definition
    return table(
        name, *(column(key, item.type) for key, item in definition.selected_columns.items())
    )


def _of(source: FromClause, names: str) -> _Columns:
    return [source.c[name] for name in names.split()]


def _named(hashed: ColumnElement[Any], subject: str, clear: str = "") -> _Columns:
    """A hash and its clear text. As a subquery, the text costs nothing unless it is asked for."""
    name = select(tables.names.c.name).where(tables.names.c.hash == hashed)
    name = name.correlate_except(tables.names)
    return [
        hashed.label(f"{subject}_hash"),
        name.scalar_subquery().label(clear or f"{subject}_name"),
    ]


def _total(count: ColumnElement[Any]) -> ColumnElement[int]:
    return cast(count, BigInteger)  # Postgres adds whole numbers up to a decimal.


def _joined_setups() -> Select[*tuple[Any, ...]]:
    """A short event takes its model and specs from its file, as soon as that is known."""
    files, models, specs = tables.files, tables.models, tables.specs
    spec_id = func.coalesce(_setups.c.spec_id, files.c.spec_id)
    unknown_hash = literal("sha256:") + _setups.c.file_sha256
    hash_key_id = select(tables.settings.c.value).where(tables.settings.c.key == "hash_key_id")
    return select(
        _setups.c.id.label("setup_id"),
        _setups.c.origin,
        case((_setups.c.origin.in_(FILE_ORIGINS), 0), else_=1).label("is_use"),
        *_named(_setups.c.game_hash, "game"),
        *_of(_setups, "release platform"),
        *_named(_setups.c.behavior_hash, "behavior"),
        *_of(_setups, "inference_device runtime runtime_version"),
        as_text(func.coalesce(models.c.hash, unknown_hash)).label("model_hash"),
        models.c.architecture_hash,
        as_text(func.coalesce(_setups.c.file_sha256, models.c.file_sha256)).label("file_sha256"),
        models.c.file_size_bytes,
        *(
            models.c[name].label(f"model_{name}")
            for name in ("source", "source_version", "producer", "producer_version")
        ),
        *_of(models, "framework api_version weight_size_bytes weight_count memory_size"),
        *_of(models, "fixed_batch_size opset operators inputs outputs"),
        *_of(specs, "num_continuous_actions num_discrete_actions branch_sizes total_branch_size"),
        *_of(specs, "actuators spec_origin"),
        _total(spec_id).label("spec_id"),
        *_named(_setups.c.run_hash, "run"),
        *_of(_setups, "training_step training_reward"),
        hash_key_id.scalar_subquery().label("hash_key_id"),
        _setups.c.labels.label("labels_json"),
        *_of(_setups, "labels_vary event_count first_seen last_seen"),
    ).select_from(
        _setups.outerjoin(files, files.c.file_sha256 == _setups.c.file_sha256)
        .outerjoin(models, models.c.id == func.coalesce(_setups.c.model_id, files.c.model_id))
        .outerjoin(specs, specs.c.id == spec_id)
    )


setups = _view("setups", _joined_setups())

_PROFILE = _of(
    setups,
    """origin is_use behavior_hash behavior_name inference_device runtime runtime_version
    model_hash architecture_hash file_sha256 file_size_bytes model_source model_producer
    model_producer_version framework weight_size_bytes memory_size num_continuous_actions
    num_discrete_actions branch_sizes total_branch_size spec_origin run_hash run_name
    training_step training_reward spec_id""",
)
_OCCURRENCE = [
    *_of(_events, "event_id occurred_at"),
    day_of(_events.c.occurred_at).label("day"),
    _events.c.recorded_at,
]
# A setup whose labels do not vary is a profile, and has that profile's id.
_PROFILE_ID = _total(func.coalesce(_events.c.profile_id, _events.c.setup_id)).label("profile_id")
_WITH_SETUPS = _events.join(setups, setups.c.setup_id == _events.c.setup_id)

events = _view(
    "events",
    select(
        *_OCCURRENCE,
        *_PROFILE,
        _PROFILE_ID,
        *_of(setups, "game_hash game_name release platform"),
        *_of(_events, "session_id agent_count setup_id"),
        as_text(func.coalesce(_events.c.labels, setups.c.labels_json)).label("labels_json"),
    ).select_from(_WITH_SETUPS),
)
occurrences = _view("occurrences", select(*_OCCURRENCE, _PROFILE_ID))
setup_events = _view(
    "setup_events",
    select(
        *_OCCURRENCE,
        *_of(_events, "setup_id session_id agent_count"),
        _events.c.labels.label("labels_json"),
    ),
)

_LAST_CLOCK = func.coalesce(_usage.c.last_clock, _usage.c.first_clock)

daily_usage_by_setup = _view(
    "daily_usage_by_setup",
    select(
        *_of(_usage, "day setup_id event_count"),
        time_at(_usage.c.day, _usage.c.first_clock).label("first_seen"),
        time_at(_usage.c.day, _LAST_CLOCK).label("last_seen"),
    ),
)
days = _view(
    "days",
    select(
        _usage.c.day,
        time_at(_usage.c.day, func.min(_usage.c.first_clock)).label("first_seen"),
        time_at(_usage.c.day, func.max(_LAST_CLOCK)).label("last_seen"),
    ).group_by(_usage.c.day),
)


def _daily_usage() -> Select[*tuple[Any, ...]]:
    grain = _of(setups, "game_hash release platform behavior_hash model_hash inference_device")
    counted = (
        select(
            _usage.c.day,
            *grain,
            _total(func.sum(_usage.c.event_count)).label("events"),
            _total(func.sum(_usage.c.event_count * setups.c.is_use)).label("uses"),
        )
        .join_from(_usage, setups, setups.c.setup_id == _usage.c.setup_id)
        .group_by(_usage.c.day, *grain)
        .subquery("counted")
    )
    return select(
        counted.c.day,
        *_named(counted.c.game_hash, "game"),
        *_of(counted, "release platform"),
        *_named(counted.c.behavior_hash, "behavior"),
        *_of(counted, "model_hash inference_device events uses"),
    )


daily_usage = _view("daily_usage", _daily_usage())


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
            *_of(_setups, "event_count first_seen last_seen"),
        ).where(_setups.c.labels_vary == 0),
        _of_varying_events(
            *_of(_events, "profile_id setup_id"),
            func.count(),
            func.min(_events.c.occurred_at),
            func.max(_events.c.occurred_at),
        ).group_by(_events.c.profile_id, _events.c.setup_id),
    ).subquery("parts")
    totals = (
        select(
            parts.c.profile_id,
            func.min(parts.c.setup_id).label("setup_id"),
            _total(func.sum(parts.c.event_count)).label("event_count"),
            func.min(parts.c.first_seen).label("first_seen"),
            func.max(parts.c.last_seen).label("last_seen"),
        )
        .group_by(parts.c.profile_id)
        .subquery("totals")
    )
    return select(
        *_PROFILE,
        _total(totals.c.profile_id).label("profile_id"),
        _total(totals.c.event_count).label("event_count"),
        *_of(totals, "first_seen last_seen"),
    ).join_from(totals, setups, setups.c.setup_id == totals.c.setup_id)


profiles = _view("profiles", _profiles())


def _models() -> Select[*tuple[Any, ...]]:
    """Files can differ and still hold one model. The file that was seen first stands for it."""
    same = setups.c.model_hash
    # A line in Unity's spelling can name the model, and says nothing of its file.
    first = [setups.c.file_sha256.is_(None), setups.c.first_seen, setups.c.setup_id]
    ranked = select(
        setups.c.setup_id,
        func.min(setups.c.first_seen).over(partition_by=same).label("first_seen"),
        func.max(setups.c.last_seen).over(partition_by=same).label("last_seen"),
        _total(func.sum(setups.c.event_count).over(partition_by=same)).label("event_count"),
        func.row_number().over(partition_by=same, order_by=first).label("place"),
    ).subquery("ranked")
    return (
        select(
            *_of(setups, "model_hash architecture_hash file_sha256 file_size_bytes"),
            *(
                setups.c[f"model_{name}"].label(name)
                for name in ("source", "source_version", "producer", "producer_version")
            ),
            *_of(setups, "framework api_version weight_size_bytes weight_count memory_size"),
            *_of(setups, "fixed_batch_size opset operators inputs outputs"),
            *_of(ranked, "first_seen last_seen event_count"),
        )
        .join_from(ranked, setups, setups.c.setup_id == ranked.c.setup_id)
        .where(ranked.c.place == 1)
    )


models = _view("models", _models())


def _of_each_event(items: FromClause) -> Select[*tuple[Any, ...]]:
    return select(_events.c.event_id, *list(items.c)[1:]).select_from(
        _WITH_SETUPS.join(items, items.c.spec_id == setups.c.spec_id)
    )


spec_observations = _view("spec_observations", select(tables.observations))
spec_actions = _view("spec_actions", select(tables.actions))
observations = _view("observations", _of_each_event(tables.observations))
actions = _view("actions", _of_each_event(tables.actions))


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

labels = _view(
    "labels",
    _labels(
        _events.c.event_id,
        _events.join(_setups, _setups.c.id == _events.c.setup_id),
        func.coalesce(_events.c.labels, _setups.c.labels),
    ),
)
profile_labels = _view(
    "profile_labels",
    _labels(_total(_labelled.c.profile_id).label("profile_id"), _labelled, _labelled.c.labels),
)
setup_labels = _view(
    "setup_labels", _labels(_setups.c.id.label("setup_id"), _setups, _setups.c.labels)
)

_own_pairs = pairs_of(_events.c.labels)
setup_event_labels = _view(
    "setup_event_labels",
    select(
        *_of(_events, "event_id occurred_at"),
        day_of(_events.c.occurred_at).label("day"),
        _events.c.setup_id,
        _events.c.labels.label("labels_json"),
        as_text(_own_pairs.c.key).label("key"),
        as_text(_own_pairs.c.value).label("value"),
    ).select_from(_events.join(_own_pairs, true())),
)


def _locations() -> Select[*tuple[Any, ...]]:
    spans, files = tables.locations, tables.project_models
    # An agent's source is its project, and a file is its own source.
    of_agent = func.nullif(spans.c.source_hash, spans.c.location_hash)
    return (
        select(
            spans.c.event_id,
            *_named(spans.c.location_hash, "location", "location"),
            *_of(spans, "agent_count first_seen last_seen ended_at"),
            *_named(func.coalesce(files.c.source_hash, of_agent), "project", "project"),
            files.c.is_referenced,
        )
        .outerjoin_from(spans, files, files.c.location_hash == spans.c.location_hash)
        .where(exists().where(_events.c.event_id == spans.c.event_id))
    )


def _game_of(source_hash: ColumnElement[str]) -> _Columns:
    """The game of a project, or of the project that a file lies in."""
    folders, sources = tables.projects, tables.sources
    enclosing = select(func.max(sources.c.project_hash)).where(sources.c.source_hash == source_hash)
    project_hash = func.coalesce(enclosing.correlate_except(sources).scalar_subquery(), source_hash)
    game = select(folders.c.game_hash).where(folders.c.project_hash == project_hash)
    return _named(game.correlate_except(folders).scalar_subquery(), "game")


locations = _view("locations", _locations())
projects = _view(
    "projects",
    select(
        *_named(tables.projects.c.project_hash, "project", "project"),
        *_named(tables.projects.c.game_hash, "game"),
        *_of(tables.projects, "is_current last_seen"),
    ),
)
findings = _view(
    "findings",
    select(
        tables.findings.c.event_id,
        *_named(tables.findings.c.behavior_hash, "behavior"),
        *_named(tables.findings.c.location_hash, "location", "location"),
        *_of(tables.findings, "code severity message found_at"),
        *_game_of(tables.findings.c.source_hash),
    ),
)
batches = _view(
    "batches",
    select(
        tables.batches.c.id.label("batch_id"),
        *_of(tables.batches, "started_at finished_at status"),
        (tables.batches.c.stored + tables.batches.c.duplicate + tables.batches.c.rejected).label(
            "read"
        ),
        *_of(tables.batches, "stored duplicate rejected unchanged waiting text_lines"),
    ),
)
rejections = _view(
    "rejections",
    select(
        *_of(tables.rejections, "batch_id rejected_at reason"),
        *_named(tables.rejections.c.location_hash, "location", "location"),
        *_of(tables.rejections, "line detail resolved_at"),
        *_game_of(tables.rejections.c.source_hash),
    ),
)
