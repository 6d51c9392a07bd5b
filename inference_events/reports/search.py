"""One search over behaviors, models and file names.

A row is found if it has every word in what it shows. Where only a hash is stored, it is found by
its whole name, which is hashed to compare it.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from inference_events.files.folders import MODEL_SUFFIXES
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.reports.display import Row, short_hash
from inference_events.reports.names import Names
from inference_events.store.filters import MIN_HASH_DIGITS

# For each model, the names of its behaviors by their hashes.
Behaviors = dict[str, dict[str, str | None]]


class Search:
    """`names` also has those that the search itself has shown to be behind a hash."""

    def __init__(self, text: str, names: Names, privacy: Privacy) -> None:
        self._words = text.casefold().split()
        self._typed = typed_names(text, privacy)
        self.names = names.knowing(self._typed)

    def behaviors(self, rows: Iterable[Row]) -> list[Row]:
        return [
            row
            for row in map(self.names.filled, rows)
            if self._finds(row["behavior_hash"], [], {row["behavior_hash"]: row["behavior_name"]})
        ]

    def models(self, rows: Iterable[Row], behaviors: Behaviors) -> list[Row]:
        return [
            row
            for row in rows
            if self._finds(key := row["model_hash"], self.names.of_files(key), behaviors[key])
        ]

    def _finds(self, own_hash: str, files: list[str], behaviors: dict[str, str | None]) -> bool:
        if not self._typed.keys().isdisjoint(behaviors):
            return True
        shown = " ".join(filter(None, (*files, *behaviors.values()))).casefold()
        starts = own_hash.casefold(), own_hash.casefold().partition(":")[2]
        return all(
            word in shown
            or (len(word) >= MIN_HASH_DIGITS and any(s.startswith(word) for s in starts))
            for word in self._words
        )


def behaviors_by_model(pairs: Iterable[Row], names: Names) -> Behaviors:
    """`pairs` are the rows of `inventory.model_behaviors`."""
    behaviors: Behaviors = defaultdict(dict)
    for pair in pairs:
        key = pair["behavior_hash"]
        behaviors[pair["model_hash"]][key] = pair["behavior_name"] or names.texts.get(key)
    return behaviors


def with_all_names(models: Iterable[Row], behaviors: Behaviors, names: Names) -> list[Row]:
    """Rows of `models`, each with the names of all its files and of all its behaviors."""
    return [
        {
            **row,
            "file_names": ", ".join(names.of_files(row["model_hash"])),
            "behavior_names": ", ".join(
                name or f"behavior {short_hash(key)}"
                for key, name in behaviors[row["model_hash"]].items()
            ),
        }
        for row in models
    ]


def typed_names(text: str, privacy: Privacy) -> dict[str, str]:
    """What the text may stand for, by its hashes."""
    return {privacy.hash(name): name for name in _spellings(text.strip())}


def _spellings(text: str) -> set[str]:
    """A hash knows no letter case, so the usual ones are tried, with and without an extension."""
    path = PurePath(text.replace("\\", "/"))
    stem = path.stem if path.suffix.lower() in MODEL_SUFFIXES else bare_behavior(text)
    stems = {stem, stem.lower(), stem.upper(), stem.title(), stem[:1].upper() + stem[1:]}
    return {text} | {name + suffix for name in stems for suffix in ("", *MODEL_SUFFIXES)}
