"""Runs to rows, and back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from sqlalchemy import ColumnElement, func, select

from inference_events.records.course import nearest
from inference_events.records.ids import digest
from inference_events.records.run import Checkpoint, Curve, Run, key_of_save
from inference_events.records.scores import Scores, ranked
from inference_events.records.times import format_time
from inference_events.records.training_terms import export_failure
from inference_events.store import views
from inference_events.store.catalog import tables, weights
from inference_events.store.catalog.runs.joining import checkpoint_order, covers, join
from inference_events.store.catalog.runs.parents import link_all
from inference_events.store.database import Row, Transaction, row_of
from inference_events.store.steps import flag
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
        link_all(tx)
    return run not in namesakes


def score_all(tx: Transaction) -> None:
    """For a store from before scores were kept."""
    for run_id in tx.execute(select(tables.runs.c.id)).scalars().all():
        _write(tx, load(tx, run_id))


def forget_files(tx: Transaction, location_hashes: Collection[str]) -> None:
    """These files no longer hold the checkpoints that they held."""
    copy, saved = tables.checkpoint_copies.c, tables.checkpoints.c
    if not (known := set(location_hashes) - tx.absent(copy.location_hash, location_hashes)):
        return
    held = select(copy.checkpoint_id).where(tx.among(copy.location_hash, known))
    ids = set(tx.execute(held).scalars())
    tx.delete(copy.location_hash, known)
    other = select(func.min(copy.location_hash)).where(copy.checkpoint_id == saved.id)
    place = other.scalar_subquery()
    values = {
        "location_hash": func.coalesce(place, saved.location_hash),
        "has_file": flag(place.is_not(None)),
    }
    tx.execute(tables.checkpoints.update().where(tx.among(saved.id, ids)).values(values))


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
    """Only views are read, so that `export` can use it."""
    row = tx.execute(select(views.runs).where(views.runs.c.run_id == run_id)).mappings().one()
    point, curves = views.run_curves.c, defaultdict(list)
    points = select(point.name, point.step, point.value).where(point.run_id == run_id)
    for name, step, value in tx.execute(points.order_by(point.name, point.step)):
        curves[name].append((step, value))
    parts = {
        "id": run_id,
        "settings": row.hashed_settings,
        "rewards": curves.pop("reward", ()),
        "curves": curves,
        "checkpoints": _checkpoints_of(tx, run_id),
        "parent": row.parent_hint,
        "export_failed": bool(row.export_failure),
    }
    return Run.model_validate({**row, **parts})


def _checkpoints_of(tx: Transaction, run_id: int) -> list[Checkpoint]:
    table, biases = views.saved_checkpoints, views.checkpoint_biases
    bias_ids = defaultdict(list)
    own = select(biases.c.checkpoint_id, biases.c.bias_id).where(biases.c.run_id == run_id)
    for checkpoint_id, bias_id in tx.execute(own.order_by(biases.c.bias_id)):
        bias_ids[checkpoint_id].append(bias_id)
    is_its: ColumnElement[bool] = table.c.run_id == run_id
    keys = select(table.c.original).where(is_its, table.c.model_hash.is_(None))
    saves = weights.load(tx, views.original_weights.c.original.in_(keys))
    found = (
        Checkpoint.model_validate(
            {
                **row,
                "reward": row.reward if row.reward_source == "stated" else None,
                "weights": saves.get(row.original),
                "bias_ids": bias_ids[row.id],
            }
        )
        for row in tx.execute(select(table).where(is_its)).mappings()
    )
    return sorted(found, key=checkpoint_order)


def _with_same_weights(tx: Transaction, run: Run) -> list[Run]:
    biases = tables.checkpoint_biases.c
    bias_ids = {bias_id for item in run.checkpoints for bias_id in item.bias_ids}
    others = select(biases.run_id).where(
        tx.among(biases.bias_id, bias_ids), biases.run_id != run.id
    )
    return [load(tx, run_id) for run_id in set(tx.execute(others).scalars())] if bias_ids else []


def _delete(tx: Transaction, run: Run) -> None:
    tx.delete(tables.runs.c.id, [run.id])
    curves = tables.run_rewards, tables.run_curves
    for table in (*curves, tables.checkpoints, tables.checkpoint_biases, tables.scores):
        tx.delete(table.c.run_id, [run.id])


def _write(tx: Transaction, run: Run) -> None:
    if not tx.absent(tables.runs.c.id, [run.id]):
        _delete(tx, run)
    scores = Scores(run)
    tx.insert(tables.runs, [_run_row(run, scores)])
    tx.insert(tables.run_rewards, [(run.id, *point) for point in run.rewards])
    points = ((name, *point) for name, curve in run.curves.items() for point in curve)
    tx.insert(tables.run_curves, [(run.id, *point) for point in points])
    ids = [digest(run.id, *checkpoint_order(item)) for item in run.checkpoints]
    numbered = list(zip(ids, run.checkpoints, strict=True))
    files = {c.location_hash: key for key, c in numbered if c.has_file and c.location_hash}
    forget_files(tx, files)  # A trainer's script often saves each run under the name of the last.
    tx.insert(tables.checkpoint_copies, list(files.items()))
    tx.insert(tables.checkpoints, [_checkpoint_row(key, item, run) for key, item in numbered])
    tx.insert(
        tables.checkpoint_biases,
        [(bias_id, key, run.id) for key, item in numbered for bias_id in set(item.bias_ids)],
    )
    tx.insert(tables.scores, list(_score_rows(run, scores, ids)))
    weights.add(tx, {key_of_save(c.weights): c.weights for c in run.checkpoints if c.weights})


def _run_row(run: Run, scores: Scores) -> Row:
    times = {n: (t := getattr(run, n)) and format_time(t) for n in ("started_at", "updated_at")}
    return row_of(
        tables.runs,
        dict(run) | times,
        reward=run.rewards[-1][1] if run.rewards else None,
        score_name=scores.default,
        score=scores.last(scores.default) if scores.default else None,
        parent=run.parent and run.parent.model_dump(),
        export_failure=export_failure(run.versions.get("torch")) if run.export_failed else None,
        parent_run_id=None,
        parent_step=None,
        steps_before=None if run.parent else 0,
    )


def _checkpoint_row(key: int, item: Checkpoint, run: Run) -> Row:
    return (
        *(key, run.id, item.step, item.model_hash, item.matched_by, *_reward(item, run.rewards)),
        key_of_save(item.weights) if item.weights else item.model_hash,
        item.updates,
        item.location_hash,
        None if item.has_file is None else int(item.has_file),
    )


def _score_rows(run: Run, scores: Scores, ids: Sequence[int]) -> Iterator[Row]:
    for name in scores.names:
        scored = scores.of(name)
        better, best = ranked(scored, scores.rivals)
        for place, score in scored.items():
            better_id = ids[better[place]] if place in better else None
            yield ids[place], name, run.id, *score, int(place == best), better_id


def _reward(checkpoint: Checkpoint, curve: Curve) -> Row:
    """The reward, its source, and the step that it is of. A final model is at the curve's end."""
    step = checkpoint.step
    if checkpoint.reward is not None:
        return checkpoint.reward, "stated", step
    if not curve:
        return None, None, None
    at, reward = curve[-1 if step is None else nearest(curve, step)]
    return reward, "nearest", at
