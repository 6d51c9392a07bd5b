"""Which stored run a newly read one is, and what the two make together."""

from collections.abc import Iterator, Sequence

from inference_events.records.ids import digest
from inference_events.records.run import Checkpoint, Run

_FACTS = Run.model_fields.keys() - {"id", "steps", "curves", "checkpoints"}


def join(run: Run, namesakes: Sequence[Run]) -> Run:
    """`namesakes` are the stored runs with its name and behavior. It may be one of them."""
    stored = next((other for other in namesakes if _is_same(run, other)), None)
    earlier = [other for other in namesakes if other is not stored and _began_before(other, run)]
    own = list(_without_leftovers(run, earlier))
    steps = [run.steps, stored.steps if stored else None, *(item.step for item in own)]
    run = run.model_copy(update={"steps": max((n for n in steps if n is not None), default=None)})
    if stored is None:
        checkpoints = _distinct(own)
        first = run.started_at, run.rewards[:1], list(map(checkpoint_order, checkpoints[:1]))
        run_id = run.id or digest(run.run_hash, run.behavior_hash, repr(first))
        return run.model_copy(update={"id": run_id, "checkpoints": checkpoints})
    # A copy from before the run ended, or one without its log, only fills the gaps.
    older, newer = sorted(
        (stored, run), key=lambda one: (bool(one.starts), str(one.updated_at or ""))
    )
    return stored.model_copy(
        update={name: getattr(newer, name) or getattr(older, name) for name in _FACTS}
        | {
            "steps": run.steps,
            "curves": older.curves | newer.curves,
            "checkpoints": _distinct([*_overwritten(_outgrown(stored, run), own), *own]),
        }
        # The files that can rule a normalizer out may be saved later than the first checkpoint.
        | ({"normalizer": run.normalizer} if any(item.weights for item in own) else {})
    )


def checkpoint_order(item: Checkpoint) -> tuple[bool, int, str, tuple[int, ...]]:
    return item.step is None, item.step or 0, item.model_hash or "", item.bias_ids


def covers(logged: Run, other: Run) -> bool:
    """Whether `other` is only saved checkpoints of this run, which were read without its log."""
    saved, own = ({item.bias_ids for item in one.checkpoints} for one in (other, logged))
    return bool(logged.starts) and not other.starts and saved <= own


def _is_same(run: Run, other: Run) -> bool:
    """Names such as `ppo` and `test` come again and again, so a run is known by how it began."""
    if run.id == other.id:
        return True
    if run.started_at and run.started_at == other.started_at:
        return not (run.rewards and other.rewards) or run.rewards[0] == other.rewards[0]
    # Before any training, one seed gives one model.
    ours, theirs = (
        {
            item.model_hash or item.bias_ids or (item.step, item.reward)
            for item in one.checkpoints
            if item.step != 0
        }
        for one in (run, other)
    )
    return not (run.starts and other.starts) and (ours == theirs or not ours.isdisjoint(theirs))


def _began_before(one: Run, other: Run) -> bool:
    return bool(one.started_at and other.started_at and one.started_at < other.started_at)


def _without_leftovers(run: Run, earlier: Sequence[Run]) -> Iterator[Checkpoint]:
    """`--force` leaves an old run's checkpoints, and its rewards until the new run ends."""
    old = [item for other in earlier for item in other.checkpoints]
    models = {(item.step, item.model_hash) for item in old if item.model_hash}
    rewards = {(item.step, item.reward) for item in old}
    for item in run.checkpoints:
        has_old_reward = (item.step, item.reward) in rewards
        if not (has_old_reward if _is_bare(item) else (item.step, item.model_hash) in models):
            yield item.model_copy(update={"reward": None}) if has_old_reward else item


def _is_bare(item: Checkpoint) -> bool:
    return not (item.model_hash or item.bias_ids or item.weights)


def _outgrown(stored: Run, run: Run) -> list[Checkpoint]:
    """A final model that the run has gone past was saved at the step where it then stood."""
    finals = {item.model_hash for item in run.checkpoints if item.step is None}
    has_gone_on = finals and (run.steps or 0) > (stored.steps or 0)
    return [
        item.model_copy(update={"step": stored.steps})
        if has_gone_on and item.step is None and item.model_hash not in finals
        else item
        for item in stored.checkpoints
    ]


def _overwritten(stored: Sequence[Checkpoint], own: Sequence[Checkpoint]) -> list[Checkpoint]:
    """What a file held before is gone, unless `own` has it again."""
    places = {item.location_hash for item in own} - {None}
    return [
        item.model_copy(update={"has_file": False}) if item.location_hash in places else item
        for item in stored
    ]


def _distinct(checkpoints: Sequence[Checkpoint]) -> tuple[Checkpoint, ...]:
    """Each once, and without those that only repeat part of another."""
    rewards = {item.step: item.reward for item in checkpoints if item.reward is not None}
    steps_with_models = {item.step for item in checkpoints if item.model_hash}
    models_with_steps = {item.model_hash for item in checkpoints if item.step is not None}

    def adds_nothing(item: Checkpoint) -> bool:
        if item.model_hash:
            return item.step is None and item.model_hash in models_with_steps
        return _is_bare(item) and item.step in steps_with_models

    in_place_last = sorted(checkpoints, key=lambda item: bool(item.has_file))
    kept = {checkpoint_order(item): item for item in in_place_last if not adds_nothing(item)}
    return tuple(
        item.model_copy(update={"reward": rewards.get(item.step)})
        for _, item in sorted(kept.items())
    )
