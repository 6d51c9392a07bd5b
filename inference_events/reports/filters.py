"""An earlier import path of `inference_events.store.filters`, which programs may still use."""

from inference_events.store.filters import Filters

__all__ = ["Filters"]
