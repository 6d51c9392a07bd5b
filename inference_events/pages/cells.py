"""A row's values as a page shows them: named, labelled, and linked to their own pages."""

import re
from pathlib import Path
from typing import NamedTuple

from inference_events.pages.address import Address, in_address
from inference_events.pages.links import Links
from inference_events.pages.outline import Outline
from inference_events.reports import display
from inference_events.reports.display import Row, clip, short_hash
from inference_events.reports.health.comparison import FAILURE_RATE
from inference_events.reports.names import Names
from inference_events.store.filters import Filters
from inference_events.store.streams.figures import LATENCY, OUTCOME

_NAME_LENGTH = 60
_PATH_LENGTH = 400
_TEXT_LENGTH = 600
_TAGS = {"status", "severity", "change", "verdict", "verdicts", "in_release"}
_TONES = {
    "bad": ("error", "rejected", "mismatch", "NO", "model lost", "stopped", "removed", "worse"),
    "doubt": ("warning", "unused", "gone", "unfinished", "new specs", "new verdict", "changed"),
    "good": ("current", "released", "fits", "yes", "done", "better"),
    "news": (
        "same weights",
        "derived",
        "new weights",
        "new network",
        "new model",
        "new count",
        "added",
    ),
}
_LAST_FOLDER = re.compile(r"[^/\\]*[/\\]?$")
_TITLES = {
    "location": "File",
    "file_size": "Size",
    "last_day": "Last seen",
    "behavior_names": "Behaviors",
    "batch_id": "Batch",
    "standing": "Unresolved",
    "occurred_at": "Time",
    "agent_counts": "Agents",
    "verdict": "Check",
    "verdicts": "Check",
    "releases": "Stored releases",
    "latest_release": "Latest stored",
    "p50_ms": "Median, ms",
    "p95_ms": "p95, ms",
    "p99_ms": "p99, ms",
    "slow": "Slow sessions",
    "failed": "Failed sessions",
}
_NUMBERS = """behaviors models events uses releases agents sessions share weights file_size stored
    duplicate rejected unchanged rejections standing step reward checkpoints requests p50_ms p95_ms
    p99_ms reported_uses"""


class Cell(NamedTuple):
    """`code` is the start of a hash. A cell with a `tone` is drawn as a tag."""

    text: str
    code: str | None = None
    href: str | None = None
    tone: str | None = None
    color: int | None = None

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.text, self.code)))


