"""A row's values as a page shows them: named, labelled, and linked to their own pages."""

from typing import NamedTuple

from inference_events.pages.address import Address, in_address
from inference_events.reports import display
from inference_events.reports.display import Row, clip, short_hash
from inference_events.reports.names import Names

_NAME_LENGTH = 60
_PATH_LENGTH = 72
_TEXT_LENGTH = 600
_TAGS = {"status", "severity", "change", "verdict", "verdicts", "in_release"}
_TONES = {
    "bad": ("error", "rejected", "mismatch", "NO", "model lost", "stopped", "removed"),
    "doubt": ("warning", "unused", "gone", "unfinished", "new specs", "new verdict"),
    "good": ("current", "released", "fits", "yes", "done"),
    "news": ("new weights", "new network", "new model", "new count", "added"),
}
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
}
_NUMBERS = """behaviors models events uses releases agents sessions share weights file_size stored
    duplicate rejected unchanged rejections standing step reward checkpoints requests
    reported_uses"""


class Cell(NamedTuple):
    """`code` is the start of a hash. A cell with a `tone` is drawn as a tag."""

    text: str
    code: str | None = None
    href: str | None = None
    tone: str | None = None

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.text, self.code)))


class Cells:
    def __init__(self, names: Names, address: Address | None) -> None:
        self.names, self._address = names, address
        self.hides_names = False

    @staticmethod
    def title(column: str) -> str:
        return _TITLES.get(column) or column.replace("_", " ").capitalize()

    @staticmethod
    def is_number(column: str) -> bool:
        return column in _NUMBERS.split()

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
        return self.tag(text) if text and column in _TAGS else Cell(text.strip())

    def model(self, model_hash: str | None) -> Cell:
        if model_hash is None:
            return Cell("")
        name = clip(self.names.of_model(model_hash) or "model", _NAME_LENGTH)
        return Cell(name, short_hash(model_hash), self._to(f"/models/{in_address(model_hash)}"))

    def value(self, row: Row, split: str) -> Cell:
        """What uses are split by. It leads to the same page with that value as a filter."""
        if split == "model":
            cell, value = self.model(row["model_hash"]), in_address(row["model_hash"])
        else:
            value = row[split]
            words = filter(None, (value, row.get(f"{split}_version")))
            cell = Cell(clip(" ".join(words), _NAME_LENGTH) or "not stated")
        href = self._address.here(**{split: value}) if self._address and value else None
        return cell._replace(href=href)

    def tag(self, text: str) -> Cell:
        last = text.rpartition(" -> ")[2].partition(",")[0].removesuffix(" +")
        tone = next((tone for tone, words in _TONES.items() if last in words), "plain")
        return Cell(text.replace(" -> ", " → "), tone=tone)

    def problem(self, row: Row) -> tuple[str, str]:
        """Its cause, and the next step."""
        cause, advice = display.cause_and_advice(self.names.for_people(row))
        return clip(cause[:1].upper() + cause[1:], _TEXT_LENGTH), clip(advice, _TEXT_LENGTH)

    def _named(self, row: Row, subject: str) -> Cell:
        name, hashed = row[f"{subject}_name"], row[f"{subject}_hash"]
        if hashed is None:
            return Cell("no game" if subject == "game" else "")
        game = {"game": in_address(row["game_hash"])} if row.get("game_hash") else {}
        paths = {"game": "/games", "behavior": f"/behaviors/{in_address(hashed)}"}
        href = self._to(paths[subject], **game) if subject in paths else None
        if name is not None:
            return Cell(clip(name, _NAME_LENGTH) or "(no name)", href=href)
        self.hides_names = True
        return Cell(subject, short_hash(hashed), href)

    def _location(self, row: Row) -> Cell:
        if not row["location_hash"]:
            return Cell("")
        shown = display.location(row, _PATH_LENGTH) or ""
        if row["location"]:
            return Cell(shown)
        self.hides_names = True
        return Cell("file", shown)

    def _to(self, path: str, **changes: str) -> str | None:
        return self._address.to(path, **changes) if self._address else None
