"""What summaries and failures may say. The senders keep to the same limits and buckets."""

from functools import lru_cache
from math import log2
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
    """A time that is at most 2.3% away. There are 16 to each doubling, and 508 in all."""
    step = round(16 * log2(min(max(milliseconds, SHORTEST_MS), LONGEST_MS)))
    return float(f"{2 ** (step / 16):.4g}")