class Cells:
    def __init__(
        self, names: Names, address: Address | None, outline: Outline, filters: Filters
    ) -> None:
        self.names, self.links = names, Links(address, filters)
        self._address, self._outline = address, outline
        self.hides_names = False

    @staticmethod
    def title(column: str) -> str:
        return _TITLES.get(column) or column.replace("_", " ").capitalize()

    @staticmethod
    def is_number(column: str) -> bool:
        return column in _NUMBERS.split() or bool(re.fullmatch(r"platform\d+|lately", column))

    def of(self, row: Row, column: str) -> Cell:
        row = self.names.filled(row)
        match column:
            case "game" if more := display.other_games(row):
                cell = self._named(row, column)
                return cell._replace(text=cell.title + more, code=None)
            case "behavior" if "games" in row:  # A model's game need not be this behavior's.
                return self._named({**row, "game_hash": None}, column)
            case "game" | "behavior" | "run":
                return self._named(row, column)
            case "model" | "from_model" | "to_model":
                is_lost = row.get(column.replace("model", "verdict")) and not row[f"{column}_hash"]
                return Cell("no model") if is_lost else self.model(row[f"{column}_hash"])
            case "other_names":
                others = self.names.of_files(row["model_hash"])[1:]
                return Cell(clip(", ".join(others), _TEXT_LENGTH))
            case "detail":
                subject = "The file" if row["location_hash"] else "The event"
                return Cell(
                    clip(f"{'The line' if row['line'] else subject} {row[column]}", _TEXT_LENGTH)
                )
            case "location":
                return self._location(row)
        value = display.cell(row, column)
        if isinstance(value, float):
            return Cell(f"{value:.4g}")
        text = f"{value:,}" if isinstance(value, int) else clip(str(value or ""), _TEXT_LENGTH)
        if column == "agent_counts":
            text = text.replace("->", "→")
        if text and column in _TAGS:
            return self.tag(text)._replace(href=self._cause_of(row, column))
        if column == "release" and "released_at" in row:
            return Cell(text, href=self.links.release(row, row["release"]))
        return Cell(text.strip())

    def model(self, model_hash: str | None) -> Cell:
        if model_hash is None:
            return Cell("")
        name = clip(self.names.of_model(model_hash) or "model", _NAME_LENGTH)
        color = self._outline.colors.of("model", model_hash)
        return Cell(name, short_hash(model_hash), self.links.model(model_hash), color=color)

    def plain(self, split: str, value: str | None) -> Cell:
        """A release, a platform or a device, with its colour."""
        text = clip(value or "not stated", _NAME_LENGTH)
        return Cell(text, color=self._outline.colors.of(split, value))

    def value(self, row: Row, split: str) -> Cell:
        """What uses are split by. It leads to the same page with that value as a filter."""
        if split == "model":
            cell, value = self.model(row["model_hash"]), in_address(row["model_hash"])
        else:
            cell, value = self.plain(split, row[split]), row[split]
        href = self._address.here(**{split: value}) if self._address and value else None
        return cell._replace(href=href)

    def tag(self, text: str) -> Cell:
        last = text.rpartition(" -> ")[2].partition(",")[0].removesuffix(" +")
        tone = next((tone for tone, words in _TONES.items() if last in words), "plain")
        return Cell(text.replace(" -> ", " → "), tone=tone)

    def problem(self, row: Row) -> tuple[Cell, str]:
        """Its cause, and the next step."""
        row = self.names.for_people(row)
        culprit = row["culprit"] and self._relative(row["culprit"])
        cause, advice = display.cause_and_advice({**row, "culprit": culprit})
        cause = clip(cause[:1].upper() + cause[1:], _TEXT_LENGTH)
        return Cell(cause, href=self.links.cause(row)), clip(advice, _TEXT_LENGTH)

    @staticmethod
    def measure(name: str) -> str:
        titles = {FAILURE_RATE: "Failed sessions", LATENCY: "Time of a decision"}
        return titles.get(name) or clip(name.removeprefix(OUTCOME), _NAME_LENGTH)

    @staticmethod
    def amount(measure: str, value: float | None, *, is_signed: bool = False) -> str:
        if value is None:
            return ""
        scale, unit = {FAILURE_RATE: (100, "%"), LATENCY: (1, "\u00a0ms")}.get(measure, (1, ""))
        return f"{'+' * (is_signed and value > 0)}{display.number(value * scale)}{unit}"

    def _cause_of(self, row: Row, column: str) -> str | None:
        if column == "change":
            return self.links.change(row)
        if column in ("verdict", "verdicts") and "game_hash" in row:
            return self.links.release(row, row.get("to_release") or row.get("release"))
        return None

    def _named(self, row: Row, subject: str) -> Cell:
        name, hashed = row[f"{subject}_name"], row[f"{subject}_hash"]
        if hashed is None:
            return Cell("no game" if subject == "game" else "")
        href = None
        if subject == "behavior":
            href = self.links.behavior(row)
        elif subject == "game" and hashed in self._outline.games:  # A rejected event may name any.
            href = self.links.game(row)
        if name is not None:
            return Cell(clip(name, _NAME_LENGTH) or "(no name)", href=href)
        self.hides_names = True
        return Cell(subject, short_hash(hashed), href)

    def _location(self, row: Row) -> Cell:
        if not row["location_hash"]:
            return Cell("")
        if not row["location"]:
            self.hides_names = True
            return Cell("file", display.location(row))
        relative = {**row, "location": self._relative(row["location"]), "project": None}
        return Cell(display.location(relative, _PATH_LENGTH) or "")

    def _relative(self, path: str) -> str:
        """From its project's own folder on, or else from the current folder."""
        projects = [self.names.filled(row)["project"] for row in self._outline.projects]
        for folder in sorted(filter(None, projects), key=len, reverse=True):
            if path == folder or path.startswith((f"{folder}/", f"{folder}\\")):
                return path[len(_LAST_FOLDER.sub("", folder, count=1)) :]
        return re.sub(rf"^{re.escape(Path.cwd().as_posix())}/", "", path.replace("\\", "/"))
