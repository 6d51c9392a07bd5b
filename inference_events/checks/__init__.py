"""Does a model fit its agent and its runtime? A check is a function and a line in `fit._CHECKS`."""

from inference_events.checks.fit import check_model, check_placement
from inference_events.checks.paths import check
from inference_events.checks.results import CheckResult, Place, Verdict, verdict_of

__all__ = [
    "CheckResult",
    "Place",
    "Verdict",
    "check",
    "check_model",
    "check_placement",
    "verdict_of",
]
