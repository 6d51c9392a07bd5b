"""Adding events. The caller holds the write lock, so what it finds absent stays so."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import BindParameter, bindparam, case, select

from inference_events.records.entry import Entry, Known, Profile
from inference_events.store import tables
from inference_events.store.database import Transaction
from inference_events.store.tables import events, profiles, pruned


def known(tx: Transaction, event_ids: Collection[str]) -> dict[str, Known]:
    event_ids = sorted(event_ids)  # In this order each page of the index is read once.
    facts = (profiles.c[name] for name in Known._fields[1:])
    rows = tx.execute(
        select(events.c.event_id, events.c.occurred_at, *facts)
        .join_from(events, profiles, profiles.c.id == events.c.profile_id)
        .where(tx.among(events.c.event_id, event_ids))
    )
    found = {row[0]: Known._make(row[1:]) for row in rows}
    if tx.execute(pruned.select().limit(1)).first():
        gone = tx.execute(pruned.select().where(tx.among(pruned.c.event_id, event_ids)))
        found |= dict.fromkeys(gone.scalars(), Known())
    return found


def add_entries(tx: Transaction, entries: Sequence[Entry]) -> None:
    """Store entries whose ids are not `known`."""
    rows = [(id_, time or tx.now, tx.now, profile.id) for id_, time, profile in entries]
    times: dict[int, list[str]] = defaultdict(list)
    for _, time, _, profile_id in rows:
        times[profile_id].append(time)
    by_id = {entry.profile.id: entry.profile for entry in entries}
    new = tx.absent(profiles.c.id, by_id)
    _add_profiles(tx, [profile for profile in by_id.values() if profile.id in new], times)
    _count(tx, {id_: times[id_] for id_ in by_id.keys() - new})
    tx.copy(events, rows)


def _add_profiles(tx: Transaction, new: list[Profile], times: Mapping[int, list[str]]) -> None:
    models = {profile.model_id: profile.event.model for profile in new}
    new_models = tx.absent(tables.models.c.id, models)
    tx.insert(tables.models, [{"id": id_, **models[id_].model_dump()} for id_ in new_models])
    _add_specs(tx, new)
    rows = [
        {
            "id": profile.id,
            "content_id": profile.content_id,
            "labels": profile.labels,
            "event_count": len(times[profile.id]),
            "first_seen": min(times[profile.id]),
            "last_seen": max(times[profile.id]),
            **profile.columns(),
        }
        for profile in new
    ]
    tx.insert(profiles, rows)
    tx.copy(tables.labels, [(p.id, *label) for p in new for label in p.labels.items()])


def _add_specs(tx: Transaction, new: list[Profile]) -> None:
    by_id = {profile.spec_id: profile.event for profile in new}
    specs: list[dict[str, Any]] = []
    observations: list[dict[str, Any]] = []
    actions: list[dict[str, Any]] = []
    for spec_id in tx.absent(tables.specs.c.id, by_id):
        spec = by_id[spec_id].model_dump(
            include={"spec_origin", "actuators", "action_spec", "observation_specs"}
        )
        spec |= spec.pop("action_spec")
        observations += _numbered(spec_id, spec.pop("observation_specs"))
        actions += _numbered(spec_id, spec.pop("actions"))
        specs.append({"id": spec_id, **spec})
    tx.insert(tables.specs, specs)
    tx.insert(tables.observations, observations)
    tx.insert(tables.actions, actions)


def _numbered(spec_id: int, items: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"spec_id": spec_id, "position": n, **item} for n, item in enumerate(items)]


def _count(tx: Transaction, times: Mapping[int, list[str]]) -> None:
    first: BindParameter[str] = bindparam("first")
    last: BindParameter[str] = bindparam("last")
    statement = (
        profiles.update()
        .where(profiles.c.id == bindparam("profile_id"))
        .values(
            event_count=profiles.c.event_count + bindparam("count"),
            first_seen=case((profiles.c.first_seen > first, first), else_=profiles.c.first_seen),
            last_seen=case((profiles.c.last_seen < last, last), else_=profiles.c.last_seen),
        )
    )
    rows = [
        {"profile_id": id_, "count": len(new), "first": min(new), "last": max(new)}
        for id_, new in times.items()
    ]
    tx.execute_many(statement, rows)
