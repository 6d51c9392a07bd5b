"""One search over behaviors, models and file names.

A row is found if it has every word in what it shows. Where only a hash is stored, it is found by
its whole name, which is hashed to compare it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath

from inference_events.folders import MODEL_SUFFIXES
from inference_events.privacy import Privacy, bare_behavior
from inference_events.reports.display import Row
from inference_events.reports.names import FileName, Names

_HASH_DIGITS = 6  # As in the filters. Any fewer, and a short name would match hashes by chance.


class Search:
    """`names` also has those that the search itself has shown to be behind a hash."""

    def __init__(self, text: str, names: Names, privacy: Privacy) -> None:
        self._words = text.casefold().split()
        self._typed = {privacy.hash(name): name for name in _spellings(text.strip())}
        files = {
            model_hash: [FileName(f.name or self._typed.get(f.hash or ""), f.hash) for f in found]
            for model_hash, found in names.files.items()
            if any(file.hash in self._typed for file in found)
        }
        texts, files = {**self._typed, **names.texts}, {**names.files, **files}
        self.names = replace(names, texts=texts, files=files)

    def behaviors(self, rows: Iterable[Row]) -> list[Row]:
        return [
            row
            for row in map(self.names.filled, rows)
            if row["behavior_hash"] in self._typed
            or self._has_all([row["behavior_name"]], [row["behavior_hash"]])
        ]

    def models(self, rows: Iterable[Row], pairs: Iterable[Row]) -> list[Row]:
        """`rows` are from `with_all_names`."""
        hashed = {pair["model_hash"] for pair in pairs if pair["behavior_hash"] in self._typed}
        return [
            row
            for row in rows
            if row["model_hash"] in hashed
            or self._has_all([row["file_names"], row["behavior_names"]], [row["model_hash"]])
        ]

    def _has_all(self, texts: list[str | None], hashes: list[str]) -> bool:
        shown = " ".join(filter(None, texts)).casefold()
        starts = [part.casefold() for item in hashes for part in (item, item.partition(":")[2])]
        return all(
            word in shown
            or (len(word) >= _HASH_DIGITS and any(start.startswith(word) for start in starts))
            for word in self._words
        )


def with_all_names(models: Iterable[Row], pairs: Iterable[Row], names: Names) -> Iterator[Row]:
    """Rows of `models`, each with the names of all its files and of all its behaviors."""
    behaviors: dict[str, dict[str, None]] = defaultdict(dict)
    for pair in pairs:
        name = pair["behavior_name"] or names.texts.get(pair["behavior_hash"])
        behaviors[pair["model_hash"]][name or f"behavior {pair['behavior_hash'][:12]}"] = None
    for row in models:
        yield {
            **row,
            "file_names": ", ".join(names.of_files(row["model_hash"])),
            "behavior_names": ", ".join(behaviors[row["model_hash"]]),
        }


def _spellings(text: str) -> set[str]:
    """A hash knows no letter case, so the usual ones are tried, with and without an extension."""
    path = PurePath(text.replace("\\", "/"))
    stem = path.stem if path.suffix.lower() in MODEL_SUFFIXES else bare_behavior(text)
    stems = {stem, stem.lower(), stem.upper(), stem.title(), stem[:1].upper() + stem[1:]}
    return {text} | {name + suffix for name in stems for suffix in ("", *MODEL_SUFFIXES)}
