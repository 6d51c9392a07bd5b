"""Does a model fit its agent and its runtime? A check is a function and a line in `fit._CHECKS`."""

from inference_events.checks.fit import check_model
from inference_events.checks.located import check_agent
from inference_events.checks.paths import check
from inference_events.checks.results import CheckResult, Location, verdict_of
from inference_events.records import Verdict

__all__ = [
    "CheckResult",
    "Location",
    "Verdict",
    "check",
    "check_agent",
    "check_model",
    "verdict_of",
]
