"""One search over games, behaviors, runs, models and file names.

A row is found if every word is in its own names, or in those of its games, behaviors and runs.
Where only a hash is stored, it is found by its whole name, which is hashed to compare it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from inference_events.files.folders import MODEL_SUFFIXES
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.reports.display import Row, short_hash
from inference_events.reports.names import Names
from inference_events.store.filters import MIN_HASH_DIGITS

# For each model, the names of its behaviors by their hashes.
Behaviors = dict[str, dict[str, str | None]]

_SUBJECTS = [(f"{subject}_hash", f"{subject}_name") for subject in ("game", "behavior", "run")]


class Search:
    """`names` also has those that the search itself has shown to be behind a hash."""

    def __init__(self, text: str, names: Names, privacy: Privacy) -> None:
        self._words = text.casefold().split()
        self._typed = typed_names(text, privacy)
        self.names = names.knowing(self._typed)

    def games(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if self._finds(row["game_hash"], [row])]

    def behaviors(
        self, rows: Iterable[Row], pairs: Iterable[Row] = (), models: Iterable[Row] = ()
    ) -> list[Row]:
        """A behavior's runs are those of its models. `pairs` are of `inventory.model_behaviors`."""
        trained = {model["model_hash"]: model for model in models}
        runs: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
        for pair in pairs:
            if model := trained.get(pair["model_hash"]):
                run = {"run_hash": model["run_hash"], "run_name": model["run_name"]}
                runs[_behavior(pair)][model["run_hash"]] = run
        return [
            row
            for row in rows
            if self._finds(row["behavior_hash"], [row, *runs[_behavior(row)].values()])
        ]

    def models(self, rows: Sequence[Row], pairs: Iterable[Row]) -> list[Row]:
        self.names.expect(rows)
        its = defaultdict(list)
        for pair in pairs:
            its[pair["model_hash"]].append(pair)
        return [
            row
            for row in rows
            if self._finds(key := row["model_hash"], [row, *its[key]], self.names.of_files(key))
        ]

    def _finds(self, own_hash: str, rows: list[Row], files: Sequence[str] = ()) -> bool:
        named = {row.get(hashed): row.get(clear) for row in rows for hashed, clear in _SUBJECTS}
        if not self._typed.keys().isdisjoint(named):
            return True
        texts = (name or self.names.texts.get(key or "") for key, name in named.items())
        shown = " ".join(filter(None, (*files, *texts))).casefold()
        starts = own_hash.casefold(), own_hash.casefold().partition(":")[2]
        return all(
            word in shown
            or (len(word) >= MIN_HASH_DIGITS and any(s.startswith(word) for s in starts))
            for word in self._words
        )


def _behavior(row: Row) -> tuple[str, str]:
    return row["behavior_hash"], row["game_hash"]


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
