"""A store's releases, runs, findings and rejections, in parts that each fit on a line."""

import json
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping
from typing import Any

from sqlalchemy import TableClause, select

from inference_events.event_store import EventStore
from inference_events.files.limits import MIB
from inference_events.records import Record
from inference_events.records.release import Release, ReleaseAgent, ReleaseFinding, in_order
from inference_events.records.run import ModelBias, ModelParent, ModelWeights
from inference_events.store import views
from inference_events.store.catalog import releases, runs, weights
from inference_events.store.database import Transaction
from inference_events.wire import store_records as wire

_PART_BYTES = MIB // 4
_CHECKPOINTS_AT_ONCE = 50
_CLEAR_COLUMNS = (
    "game_name",
    "behavior_name",
    "run_name",
    "project",
    "location",
    "culprit",
    "file_name",
)

_Row = Mapping[Any, Any]
# A field of `StoreRecords`, one of its records, and the clear texts behind that record's hashes.
_Item = tuple[str, Record, set[str]]


def parts(store: EventStore) -> Generator[str, None, None]:
    """Each is a JSON member. The same content gives the same bytes from either database."""
    part: dict[str, list[Any]] = defaultdict(list)
    names: set[str] = set()
    size_bytes = 0
    with store.reading() as tx:
        key_id = tx.execute(select(views.hash_key.c.hash_key_id)).scalar()
        for kind, record, own_names in _items(tx, with_file_names=store.privacy.keep_names):
            content = record.model_dump(mode="json")
            own_names = own_names if store.privacy.keep_names else set()
            own_bytes = len(json.dumps([content, *own_names]))
            if part and size_bytes + own_bytes > _PART_BYTES:
                yield _member(key_id, part, names)
                part, names, size_bytes = defaultdict(list), set(), 0
            part[kind].append(content)
            names |= own_names
            size_bytes += own_bytes
    if part:
        yield _member(key_id, part, names)


def _member(hash_key_id: str | None, part: Mapping[str, Any], names: set[str]) -> str:
    content = {"hash_key_id": hash_key_id, **part} | ({"names": sorted(names)} if names else {})
    return json.dumps({wire.KEY: content}, separators=(",", ":"))[1:-1]


def _items(tx: Transaction, *, with_file_names: bool) -> Iterator[_Item]:
    yield from _flat(tx, "projects", views.projects, wire.Project)
    yield from _flat(tx, "findings", views.findings, wire.Finding)
    yield from _releases(tx)
    yield from _runs(tx)
    yield from _flat(tx, "model_biases", views.model_biases, ModelBias)
    for model_hash, own in weights.load(tx, views.original_weights.c.kind != "save").items():
        yield "model_weights", ModelWeights(model_hash=model_hash, weights=own), set()
    yield from _flat(tx, "model_parents", views.stated_parents, ModelParent)
    if with_file_names:
        yield from _flat(tx, "file_names", views.file_names, wire.FileName)
    yield from _flat(tx, "rejections", views.rejections, wire.Rejection)


def _flat(tx: Transaction, kind: str, view: TableClause, record: type[Record]) -> Iterator[_Item]:
    order = (view.c[name].nulls_last() for name in record.model_fields)
    statement = select(view).order_by(*order).execution_options(yield_per=1000)
    for row in tx.execute(statement).mappings():
        yield kind, record.model_validate(dict(row)), _names(row)


def _releases(tx: Transaction) -> Iterator[_Item]:
    view = views.releases
    for row in tx.execute(select(view).order_by(view.c.game_hash, view.c.release)).mappings().all():
        agents, events, findings = (
            tx.execute(select(v).where(v.c.game_hash == row.game_hash, v.c.release == row.release))
            .mappings()
            .all()
            for v in (views.release_agents, views.release_events, views.release_findings)
        )
        own = {
            "agents": sorted((ReleaseAgent(**item) for item in agents), key=releases.agent_order),
            "event_ids": sorted(item.event_id for item in events),
            "findings": in_order(ReleaseFinding(**f) for f in findings)
            if row.has_findings
            else None,
        }
        yield "releases", Release(**row, **own), _names(row, *agents, *findings)


def _runs(tx: Transaction) -> Iterator[_Item]:
    """A run with many checkpoints or curves comes in several records, which the store joins."""
    view, saved = views.runs, views.checkpoints.c
    for row in tx.execute(select(view).order_by(view.c.run_id)).mappings().all():
        run, names = runs.load(tx, row.run_id), _names(row)
        if json.loads(row.settings) != run.settings:
            names.add(row.settings)
        located = select(saved.location_hash, saved.location).where(saved.run_id == run.id)
        paths = {item.location_hash: item.location for item in tx.execute(located) if item.location}
        bare = run.model_copy(update={"rewards": (), "curves": {}, "checkpoints": ()})
        for start in range(0, len(run.checkpoints) or 1, _CHECKPOINTS_AT_ONCE):
            own = run.checkpoints[start : start + _CHECKPOINTS_AT_ONCE]
            part = {"checkpoints": own, "rewards": () if start else run.rewards}
            places = {paths[item.location_hash] for item in own if item.location_hash in paths}
            yield "runs", bare.model_copy(update=part), names | places
        for name, curve in run.curves.items():
            yield "runs", bare.model_copy(update={"curves": {name: curve}}), set()


def _names(*rows: _Row) -> set[str]:
    return {row[column] for row in rows for column in _CLEAR_COLUMNS if row.get(column) is not None}
