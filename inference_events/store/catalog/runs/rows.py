"""Runs to rows, and back."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial

from sqlalchemy import select

from inference_events.records.ids import digest
from inference_events.records.run import Checkpoint, Curve, Run
from inference_events.records.times import format_time
from inference_events.store import views
from inference_events.store.catalog import tables
from inference_events.store.catalog.runs.joining import checkpoint_order, covers, join
from inference_events.store.database import Row, Transaction, row_of
from inference_events.store.streams.kinds import USES


def save(tx: Transaction, run: Run) -> bool:
    """Add a run, or join it to what is stored of it. False if that changes nothing."""
    runs = tables.runs.c
    same_name = select(runs.id).where(
        runs.run_hash == run.run_hash, runs.behavior_hash.is_not_distinct_from(run.behavior_hash)
    )
    namesakes = [load(tx, run_id) for run_id in sorted(tx.execute(same_name).scalars())]
    run = join(run, namesakes)
    relatives = _with_same_weights(tx, run)
    if any(covers(other, run) for other in relatives):
        return False
    for other in filter(partial(covers, run), relatives):
        _delete(tx, other)
    if run not in namesakes:
        _write(tx, run)
    return run not in namesakes


def models_at(tx: Transaction, location_hashes: Collection[str]) -> dict[str, str]:
    """The hash of the model in each of these files that `ingest` has stored."""
    locations = tables.locations.c
    placed = select(locations.event_id, locations.source_hash).where(
        tx.among(locations.source_hash, location_hashes), locations.ended_at.is_(None)
    )
    rows = tx.execute(placed).all()
    events = tx.find_events(USES.rows, {event_id for event_id, _ in rows}).subquery()
    setups = views.setups.c
    hashes = select(events.c.event_id, setups.model_hash).where(
        setups.setup_id == events.c.setup_id
    )
    by_event = {row.event_id: row.model_hash for row in tx.execute(hashes)}
    return {place: by_event[event_id] for event_id, place in rows if event_id in by_event}


def add_biases(tx: Transaction, by_model: Iterable[tuple[str, int]]) -> None:
    tx.merge(tables.model_biases, list(dict(by_model).items()))


def load(tx: Transaction, run_id: int) -> Run:
    """Only views are read, so that `export` can use this."""
    rewards = views.run_rewards.c
    row = tx.execute(select(views.runs).where(views.runs.c.run_id == run_id)).mappings().one()
    curve = select(rewards.step, rewards.reward).where(rewards.run_id == run_id)
    parts = {
        "id": run_id,
        "settings": row["hashed_settings"],
        "rewards": list(map(tuple, tx.execute(curve.order_by(rewards.step)))),
        "checkpoints": _checkpoints_of(tx, run_id),
    }
    return Run.model_validate({**row, **parts})


def _checkpoints_of(tx: Transaction, run_id: int) -> list[Checkpoint]:
    view, biases = views.checkpoints, views.checkpoint_biases
    bias_ids = defaultdict(list)
    own = select(biases.c.checkpoint_id, biases.c.bias_id).where(biases.c.run_id == run_id)
    for checkpoint_id, bias_id in tx.execute(own.order_by(biases.c.bias_id)):
        bias_ids[checkpoint_id].append(bias_id)
    found = {}
    for row in tx.execute(select(view).where(view.c.run_id == run_id)):
        is_own = row.matched_by != "weights"
        found[row.checkpoint_id] = Checkpoint(
            step=row.step,
            reward=row.reward if row.reward_source == "stated" else None,
            model_hash=row.model_hash if is_own else None,
            matched_by=row.matched_by if is_own else None,
            bias_ids=tuple(bias_ids[row.checkpoint_id]),
        )
    return sorted(found.values(), key=checkpoint_order)


def _with_same_weights(tx: Transaction, run: Run) -> list[Run]:
    biases = tables.checkpoint_biases.c
    bias_ids = {bias_id for item in run.checkpoints for bias_id in item.bias_ids}
    others = select(biases.run_id).where(
        tx.among(biases.bias_id, bias_ids), biases.run_id != run.id
    )
    return [load(tx, run_id) for run_id in set(tx.execute(others).scalars())] if bias_ids else []


def _delete(tx: Transaction, run: Run) -> None:
    tx.delete(tables.runs.c.id, [run.id])
    for table in (tables.run_rewards, tables.checkpoints, tables.checkpoint_biases):
        tx.delete(table.c.run_id, [run.id])


def _write(tx: Transaction, run: Run) -> None:
    _delete(tx, run)
    reward = run.rewards[-1][1] if run.rewards else None
    times = {n: (t := getattr(run, n)) and format_time(t) for n in ("started_at", "updated_at")}
    tx.insert(tables.runs, [row_of(tables.runs, dict(run) | times, reward=reward)])
    tx.insert(tables.run_rewards, [(run.id, *point) for point in run.rewards])
    ids = [digest(run.id, *checkpoint_order(item)) for item in run.checkpoints]
    numbered = list(zip(ids, run.checkpoints, strict=True))
    tx.insert(
        tables.checkpoints,
        [
            (key, run.id, c.step, c.model_hash, c.matched_by, *_reward(c, run.rewards))
            for key, c in numbered
        ],
    )
    tx.insert(
        tables.checkpoint_biases,
        [(bias_id, key, run.id) for key, item in numbered for bias_id in set(item.bias_ids)],
    )


def _reward(checkpoint: Checkpoint, curve: Curve) -> Row:
    """The reward, its source, and the step that it is of. A final model is at the curve's end."""
    step = checkpoint.step
    if checkpoint.reward is not None:
        return checkpoint.reward, "stated", step
    if not curve:
        return None, None, None
    wanted = curve[-1][0] if step is None else step
    after = bisect_left(curve, (wanted,))
    at, reward = min(curve[max(after - 1, 0) : after + 1], key=lambda point: abs(point[0] - wanted))
    return reward, "nearest", at
