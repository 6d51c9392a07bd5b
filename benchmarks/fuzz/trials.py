"""Trying inputs, and counting how they end."""

import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.fuzz.oversized import OVERSIZED
from benchmarks.fuzz.targets import Target, prepare
from inference_events import InputError

MUTANT_CAP_SECONDS = 2
OVERSIZED_CAP_SECONDS = 20


def outcome(read: Callable[[], None], cap_seconds: float) -> str:
    """`read`, `refused`, or what went wrong."""
    start = time.process_time()
    try:
        read()
        result = "read"
    except InputError:
        result = "refused"
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    return result if time.process_time() - start <= cap_seconds else "too slow"


def fuzz(target: Target, inputs: int, seed: int) -> Counter[str]:
    """Count the outcomes. The first input of each kind of fault is kept in the system's temp."""
    outcomes: Counter[str] = Counter()
    seeds, path = target.seeds(), Path(target.path)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare()
        for index in range(inputs if seeds else 0):
            random = Random(f"{seed} {target.name} {index}")
            data = target.mutate(random.choice(seeds), random)
            path.write_bytes(data)
            os.utime(path, (time.time() - 60,) * 2)  # `ingest` waits a moment for a fresh file.
            result = outcome(partial(target.read, path), MUTANT_CAP_SECONDS)
            if result not in ("read", "refused") and result not in outcomes:
                with tempfile.NamedTemporaryFile(suffix=path.suffix, delete=False) as kept:
                    kept.write(data)
                print(f"{target.name}: {result}: {kept.name}", file=sys.stderr)
            outcomes[result] += 1
    return outcomes


def try_oversized(name: str) -> str:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare()
        start = time.perf_counter()
        result = outcome(OVERSIZED[name], OVERSIZED_CAP_SECONDS)
        print(f"{name:36}{result} in {time.perf_counter() - start:.1f} s", flush=True)
    return result
