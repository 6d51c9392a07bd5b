"""Logs that were renamed or packed, which only their names and times can tell from look-alikes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from inference_events.ingest.sources import Source
from inference_events.ingest.survey import Survey
from inference_events.records.privacy import Privacy
from inference_events.store.catalog.progress import SourceState

# As in `game.log.1.gz`, and as in `game-2026-01-31.log` or Unity's `Player-prev.log`.
_AFTER_EXTENSION = re.compile(r"(?i)(.*\.[a-z]+?)(?:[._-]\d[\d_.:+TZ-]*)?")
_BEFORE_EXTENSION = re.compile(r"(?i)(.+?)(?:[._-]?\d[\d_.T-]*|-prev)(\.[a-z]+)")


def first_name(path: str) -> str:
    """The path at which a log was written, if this is one that rotation gives it."""
    folder, name = os.path.split(_without_suffixes(path))
    match = _BEFORE_EXTENSION.fullmatch(name)
    return os.path.join(folder, match[1] + match[2] if match else name)


def _without_suffixes(path: str) -> str:
    folder, name = os.path.split(path)
    match = _AFTER_EXTENSION.fullmatch(re.sub(r"(?i)(\.old|\.bak|\.prev)?(\.gz)?$", "", name))
    return os.path.join(folder, match[1]) if match else path


def in_order(sources: Iterable[Source]) -> list[Source]:
    """Rotated logs come first, so that it is known by then where a log's earlier lines went."""
    return sorted(sources, key=lambda source: first_name(source.path) == source.path)


class Rotations:
    """Which log each path held when the run began, and which files have taken those over."""

    def __init__(self, privacy: Privacy, survey: Survey) -> None:
        self._hash, self._before = privacy.hash, survey.states
        self._unchanged = {source.hash for source in survey.unchanged}
        self._paths = {key: source.path for key, source in survey.found.logs.items()}
        self._rotated_from: dict[str, set[str]] = defaultdict(set)
        self._numbered: dict[str, set[str]] = defaultdict(set)
        for key, path in self._paths.items():
            self._rotated_from[first_name(path)].add(key)
            self._numbered[_without_suffixes(path)].add(key)
        self._gone: dict[int, list[str]] = defaultdict(list)
        for key, state in survey.vanished.items():
            if state.stamp:
                self._gone[state.stamp[1]].append(key)
        self._holds = {key: state.log_id for key, state in survey.states.items()}
        self._taken_over: set[int] = set()

    def note(self, source: Source, log_id: int, *, has_taken_over: bool) -> None:
        self._holds[source.hash] = log_id
        if has_taken_over:
            self._taken_over.add(log_id)

    def earlier_logs(self, source: Source, changed_at: int) -> Iterator[int]:
        """Those that may have moved to this file, the likeliest first. Each can move only once."""
        names = {first_name(source.path), _without_suffixes(source.path)}
        own = {self._hash(name) for name in (*names, source.path.removesuffix(".gz"))}
        is_rotated = names != {source.path}
        others = self._numbered[_without_suffixes(source.path)] if is_rotated else set()
        keys = (own | others - self._unchanged | set(self._gone.get(changed_at, ()))) - {
            source.hash
        }
        states = [state for key in sorted(keys) if (state := self._before.get(key))]
        for state in sorted(states, key=lambda state: not _has_time(state, changed_at)):
            if state.log_id and state.log_id not in self._taken_over:
                yield state.log_id

    def has_moved_on(self, source: Source, log_id: int) -> bool:
        """Whether a rotated file now holds the log that this path had."""
        return log_id in self._taken_over or log_id in self.relatives(source)

    def relatives(self, source: Source) -> set[int]:
        """The logs of the other files that rotation has made of the same one."""
        keys = self._numbered[_without_suffixes(source.path)] | self._rotated_from[source.path]
        return set(filter(None, map(self._holds.get, keys - {source.hash})))

    def follows_a_rotation(self, source: Source) -> bool:
        """Whether an earlier run has already seen what was rotated away from this path."""
        keys = self._rotated_from[source.path] - {source.hash}
        return bool(keys) and keys <= self._unchanged and first_name(source.path) == source.path

    def path_of(self, source_hash: str) -> str | None:
        return self._paths.get(source_hash)


def _has_time(state: SourceState, changed_at: int) -> bool:
    return bool(state.stamp and state.stamp[1] == changed_at)
