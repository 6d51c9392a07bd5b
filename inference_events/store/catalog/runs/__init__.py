"""Training runs. A run is read again as it goes on, and what it has lost meanwhile stays stored."""

from inference_events.store.catalog.runs.rows import add_biases, load, models_at, save

__all__ = ["add_biases", "load", "models_at", "save"]
