"""`report compare`: two releases or two models, as players had them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from inference_events.event_store import EventStore
from inference_events.records.errors import InputError, Reason, reading
from inference_events.records.origins import USE
from inference_events.reports.answers import Answer
from inference_events.reports.display import Row, many, short_hash
from inference_events.reports.health.comparison import Comparison, Sides
from inference_events.reports.health.order import models_in_order, releases_in_order
from inference_events.reports.health.setups import NAMES, Setup, by_name, grouped, setups_of
from inference_events.reports.health.tallies import Tallies
from inference_events.reports.request import Request
from inference_events.store.filters import MIN_HASH_DIGITS, spellings_of

_FIGURES = "measure from_value to_value low high verdict from_sessions to_sessions from to"
_RELEASES_SHOWN = 10
NO_TRIAL = (
    "This is no randomised trial: whatever else differs between the two groups of players "
    "shows here too."
)


class _Named(NamedTuple):
    """What `--from` or `--to` stands for."""

    is_release: bool
    matches: Callable[[Setup], bool]


def compare(store: EventStore, request: Request) -> Answer:
    setups = setups_of(store, request)
    earlier, later = (_named(store, text, setups) if text else None for text in request.compared)
    if earlier and later and earlier.is_release != later.is_release:
        advice = "Give two releases, or two models."
        raise InputError(Reason.INVALID_VALUE, "A release cannot be compared with a model", advice)
    behaviors = grouped(setups, lambda setup: setup.behavior).values()
    pairs = [pair for its in behaviors if (pair := _pair(its, earlier, later))]
    if not pairs and any(request.compared):
        problem = "has no behavior that players ran under two such releases or models"
        advice = "`report health --by release` lists them."
        raise InputError(Reason.INVALID_VALUE, problem, advice).at(str(store))
    tallies = Tallies(
        store, request.filters, [s for pair in pairs for side in pair for s in side], timed=()
    )
    rows, is_model = [], any(side and not side.is_release for side in (earlier, later))
    for before, after in pairs:
        sides = {"from": _name(before, is_model), "to": _name(after, is_model)}
        rows += [{**row, **sides} for row in measures_of(tallies, before, after, request)]
    ordered = by_name(rows)
    notes = [*_mixed(pairs if is_model else ()), *_notes(ordered)]
    return Answer([*NAMES, *_FIGURES.split()], ordered, notes)


def measures_of(
    tallies: Tallies, before: Sequence[Setup], after: Sequence[Setup], request: Request
) -> list[Row]:
    """A row for each measure that either side has. Both are of one behavior."""
    found = Sides(tallies, before, after, request.goals_of(*after[0].behavior)).all()
    known = (item for item in found if item.before.sessions or item.after.sessions)
    return [after[0].names | _figures(item) for item in known]


def _named(store: EventStore, text: str, setups: Sequence[Setup]) -> _Named:
    """A release comes first, since a build number can look like the start of a hash."""
    key = spellings_of(text)[0]
    if any(setup.release_key == key for setup in setups):
        return _Named(True, lambda setup: setup.release_key == key)
    start = text.lower().removeprefix("sha256:")
    if os.path.isfile(text):
        with reading(text), open(text, "rb") as file:
            start = hashlib.file_digest(file, "sha256").hexdigest()
    models = {
        setup.model_hash
        for setup in (setups if len(start) >= MIN_HASH_DIGITS else ())
        if any((item or "").startswith(start) for item in (setup.model_hash, setup.file_sha256))
    }
    if len(models) == 1:
        return _Named(False, lambda setup: setup.model_hash in models)
    if models:
        problem, advice = f"has several models whose hash starts with {text}", "Give more digits."
    else:
        problem = f"has no summaries or failures of a release or a model {text}"
        releases = list(dict.fromkeys(s.release for s in setups if s.release and s.kind != USE))
        latest = f"Its latest releases are {', '.join(releases[-_RELEASES_SHOWN:])}. "
        advice = f"{latest if releases else ''}`report health` lists the models."
    raise InputError(Reason.INVALID_VALUE, problem, advice).at(str(store))


def _pair(
    setups: Sequence[Setup], earlier: _Named | None, later: _Named | None
) -> tuple[list[Setup], list[Setup]] | None:
    """`later` is by default the latest, and `earlier` the one before that."""
    given = earlier or later
    is_release = given.is_release if given else any(s.release for s in setups if s.kind != USE)
    order = releases_in_order(setups) if is_release else models_in_order(setups)
    after = list(filter(later.matches, setups)) if later else order[-1] if order else []
    if earlier:
        before = list(filter(earlier.matches, setups))
    else:
        before = order[order.index(after) - 1] if after in order[1:] else []
    return (before, after) if before and after and before != after else None


def _name(side: Sequence[Setup], is_model: bool) -> str | None:
    return side[0].model_hash if is_model else side[0].release or side[0].model_hash


def _figures(item: Comparison) -> dict[str, Any]:
    means = (side.mean if side.sessions else None for side in (item.before, item.after))
    values = item.difference[:4] if item.difference else (*means, None, None)
    return {
        "measure": item.measure,
        **dict(zip(("from_value", "to_value", "low", "high"), values, strict=True)),
        "verdict": item.verdict,
        "from_sessions": item.before.sessions,
        "to_sessions": item.after.sessions,
        "clipped": item.difference.clipped if item.difference else 0,
    }


def _mixed(pairs: Iterable[tuple[list[Setup], list[Setup]]]) -> Iterator[str]:
    """One broken release would be blamed on a model that was fine in the others."""
    for side in chain.from_iterable(pairs):
        if len(releases := [its[0].release or "" for its in releases_in_order(side)]) > 1:
            yield (
                f"The figures of {short_hash(side[0].model_hash)} mix the releases "
                f"{', '.join(releases)}. `report health --by release` shows whether these agree."
            )


def _notes(rows: Sequence[Row]) -> Iterator[str]:
    for pair in dict.fromkeys((row["from"], row["to"]) for row in rows):
        one, other = (short_hash(name) if len(name) >= 64 else name for name in pair)
        yield f"Comparing {one} with {other}."
    for row in rows:
        if count := row["clipped"]:
            yield f"{row['measure']}: the wild values of {many(count, 'session')} were cut back."
    if any(row["low"] is None for row in rows):
        yield "A measure is not compared unless some platform and device has it on both sides."
    if rows:
        yield NO_TRIAL
