"""What things are called. The store has hashes, and clear text only where it was kept."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from sqlalchemy import case, literal, null, select, union_all

from inference_events.event_store import EventStore
from inference_events.reports.answers import stream
from inference_events.reports.display import Row
from inference_events.reports.sql import Statement, step
from inference_events.store import views
from inference_events.store.portable import CrossJoin

# Each column of clear text, and that of its hash.
_HASHES = {f"{subject}_name": f"{subject}_hash" for subject in ("game", "behavior", "run")} | {
    subject: f"{subject}_hash" for subject in ("location", "project", "culprit")
}
_FOLDERS = re.compile(r".*[/\\]", re.DOTALL)


class FileName(NamedTuple):
    """Either may be unknown."""

    name: str | None
    hash: str | None


@dataclass(frozen=True)
class Names:
    """`texts` are by their hash. `files` has the names of each model's files, the best first."""

    texts: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, list[FileName]] = field(default_factory=dict)

    def with_files_of(self, store: EventStore) -> Self:
        """These names, and behind them those that the store has for its models."""
        files = {model_hash: list(names) for model_hash, names in self.files.items()}
        with stream(store, _file_names()) as (_, rows):
            for model_hash, text, name_hash, _ in rows:
                name = _FOLDERS.sub("", text) if text else self.texts.get(name_hash)
                files.setdefault(model_hash, []).append(FileName(name, name_hash))
        return type(self)(self.texts, files)

    def of_files(self, model_hash: str | None) -> list[str]:
        found = self.files.get(model_hash or "", ())
        return list(dict.fromkeys(file.name for file in found if file.name))

    def of_model(self, model_hash: str | None) -> str | None:
        return next(iter(self.of_files(model_hash)), None)

    def models_called(self, file_name: str) -> list[str]:
        return [key for key in self.files if file_name in self.of_files(key)]

    def knowing(self, texts: Mapping[str, str]) -> Self:
        """With more texts by their hashes, such as those that someone has typed."""
        files = {
            model_hash: [FileName(f.name or texts.get(f.hash or ""), f.hash) for f in found]
            for model_hash, found in self.files.items()
            if any(file.hash in texts for file in found)
        }
        return type(self)({**texts, **self.texts}, {**self.files, **files})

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


def _file_names() -> Statement:
    """A file that a project refers to comes first, then one that exists, then one that is gone."""
    location, setups = views.setup_locations.c, views.setups
    rank = case((location.ended_at.is_not(None), 3), (location.is_referenced != 0, 0), else_=1)
    paths = step("paths", select(location.setup_id, location.location, rank.label("rank")))
    placed = (
        select(
            setups.c.model_hash,
            paths.c.location.label("text"),
            null().label("name_hash"),
            paths.c.rank,
        )
        .select_from(CrossJoin(paths, setups))
        .where(paths.c.location.is_not(None), setups.c.setup_id == paths.c.setup_id)
        .where(setups.c.is_use == 0)
    )
    file = views.file_names.c
    named = select(file.model_hash, file.file_name, file.file_name_hash, literal(4))
    both = union_all(placed, named).subquery("files")
    return select(both).order_by(both.c.rank, both.c.text.nulls_last(), both.c.name_hash)
