"""Training runs. A run is read again as it goes on, and what it has lost meanwhile stays stored."""

from inference_events.store.catalog.runs.rows import (
    add_biases,
    forget_files,
    load,
    models_at,
    save,
    score_all,
)

__all__ = ["add_biases", "forget_files", "load", "models_at", "save", "score_all"]
