"""Which stored run a run went on from. The two may be ingested in either order."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import func, select

from inference_events.records.run import Parent
from inference_events.store import views
from inference_events.store.catalog import tables, weights
from inference_events.store.database import Transaction

_runs, _checkpoints = tables.runs.c, tables.checkpoints.c


class _Link(NamedTuple):
    run_id: int | None = None
    step: int | None = None


def link_all(tx: Transaction) -> None:
    """A run that was just stored may be the parent of any other. This waits for the commit."""
    tx.gathered(_link_all, tuple)


def _link_all(tx: Transaction, _: object) -> None:
    rows = tx.execute(select(tables.runs).where(_runs.parent.is_not(None))).all()
    hints = {row.id: Parent.model_validate(row.parent) for row in rows}
    links = {
        row.id: (_by_name if hints[row.id].run_hash else _by_weights)(tx, row, hints[row.id])
        for row in rows
    }
    for row in rows:
        values = (*links[row.id], _steps_before(row.id, hints, links))
        if values != (row.parent_run_id, row.parent_step, row.steps_before):
            names = "parent_run_id", "parent_step", "steps_before"
            update = tables.runs.update().values(dict(zip(names, values, strict=True)))
            tx.execute(update.where(_runs.id == row.id))


def _by_name(tx: Transaction, run: Any, hint: Parent) -> _Link:
    """A name is used again and again, so it means the latest run that had begun by then."""
    named = select(tables.runs).where(_runs.run_hash == hint.run_hash, _runs.id != run.id)
    earlier = [
        row
        for row in tx.execute(named.order_by(_runs.started_at.nulls_first(), _runs.id))
        if not (row.started_at and run.started_at) or row.started_at < run.started_at
    ]
    own = [row for row in earlier if row.behavior_hash == run.behavior_hash]
    if not own and len(earlier) != 1:
        return _Link()
    parent = (own or earlier)[-1]
    # If the parent has trained on since, its last checkpoint is no longer the one that was loaded.
    has_gone_on = parent.updated_at and run.started_at and parent.updated_at > run.started_at
    if hint.step is not None or has_gone_on:
        return _Link(parent.id, hint.step)
    last = select(func.max(_checkpoints.step)).where(_checkpoints.run_id == parent.id)
    return _Link(parent.id, tx.execute(last).scalar() or parent.steps)


def _by_weights(tx: Transaction, run: Any, hint: Parent) -> _Link:
    """Other seeds have the same count of updates, and other weights."""
    saved = select(_checkpoints.run_id, _checkpoints.step, _checkpoints.original).where(
        _checkpoints.model_hash.is_(None), _checkpoints.original.is_not(None)
    )
    first = tx.execute(saved.where(_checkpoints.run_id == run.id).order_by("step")).first()
    earlier = select(_runs.id).where(_runs.started_at < (run.started_at or tx.now))
    fitting = _checkpoints.updates.in_(hint.updates), _checkpoints.run_id.in_(earlier)
    found = tx.execute(saved.where(*fitting, _checkpoints.run_id != run.id)).all()
    if not first or not found:
        return _Link()
    keys = {row.original for row in (first, *found)}
    of = weights.load(tx, tx.among(views.original_weights.c.original, keys))
    # Checkpoints between two updates have equal weights, and the last is the one that people load.
    near = [
        (distance, -(row.step or 0), row.run_id, _Link(row.run_id, row.step))
        for row in found
        if (distance := of[first.original].continues(of[row.original])) is not None
    ]
    return min(near)[-1] if near else _Link()


def _steps_before(
    run_id: int | None, hints: Mapping[int, Parent], links: Mapping[int, _Link]
) -> int | None:
    """What must be added to the run's own steps. None if a run on the way is not known."""
    total, seen = 0, set()
    while run_id is not None and run_id in hints and run_id not in seen:
        seen.add(run_id)
        link = links[run_id]
        if not hints[run_id].keeps_counting:
            if link.run_id is None or link.step is None:
                return None
            total += link.step
        run_id = link.run_id
    return None if run_id in seen else total
