"""Does a model fit its agent and its runtime? A check is a function and a line in `fit._CHECKS`."""

from inference_events.lazy import lazy_names

# Every command imports `diff.display`, and must not wait for the checks.
__getattr__ = lazy_names(__name__, fit="check_model")
