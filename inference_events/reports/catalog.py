"""Every report, in one declaration each. `--help` lists them, so this imports no SQLAlchemy."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from inference_events.reports.request import DIMENSIONS, Request

if TYPE_CHECKING:
    from inference_events.event_store import EventStore
    from inference_events.reports.answers import Answer
    from inference_events.reports.display import Row
    from inference_events.store.steps import Statement


@dataclass(frozen=True)
class Report:
    """`function` is in this package, and gives its statement. `counts` says what is counted.

    A report that needs statistics cannot be one SQL text, and is `worked_out` by another function.
    `beside` adds figures of another report to the rows of its table.

    `shown` are the table's columns, if not all. A narrow terminal goes without those in brackets.
    `game` is left out unless the rows are of several games. `on_page` are the columns for
    `Page.table`. `by` is what `--by` may name, and `options` are the others that only some reports
    take.
    """

    function: str
    answers: str
    counts: str
    shown: str = ""
    if_empty: str = "No events"
    on_page: str = ""
    by: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    worked_out: str = ""
    beside: str = ""

    def statement(self, request: Request) -> "Statement":
        statement: Statement = _function(self.function)(request)
        return statement

    def answer(self, store: "EventStore", request: Request) -> "Answer":
        answer: Answer = _function(self.worked_out)(store, request)
        return answer

    def for_table(
        self, store: "EventStore", request: Request, rows: Iterable["Row"]
    ) -> Iterable["Row"]:
        return _function(self.beside)(store, request, list(rows)) if self.beside else rows

    def takes(self, option: str) -> bool:
        return bool(self.by) if option == "--by" else option in self.options

    def columns(self, *, is_narrow: bool = False) -> list[str]:
        return [name.strip("[]") for name in self.shown.split() if not is_narrow or name[0] != "["]


def _function(path: str) -> Any:
    module, name = path.rsplit(".", 1)
    return getattr(import_module(f"{__package__}.{module}"), name)


_BOTH = "Uses leave out files and checkpoints that only lie in a folder."

BY_TASK = {
    "The state of things": {
        "overview": Report(
            "overview.overview", "The headline figures", _BOTH, worked_out="overview.with_health"
        ),
        "problems": Report(
            "problems.problems",
            "What is wrong in files, and for players",
            "Counts the errors, warnings and rejections that still stand.",
            "severity code game behavior location message",
            "No problems",
            options=("--fail-on",),
            worked_out="problems.with_health",
        ),
    },
    "What you have, and how much it is used": {
        "games": Report(
            "games.games",
            "Each game's behaviors, models and releases",
            _BOTH,
            "game behaviors models uses releases latest_release [last_seen]",
            "No games",
            on_page="game behaviors models releases latest_release last_seen",
        ),
        "behaviors": Report(
            "inventory.behaviors",
            "The current model of each behavior",
            f"{_BOTH} The model is that of the scanned agent, or else the latest known.",
            "game behavior model [status] [origin] [models] events uses last_seen",
            on_page="behavior [game] model status models reported_uses last_seen",
        ),
        "models": Report(
            "inventory.models",
            "Each model's uses, behaviors and size",
            _BOTH,
            "model status game behavior [behaviors] [run] events uses weights [first_day] last_day",
            on_page="model status game behavior run reported_uses weights last_seen",
        ),
        "usage": Report(
            "usage.usage",
            "Events per day, with --by and --per",
            _BOTH,
            by=tuple(DIMENSIONS),
            options=("--per",),
        ),
        "history": Report(
            "history.history",
            "Which model a behavior had when, and what changed",
            "Counts uses, and live ones only where there is no agent or record, "
            "unless --origin asks. "
            "A + marks a span that ran side by side with another.",
            "game behavior model change first_seen [last_seen] events",
            "No uses",
            on_page="[game] model change first_seen last_seen",
        ),
        "files": Report(
            "files.files",
            "Where each model file lies, or lay",
            "Counts files, which are no uses.",
            "model status file_size game location [last_seen]",
            "No model files",
            on_page="location status [game] file_size last_seen",
        ),
        "unused": Report(
            "files.unused",
            "Models in a project that nothing refers to",
            "Counts files, which are no uses. A model that is loaded by a "
            "computed path may be listed.",
            "[model] file_size game project location certain",
            "No unused models in a project",
            on_page="model location game file_size doubt",
        ),
        "duplicates": Report(
            "files.duplicates",
            "One model in several locations",
            "Counts files, which are no uses. Copies hold the same model, but "
            "their bytes may differ.",
            "model copies file_size game location",
            "No duplicates",
        ),
    },
    "What shipped, and what trained it": {
        "releases": Report(
            "release_training.releases",
            "The model of each behavior in each release",
            "An agent count is blank where scripts spawn the agents or swap the model in.",
            "game release released [commit] behavior model agents verdict trained players",
            "No releases",
            on_page="[game] release released behavior model agents verdict",
            options=("--score",),
            beside="players.beside_releases",
        ),
        "changes": Report(
            "release_training.changes",
            "What differs between releases --from and --to",
            "`diff` with two of these hashes tells more.",
            "game behavior change from_model to_model [agent_counts] verdicts trained players",
            "No differences",
            options=("--from", "--to", "--score"),
            beside="players.beside_releases",
        ),
        "runs": Report(
            "runs.runs",
            "Each training run's last score and best checkpoint",
            "A run that trained several behaviors has a row for each. "
            "The score is the end of its curve. A best checkpoint is named only "
            "where it stands out "
            "from the noise.",
            "run behavior trainer [algorithm] [started] steps continues score best [checkpoints]",
            "No training runs",
            options=("--score",),
        ),
        "training": Report(
            "checkpoints.training",
            "Each checkpoint, with its score and its use",
            "Counts checkpoints, which are no uses, and the projects that refer to each now. "
            "A ~ marks the nearest point on the run's curve, where the trainer states no score.",
            "run behavior step score best model [file] projects",
            "No checkpoints of a training run",
            options=("--score",),
        ),
        "lineage": Report(
            "lineage.lineage",
            "The run and checkpoint behind --model or --release",
            "",
            if_empty="No such model is stored; ingest its file, its project or its run",
            options=("--score",),
        ),
    },
    "How it goes for players": {
        "adoption": Report(
            "adoption.adoption",
            "The share of sessions that run each model",
            "Counts what running games sent or logged. A session that swaps "
            "models counts for each.",
            "game release behavior platform device model sessions share in_release [last_seen]",
            "No live events",
            by=("platform", "device", "model"),
        ),
        "health": Report(
            "health.tallies.counts",
            "Each model's failures, time and outcomes",
            "Each session counts once in a row, and an outcome is the mean over sessions.",
            "game behavior release platform device label model sessions failed "
            "[decisions] [p50_ms] "
            "p95_ms [p99_ms] slow observations outcomes",
            "No summaries or failures from players",
            by=("release", "platform", "device", "label:KEY"),
            worked_out="health.health.health",
        ),
        "compare": Report(
            "health.tallies.counts",
            "What differs for players between --from and --to",
            "Values are means over sessions, within each platform and device, "
            "and a session's latency "
            "is its 95th percentile. With `unclear`, the change may be anywhere in its interval.",
            "game behavior measure before after interval verdict sessions_before sessions_after",
            "No behavior has summaries from two releases",
            options=("--from", "--to"),
            worked_out="health.compare.compare",
        ),
    },
    "Whether data is coming in": {
        "recent": Report(
            "recent.recent",
            "The events that arrived last, of any kind",
            "Leaves out the files and agents that ingest finds.",
            "arrived occurred_at kind [origin] game release platform behavior model [device]",
            on_page="arrived occurred_at kind [game] release platform behavior model device",
        ),
        "batches": Report(
            "pipeline.batches",
            "Each run of ingest, and what it did",
            "Counts runs of ingest, to which only --since and --until apply.",
            "batch_id started_at status [read] stored duplicate rejected unchanged [waiting]",
            "No batches",
            on_page="batch_id started status stored duplicate rejected unchanged",
        ),
        "rejections": Report(
            "pipeline.rejections",
            "Each input that was not stored, and why",
            "Counts resolved ones too. Only the times, --game, --release and --platform apply.",
            "rejected_at reason [resolved_at] game [sent_by] location detail",
            "No rejections",
            on_page="rejected_at reason game sent_by location detail resolved_at",
        ),
    },
}
REPORTS = {name: report for reports in BY_TASK.values() for name, report in reports.items()}
