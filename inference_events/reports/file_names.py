"""The names of models' files in a store, the best first."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import case, literal, null, select, true, union_all

from inference_events.event_store import EventStore
from inference_events.reports.answers import stream
from inference_events.store import views
from inference_events.store.filters import Condition
from inference_events.store.portable import CrossJoin, given
from inference_events.store.steps import Column, Statement, flag, step

MAX_EXPECTED = 500

# A page that names one model after another is better served by all names at once.
_MAX_FETCHES = 3
_SEPARATOR = re.compile(r"[/\\]")
# Where a name was found, the best first.
_REFERENCED, _IN_PROJECT, _WAS_IN_PROJECT, _PATHLESS, _ON_DISK, _GONE, _LAST = range(7)


class FileName(NamedTuple):
    """Either may be unknown."""

    name: str | None
    hash: str | None


Files = Mapping[str, Sequence[FileName]]


class _Found(NamedTuple):
    """`text` is a path, or for `_PATHLESS` a name. Only a checkpoint has a `run`."""

    model_hash: str
    place: int
    text: str | None
    name_hash: str | None
    run: str | None
    is_released: int

    @property
    def name(self) -> str | None:
        return self.text and _SEPARATOR.split(self.text)[-1]

    @property
    def rank(self) -> int:
        """A release keeps no paths, so its name is told by not being the trainer's."""
        if not self.is_released:
            return {_WAS_IN_PROJECT: _GONE, _PATHLESS: _LAST}.get(self.place, self.place)
        is_trainers = self.place >= _ON_DISK and self.run in _SEPARATOR.split(self.text or "")
        return self.place + _LAST * is_trainers


class StoredFiles(Files):
    """The names in `first`, and behind them the store's, which are fetched as they are needed."""

    def __init__(self, store: EventStore, first: Files) -> None:
        self._store, self._first = store, first
        self._known: dict[str, list[FileName]] = {}
        self._expected: set[str] = set()
        self._fetches, self._has_all = 0, False

    def expect(self, model_hashes: Iterable[str]) -> None:
        """The next fetch is for these too, or for all if they are many."""
        self._expected |= set(model_hashes) - self._known.keys()

    def __getitem__(self, model_hash: str) -> list[FileName]:
        if model_hash not in self._known and not self._has_all:
            self._fetch(model_hash)
        return [*self._first.get(model_hash, ()), *self._known.get(model_hash, ())]

    def __iter__(self) -> Iterator[str]:
        self._fetch_all()
        return iter({**self._first, **self._known})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _fetch(self, model_hash: str) -> None:
        """Files outside projects can be thousands, so they are read only to put names in order."""
        self._fetches += 1
        if self._fetches > _MAX_FETCHES or len(self._expected) > MAX_EXPECTED:
            self._fetch_all()
            return
        for is_everywhere in (False, True):
            asked = self._expected | {model_hash}
            found = dict.fromkeys(asked, ()) | _found(self._store, asked, is_everywhere)
            clear = {k: _in_order(v) for k, v in found.items() if is_everywhere or _is_clear(k, v)}
            self._known |= clear
            self._expected = found.keys() - self._known.keys()
            if model_hash in clear:
                return

    def _fetch_all(self) -> None:
        if not self._has_all:
            found = _found(self._store, None, is_everywhere=True)
            self._known = {key: _in_order(its) for key, its in found.items()}
            self._has_all = True


def _is_clear(model_hash: str, found: Sequence[_Found]) -> bool:
    """Whether a model's names are in order without its files outside projects."""
    if ":" in model_hash:  # Its file was never read.
        return True
    best = {item.name for item in found if item.rank < _PATHLESS}
    others = {item.text for item in found if item.place == _PATHLESS} - best - {None}
    # A file that was ingested before the store had `file_names` is named only by its path.
    is_named = any(item.place == _PATHLESS for item in found)
    return is_named and len(others) <= 1


def _in_order(found: Sequence[_Found]) -> list[FileName]:
    placed = {item.name for item in found if item.place != _PATHLESS}
    own = [item for item in found if item.place != _PATHLESS or item.text not in placed]
    if len(own) > 1:
        own.sort(key=lambda f: (f.rank, f.text is None, f.text or "", f.name_hash or ""))
    return [FileName(item.name, item.name_hash) for item in own]


def _found(
    store: EventStore, model_hashes: Collection[str] | None, is_everywhere: bool
) -> dict[str, Sequence[_Found]]:
    found = defaultdict(list)
    with stream(store, _statement(model_hashes, is_everywhere)) as (_, rows):
        for row in map(_Found._make, rows):
            found[row.model_hash].append(row)
    return dict(found)


def _statement(model_hashes: Collection[str] | None, is_everywhere: bool) -> Statement:
    """The models of releases come along unasked, since they are few and are on most pages."""
    location, setup, file = views.setup_locations.c, views.setups.c, views.file_names.c
    agent = views.release_agents.c
    released = select(agent.model_hash).where(agent.model_hash.is_not(None))

    def is_wanted(model_hash: Column) -> Condition:
        if model_hashes is None:
            return true()
        return model_hash.in_(map(given, model_hashes)) | model_hash.in_(released)

    is_gone, is_outside = location.ended_at.is_not(None), location.project_hash.is_(None)
    place = case(
        (is_outside, case((is_gone, _GONE), else_=_ON_DISK)),
        (is_gone, _WAS_IN_PROJECT),
        (location.is_referenced != 0, _REFERENCED),
        else_=_IN_PROJECT,
    )
    paths = step(
        "paths",
        select(location.setup_id, location.location, place.label("place")).where(
            true() if is_everywhere else ~is_outside, location.location.is_not(None)
        ),
    )
    placed = (
        select(
            setup.model_hash, paths.c.place, paths.c.location, null().label("hash"), setup.run_name
        )
        .select_from(CrossJoin(paths, views.setups))
        .where(setup.setup_id == paths.c.setup_id, setup.is_use == 0, is_wanted(setup.model_hash))
    )
    named = select(
        file.model_hash, literal(_PATHLESS), file.file_name, file.file_name_hash, null()
    ).where(is_wanted(file.model_hash))
    both = union_all(placed, named).subquery("files")
    return select(both, flag(both.c.model_hash.in_(released)).label("is_released"))
