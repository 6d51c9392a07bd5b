"""What things are called. The store has hashes, and clear text only where it was kept."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from inference_events.event_store import EventStore
from inference_events.reports.display import Row
from inference_events.reports.file_names import Files, StoredFiles

# Each column of clear text, and that of its hash.
_NAMED = "game", "behavior", "run", "parent_run", "from_run", "to_run"
_HASHES = {f"{subject}_name": f"{subject}_hash" for subject in _NAMED} | {
    subject: f"{subject}_hash" for subject in ("location", "best_location", "project", "culprit")
}


@dataclass(frozen=True)
class Names:
    """`texts` are by their hash. `files` has the names of each model's files, the best first."""

    texts: Mapping[str, str] = field(default_factory=dict)
    files: Files = field(default_factory=dict)

    def with_files_of(self, store: EventStore) -> Self:
        """These names, and behind them those that the store has for its models."""
        return replace(self, files=dict(self.asking(store).files))

    def asking(self, store: EventStore) -> Self:
        """Like `with_files_of`, but it asks the store only once a model is to be named."""
        return replace(self, files=StoredFiles(store, self.files))

    def expect(self, rows: Iterable[Row]) -> None:
        """The models of these rows may be named soon, so one query should fetch them all."""
        if isinstance(self.files, StoredFiles):
            hashes = (row[key] for row in rows for key in row if key.endswith("model_hash"))
            self.files.expect(filter(None, hashes))

    def of_files(self, model_hash: str | None) -> list[str]:
        found = self.files.get(model_hash, ()) if model_hash else ()
        names = (file.name or self.texts.get(file.hash or "") for file in found)
        return list(dict.fromkeys(filter(None, names)))

    def of_model(self, model_hash: str | None) -> str | None:
        return next(iter(self.of_files(model_hash)), None)

    def models_called(self, file_name: str) -> list[str]:
        return [key for key in self.files if file_name in self.of_files(key)]

    def knowing(self, texts: Mapping[str, str]) -> Self:
        """With more texts by their hashes, such as those that someone has typed."""
        return replace(self, texts={**texts, **self.texts})

    def filled(self, row: Row) -> Row:
        """The same columns, with these names where the store has kept none."""
        if not self.texts:
            return row
        return {
            column: self.texts.get(row[_HASHES[column]])
            if value is None and column in _HASHES
            else value
            for column, value in row.items()
        }

    def for_people(self, row: Row) -> Row:
        """`filled`, and with a `model_name` beside each `model_hash`."""
        models = (column for column in row if column.endswith("model_hash"))
        return {**self.filled(row), **{f"{c[:-4]}name": self.of_model(row[c]) for c in models}}
