"""What summaries and failures may say. The senders keep to the same limits and buckets."""

from functools import lru_cache
from math import copysign, log2
from typing import Literal

SUMMARY, FAILURE = "summary", "failure"

FailureReason = Literal["model-missing", "load-failed", "inference-error", "fell-back"]

# Of one summary.
MAX_BUCKETS = 512
MAX_OUTCOMES = 32
MAX_OUTCOME_VALUES = 1000
MAX_DECISIONS = 10**12
# The squares of any number of such values still have a finite sum.
MAX_VALUE = 1e100

SHORTEST_MS, LONGEST_MS = 0.001, 3_600_000


@lru_cache(4096)
def latency_bucket(milliseconds: float) -> float:
    """A time that is at most 2.3% away. From the shortest to the longest there are 509."""
    return bucket(min(max(milliseconds, SHORTEST_MS), LONGEST_MS), steps=16)


def bucket(value: float, steps: int) -> float:
    """The nearest of `steps` values to each doubling, in four digits. A stored format."""
    if abs(value) < 1 / MAX_VALUE:
        return 0.0
    return copysign(_rounded(round(steps * log2(abs(value))) / steps), value)


@lru_cache(4096)
def _rounded(exponent: float) -> float:
    return float(f"{2**exponent:.4g}")
