"""Whether a call of `learn` began with trained weights, after `learn` of both base algorithms.

A save does not name what was loaded. But `_n_updates` is never reset, so what is left of it
without this call's own updates is the count of the save that it began with.
"""

import math
from collections.abc import Mapping
from typing import Any

from inference_events.training.output import FoundParent, number, step_of
from inference_events.training.stable_baselines3.pickles import literals_of_field

_MAX_COUNTS = 256
_MAX_UPDATES = 2**62  # A longer range has no `len`.


def parent_of(data: Mapping[str, Any]) -> FoundParent | None:
    """None wherever the save may have been trained from scratch."""
    updates, step = step_of(data.get("_n_updates")), step_of(data.get("num_timesteps"))
    first_step = step_of(data.get("_num_timesteps_at_start")) or 0
    # One that was only loaded and saved again has the `n_envs` of another game.
    if updates is None or step is None or data.get("_last_obs", True) is None:
        return None
    own = _own_updates(data, first_step, step) if step >= first_step else range(0)
    if not first_step and not (own and updates > own[-1]):
        return None
    counts = sorted(updates - n for n in own if n <= updates) if len(own) <= _MAX_COUNTS else ()
    return FoundParent(updates=tuple(counts), keeps_counting=first_step > 0)


def _own_updates(data: Mapping[str, Any], first_step: int, step: int) -> range:
    """How many this call can have made. Empty if there is no telling."""
    is_off_policy = "learning_starts" in data
    frequency = _train_frequency(data) if is_off_policy else step_of(data.get("n_steps"))
    if not (size := (frequency or 0) * (step_of(data.get("n_envs")) or 0)):
        return range(0)
    most, rest = divmod(step - first_step, size)
    if is_off_policy:
        most -= max((step_of(data["learning_starts"]) or 0) - first_step, 0) // size
        each = size if data.get("gradient_steps") == -1 else step_of(data.get("gradient_steps"))
    else:
        each = step_of(data.get("n_epochs", 1))
    if not each:
        return range(0)
    least, stride = most, each
    if not rest and not _is_noted(data, step):
        # A callback saves at a rollout's last step, before that rollout's updates.
        least = most - 1
        most -= _is_noted(data, step - (data["n_envs"] if is_off_policy else size))
    elif not rest and step < data["_total_timesteps"]:
        # It was interrupted, perhaps between two of them.
        least, stride = most - 1, 1
    least, most = max(least, 0), max(most, 0)
    if "n_epochs" in data and data.get("target_kl") is not None:  # It may stop after any epoch.
        return range(least, min(most * each, _MAX_UPDATES) + 1)
    return range(least * each, most * each + 1, stride)


def _train_frequency(data: Mapping[str, Any]) -> int | None:
    """None where it counts episodes, whose lengths are not known."""
    values = literals_of_field(data.get("train_freq"))
    return next(filter(None, map(step_of, values)), None) if "step" in values else None


def _is_noted(data: Mapping[str, Any], step: int) -> bool:
    """Whether progress was last noted at this step. That follows the step's callbacks."""
    total = step_of(data.get("_total_timesteps"))
    remaining = number(data.get("_current_progress_remaining"), -1e15, 1)
    if not total or remaining is None:
        return False
    return math.isclose((1 - remaining) * total, step, abs_tol=0.5, rel_tol=0)
