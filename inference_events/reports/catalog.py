"""The reports. A new one is a function that returns SQL, and an entry in `REPORTS`."""

from collections.abc import Callable
from dataclasses import dataclass

from inference_events.reports import files, health, history, inventory, overview, usage
from inference_events.reports.request import Request


@dataclass(frozen=True)
class Report:
    """`counts` tells the reader what is counted.

    `shown` are the table's columns, if not all. A narrow terminal goes without those in brackets.
    """

    sql: Callable[[Request], str]
    answers: str
    counts: str
    shown: str = ""
    if_empty: str = "No events"

    def columns(self, *, is_narrow: bool = False) -> list[str]:
        return [name.strip("[]") for name in self.shown.split() if not is_narrow or name[0] != "["]


_BOTH = "Uses leave out files and checkpoints that only lie in a folder."

REPORTS = {
    "overview": Report(overview.overview, "The headline figures", _BOTH),
    "models": Report(
        inventory.models,
        "Each model's uses, behaviors and size",
        _BOTH,
        "model behavior [behaviors] events uses weights [first_day] last_day",
    ),
    "behaviors": Report(
        inventory.behaviors,
        "The current model of each behavior",
        f"{_BOTH} The model is that of the latest use, or else of the latest file.",
        "behavior model [origin] [models] events uses last_seen",
    ),
    "usage": Report(usage.usage, "Events per day, with --by and --per", _BOTH),
    "history": Report(
        history.history,
        "Which model a behavior had when, and what changed",
        "Counts uses only, unless --origin asks for files or checkpoints. "
        "A + marks a span that ran side by side with another.",
        "behavior model change first_seen [last_seen] events",
        "No uses",
    ),
    "training": Report(
        inventory.training,
        "Each run's checkpoints, and how many projects use them",
        "Counts checkpoints, which are no uses, and the projects that refer to each now.",
        "run behavior step reward model projects",
        "No checkpoints of a training run",
    ),
    "unused": Report(
        files.unused,
        "Models in a project that nothing refers to",
        "Counts files, which are no uses. A model that is loaded by a computed path may be listed.",
        "[model] file_size project location",
        "No unused models in a project",
    ),
    "duplicates": Report(
        files.duplicates,
        "One model in several places",
        "Counts files, which are no uses. Copies hold the same model, but their bytes may differ.",
        "model copies file_size location",
        "No duplicates",
    ),
    "problems": Report(
        health.problems,
        "Current findings and rejections",
        "Counts the errors, warnings and rejections that still stand.",
        "severity code behavior location message",
        "No problems",
    ),
    "batches": Report(
        health.batches,
        "Each run of ingest, and what it did",
        "Counts runs of ingest, to which only --since and --until apply.",
        "batch_id started_at status [read] stored duplicate rejected unchanged [waiting]",
        "No batches",
    ),
}
