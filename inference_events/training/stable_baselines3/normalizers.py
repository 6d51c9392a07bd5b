"""Whether `VecNormalize` scaled a run's observations, after `vec_normalize.py`.

The wrapper may do rewards alone, and a save holds none of its settings. It holds the last
observation as the policy saw it, and some earlier one as the game gave it.
"""

import re
from array import array
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from inference_events.files import DISK
from inference_events.training.faults import Faults
from inference_events.training.stable_baselines3.pickles import (
    MAX_PICKLE_BYTES,
    literals,
    literals_of_field,
)

# `maybe` is a wrapper that may have done rewards alone. `unknown` may be no wrapper at all.
Sign = Literal["yes", "no", "unlikely", "maybe", "unknown"]

_DTYPE = re.compile(r"[biuf]\d")
_CLIP = 10
_MIN_VALUES = 4


def sign_in_save(data: Mapping[str, Any]) -> Sign:
    if not data.get("_last_original_obs"):
        return "no"
    seen, given = (literals_of_field(data.get(key)) for key in ("_last_obs", "_last_original_obs"))
    if _dtypes(seen) and seen == given:
        return "no"
    # The wrapper casts what it scales to float32.
    if _dtypes(seen) and "f4" not in _dtypes(seen):
        return "no"
    if _dtypes(seen) == {"f4"} and _dtypes(given) - {"f4"}:
        return "yes"
    # Scaling leaves no value past the default clip, and none that is exactly 1.
    sizes, given_sizes = _sizes(seen), _sizes(given)
    if any(size > _CLIP or size == 1 for size in sizes):
        return "unlikely"
    if sizes and sum(size > _CLIP for size in given_sizes) >= max(len(sizes) / 2, _MIN_VALUES):
        return "yes"
    # An off-policy algorithm fills `_last_original_obs` without any wrapper too.
    return "unknown" if "learning_starts" in data else "maybe"


def files_beside(zips: Iterable[str]) -> list[str]:
    """The files that may be a saved `VecNormalize`. RL Zoo's is a folder further down."""
    folders = {Path(path).parent for path in zips}
    patterns = ("*[Nn]orm*.pkl", "*/vecnormalize.pkl")
    return sorted({str(path) for f in folders for pattern in patterns for path in f.glob(pattern)})


def own_files(save: str) -> set[str]:
    """The names that `CheckpointCallback` and RL Zoo give the wrapper of this save."""
    stem = save[: -len(".zip")]
    beside = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1", stem, count=1)
    return {f"{beside}.pkl", str(Path(stem, "vecnormalize.pkl"))}


def sign_in_files(paths: Collection[str], faults: Faults) -> Sign | None:
    """What their `norm_obs` says, if the first and the last agree."""
    flags = set()
    for path in {min(paths), max(paths)} if paths else ():
        with faults.optional(path, "whether observations were normalized is"):
            values = literals(DISK.read_start(path, MAX_PICKLE_BYTES))
            if "norm_obs" in values[:-1]:
                flags.add(values[values.index("norm_obs") + 1] is True)
    return ("yes" if flags.pop() else "no") if len(flags) == 1 else None


def _dtypes(values: list[object]) -> set[str]:
    return {value for value in values if isinstance(value, str) and _DTYPE.fullmatch(value)}


def _sizes(values: list[object]) -> list[float]:
    """The absolute values of an observation that is all float32."""
    buffers = (v for v in values if isinstance(v, bytes | bytearray) and len(v) % 4 == 0)
    return list(map(abs, array("f", b"".join(buffers)))) if _dtypes(values) == {"f4"} else []
