"""An earlier import path of `inference_events.diff.compare`, which programs may still use."""

from inference_events.diff.compare import compare

__all__ = ["compare"]
