"""Each report's statement."""

from inference_events.reports import files, health, history, inventory, overview, usage

STATEMENTS = {
    "overview": overview.overview,
    "models": inventory.models,
    "behaviors": inventory.behaviors,
    "usage": usage.usage,
    "history": history.history,
    "training": inventory.training,
    "unused": files.unused,
    "duplicates": files.duplicates,
    "problems": health.problems,
    "batches": health.batches,
}
