"""An earlier import path of `inference_events.diff.sides`, which programs may still use."""

from inference_events.diff.sides import Side, from_file, from_store

__all__ = ["Side", "from_file", "from_store"]
