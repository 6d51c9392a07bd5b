"""Which models have the weights of which originals. An original is a model or a trainer's save.

Each pair is compared once, when the later of the two arrives, so their order does not matter.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import ColumnElement, select

from inference_events.records.training_terms import Kin
from inference_events.records.weights import Weights, kinships
from inference_events.store import views
from inference_events.store.catalog import tables
from inference_events.store.database import Transaction

# Beside copies. So the checkpoints of one trainer are not compared with each other.
_MAY_BE_KIN = {
    "model": ("save", "rounded"),
    "save": ("model", "rounded"),
    "rounded": ("model", "save"),
}
_MAX_UNSTORED = 100  # Each is a part of a statement, of which SQLite takes 500.


def add(tx: Transaction, by_original: Mapping[str, Weights | None]) -> None:
    """The caller holds the lock of scans, or two writers could miss each other's."""
    new = _absent(tx, by_original)
    rows = [(key, w.id, w.kind, int(w.has_normalizer), w.tensors) for key, w in sorted(new.items())]
    tx.insert(tables.weights, rows)
    tx.gathered(_find_kin, dict[str, Weights]).update(new)


def _find_kin(tx: Transaction, new: dict[str, Weights]) -> None:
    if found := _kin_of(tx, new):
        _add_kin(tx, found)


def state_parents(tx: Transaction, parents: Mapping[str, str]) -> None:
    """By a model's hash, the original that its owner says it was made from."""
    if parents:
        tx.delete(tables.parents.c.model_hash, parents)
        tx.insert(tables.parents, sorted(parents.items()))
        _add_kin(tx, [])


def unstored_kin(tx: Transaction, by_model: Mapping[str, Weights | None]) -> dict[str, list[Kin]]:
    """What `add` would find for each of these models that is new. It writes nothing."""
    new, found = _absent(tx, by_model), defaultdict(list)
    for item in _kin_of(tx, new):
        if item.model_hash in new:
            found[item.model_hash].append(item)
    return {key: its[:_MAX_UNSTORED] for key, its in found.items()}


def stored_weights(tx: Transaction, model_hash: str) -> tuple[Weights | None, frozenset[str]]:
    """A stored model's weights, and the originals that it is derived from or stated to be."""
    kin = views.kinships.c
    parents = select(kin.original).where(kin.model_hash == model_hash, kin.matched_by != "weights")
    own = load(tx, views.original_weights.c.original == model_hash)
    return own.get(model_hash), frozenset(row.original for row in tx.execute(parents))


def _absent(tx: Transaction, by_original: Mapping[str, Weights | None]) -> dict[str, Weights]:
    keys = tx.absent(views.original_weights.c.original, by_original)
    return {key: item for key, item in by_original.items() if item and key in keys}


def _kin_of(tx: Transaction, new: Mapping[str, Weights]) -> list[Kin]:
    """What these originals are to each other and to the stored ones."""
    if not new:
        return []
    column, kinds = views.original_weights.c, {item.kind for item in new.values()}
    others = {kind for own in kinds for kind in _MAY_BE_KIN[own]}
    is_copy = tx.among(column.weights_id, {item.id for item in new.values()})
    stored = load(tx, is_copy | column.kind.in_(sorted(others)))
    holders = defaultdict(set)
    for key, item in (*stored.items(), *new.items()):
        holders[item.id].add(key)
    fresh, old = list(new.values()), [item for key, item in stored.items() if key not in new]
    copies = [(item, item, "weights") for item in fresh]
    found = {
        Kin(key, other, how)
        for model, original, how in (*copies, *kinships(fresh, fresh + old), *kinships(old, fresh))
        for key in holders[model.id]
        for other in holders[original.id]
        if key != other and (key in new or other in new)
    }
    return sorted(found)


def load(tx: Transaction, condition: ColumnElement[bool]) -> dict[str, Weights]:
    rows = tx.execute(
        select(views.original_weights).where(condition).order_by(views.original_weights.c.original)
    )
    return {
        row.original: Weights.model_construct(
            id=row.weights_id,
            kind=row.kind,
            has_normalizer=bool(row.has_normalizer),
            tensors=row.tensors,
        )
        for row in rows
    }


def _add_kin(tx: Transaction, found: Sequence[Kin]) -> None:
    """A model with a stated parent comes from all that the parent comes from, now or later."""
    table = tables.kinships
    tx.execute(table.delete().where(table.c.matched_by == "stated"))
    tx.insert(table, found)
    parents = {row.model_hash: row.original for row in tx.execute(select(tables.parents))}
    originals = defaultdict(set)
    for row in tx.execute(select(table)) if parents else ():
        originals[row.model_hash].add(row.original)
    stated = []
    for model_hash, parent in parents.items():
        reached, pending = {model_hash}, {parent}
        while pending:
            reached.add(key := pending.pop())
            pending |= (originals[key] | {parents.get(key, key)}) - reached
        others = reached - {model_hash} - originals[model_hash]
        stated += [Kin(model_hash, key, "stated") for key in others]
    tx.insert(table, sorted(stated))
