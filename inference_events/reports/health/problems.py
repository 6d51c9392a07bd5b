"""The problems that players have now. docs/health.md gives the rules."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from inference_events.event_store import EventStore
from inference_events.records.origins import USE
from inference_events.records.times import parse_time
from inference_events.reports.display import many, number, short_hash
from inference_events.reports.health.changes import changes
from inference_events.reports.health.comparison import Comparison
from inference_events.reports.health.setups import Setup, grouped, setups_of
from inference_events.reports.health.sizes import observation_sizes
from inference_events.reports.health.statistics import exceeds
from inference_events.reports.health.tallies import Tallies, Tally
from inference_events.reports.request import Request
from inference_events.store.database import span_of
from inference_events.store.filters import spellings_of
from inference_events.store.streams.figures import (
    FAILED,
    LATENCY,
    NOT_FINITE,
    OUTCOME,
    REASON,
    SIZE,
)

RECENT_DAYS = 7
# Anyone can make up a session, and one broken installation says nothing of a release.
FEWEST_SESSIONS = 3
FAILING_SHARE, SLOW_SHARE = 0.01, 0.05
_PLACES_SHOWN = 4
_ADVICE = {
    "model-missing": "See that the build holds the model's file, under the path that it loads.",
    "load-failed": "`check` on that release says whether its runtime can load the file.",
    "inference-error": "`check` on that release says whether the model fits its agent.",
    "fell-back": "Try that build on that platform, and read its log.",
    NOT_FINITE: "Run `check --run` on the model. If that finds no NaN, look at the observations.",
}

Problem = dict[str, Any]


class _Part(NamedTuple):
    """Some of a release's sessions on one platform, and what sets them apart from the rest."""

    name: str
    tally: Tally


class _Hit(NamedTuple):
    part: _Part
    some: int
    sessions: int


def health_problems(store: EventStore, request: Request) -> list[Problem]:
    """Beside its columns, `about` and `outcome` tell a problem from others as its counts change."""
    wider = replace(request.filters, release=None, model=None)
    return problems_among(store, request, setups_of(store, replace(request, filters=wider)))


def problems_among(store: EventStore, request: Request, every: Sequence[Setup]) -> list[Problem]:
    """`every` has the setups of all releases and models, since one before may be needed."""
    filters = request.filters
    key = filters.release and spellings_of(filters.release)[0]
    asked = {setup.model_hash for setup in (setups_of(store, request) if filters.model else every)}
    setups = [s for s in every if key in (None, s.release_key) and s.model_hash in asked]
    problems: list[Problem] = []
    current = set()
    for tallies in _recent(store, request, setups):
        sizes = observation_sizes(store, tallies.setups)
        current |= {setup.setup_id for setup in tallies.setups}
        for platforms in _releases(tallies):
            goals = request.goals_of(*platforms[0][0].tally.setups[0].behavior)
            problems += _failing(platforms)
            problems += _misfed(platforms, sizes)
            if goals and goals.latency_budget_ms:
                problems += _slow(platforms, goals.latency_budget_ms)
    if current:
        problems += (_of_change(*change) for change in changes(store, request, every, current))
    return sorted(problems, key=itemgetter("message"))


def recent_start(last_seen: str) -> datetime:
    # A program with no clock may say that it is the year 1.
    return parse_time(max(last_seen[:10], "0001-02-01")) - timedelta(RECENT_DAYS - 1)


def _recent(store: EventStore, request: Request, setups: Sequence[Setup]) -> Iterator[Tallies]:
    """Each game's last days with a summary or failure. If these stop, no problem seems solved."""
    filters, last_days = request.filters, {}
    until = filters.times[1] or "~"
    for game, its in grouped(setups, lambda setup: setup.game_hash).items():
        days = (day for setup in its for day in setup.days if span_of(day)[0] < until)
        last_days[game] = max(days, default="")
    for day, its in grouped(setups, lambda setup: last_days[setup.game_hash]).items():
        if day:
            start = recent_start(day)
            recent = replace(filters, since=max(start, filters.since or start))
            yield Tallies(store, recent, its, timed=())


def _releases(tallies: Tallies) -> list[list[list[_Part]]]:
    """For each behavior's release and each platform: the whole, and then its parts.

    A fault of one model, one device or one tier of hardware would be lost in the whole.
    """
    releases: dict[object, dict[str | None, list[_Part]]] = {}
    traits = {setup: _traits(setup) for setup in tallies.setups}
    for split in dict.fromkeys(chain.from_iterable(traits.values())):
        places = {setup: _place(setup, its.get(split)) for setup, its in traits.items()}
        for (release, platform, trait), tally in tallies.by(places.get).items():
            name = f"{platform or 'an unknown platform'}{trait}"
            releases.setdefault(release, {}).setdefault(platform, []).append(_Part(name, tally))
    return [list(platforms.values()) for platforms in releases.values()]


def _traits(setup: Setup) -> dict[str, str | None]:
    """For each way to split a platform's sessions, how this setup's part is named."""
    device, model = setup.inference_device, short_hash(setup.model_hash)
    return {
        "whole": "",
        "device": device and f" with {device}",
        "model": model and f" with the model {model}",
        **{f"label:{key}": f" with {key}={value}" for key, value in setup.labels.items()},
    }


def _place(setup: Setup, trait: str | None) -> tuple[object, str | None, str] | None:
    return None if trait is None else ((setup.behavior, setup.release_key), setup.platform, trait)


def _hits(
    platforms: Sequence[Sequence[_Part]], limit: float, count: Callable[[Tally], tuple[int, int]]
) -> list[_Hit]:
    """For each platform, one of its parts that are past the limit. The worst comes first."""
    found = []
    for parts in platforms:
        hits = (_Hit(part, *count(part.tally)) for part in parts)
        past = [h for h in hits if h.some >= FEWEST_SESSIONS and exceeds(h.some, h.sessions, limit)]
        if past:
            # The part that has nearly all of them, among the fewest sessions, points to the cause.
            most = max(hit.some for hit in past)
            found.append(min((h for h in past if h.some >= 0.9 * most), key=lambda h: h.sessions))
    return sorted(found, key=lambda hit: (-hit.some, hit.part.name))


def _failing(platforms: Sequence[Sequence[_Part]]) -> Iterator[Problem]:
    if hits := _hits(platforms, FAILING_SHARE, lambda t: (t.sessions_with(FAILED), t.sessions)):
        counts: Counter[str] = Counter()
        for hit in hits:
            counts.update({key: its.sessions for key, its in hit.part.tally.named(REASON).items()})
        reasons = [reason for reason, _ in counts.most_common()]
        cause = f"failed ({', '.join(reasons)})"
        yield _of_hits("error", "model-failing", hits, cause, _ADVICE[reasons[0]])


def _slow(platforms: Sequence[Sequence[_Part]], budget: float) -> Iterator[Problem]:
    def count(tally: Tally) -> tuple[int, int]:
        return tally.slow_sessions(budget), tally.sessions_with(LATENCY)

    if hits := _hits(platforms, SLOW_SHARE, count):
        cause = f"was over its budget of {number(budget)} ms"
        advice = "Try a smaller model or another device there. `report health` has the times."
        yield _of_hits("warning", "model-slow", hits, cause, advice)


def _misfed(
    platforms: Sequence[Sequence[_Part]], sizes: dict[str | None, int]
) -> Iterator[Problem]:
    def wrong(tally: Tally) -> list[tuple[int, int, int]]:
        """Only of a part that has one model. Each is its sessions, the size and the right one."""
        takes, *others = {sizes.get(s.model_hash) for s in tally.setups if s.model_hash} or {None}
        given = tally.named(SIZE).items() if takes and not others else ()
        return [(its.sessions, int(size), takes or 0) for size, its in given if int(size) != takes]

    def count(tally: Tally) -> tuple[int, int]:
        return max(wrong(tally), default=(0,))[0], tally.sessions

    if hits := _hits(platforms, FAILING_SHARE, count):
        _, given, takes = max(wrong(hits[0].part.tally))
        cause = f"takes {many(takes, 'value')} but was given {given:,}"
        advice = "Ship the model that was trained with these observations, or train it again."
        yield _of_hits("error", "observation-shape", hits, cause, advice)


def _of_hits(severity: str, code: str, hits: Sequence[_Hit], cause: str, advice: str) -> Problem:
    places = [f"{h.some:,} of {many(h.sessions, 'session')} on {h.part.name}" for h in hits]
    if len(places) > _PLACES_SHOWN:
        places[_PLACES_SHOWN - 1 :] = [f"on {len(places) - _PLACES_SHOWN + 1} more platforms"]
    setups = [setup for hit in hits for setup in hit.part.tally.setups]
    return _problem(severity, code, setups, f"{cause} in {', '.join(places)}. {advice}")


def _of_change(before: Sequence[Setup], after: Sequence[Setup], item: Comparison) -> Problem:
    assert item.difference
    was, now, *_ = item.difference
    outcome = item.measure.removeprefix(OUTCOME)
    is_swap = before[0].release_key == after[0].release_key
    earlier = f"the model {short_hash(before[0].model_hash)}" if is_swap else before[0].release
    cause = (
        f"has a {'lower' if now < was else 'higher'} mean of {outcome} than "
        f"{'' if is_swap else 'in '}{earlier}: {number(now)} against {number(was)}, over "
        f"{item.after.sessions:,} and {many(item.before.sessions, 'session')}"
    )
    advice = "`report compare` has the intervals, and `diff` what changed in the model."
    if item.verdict == "changed":
        advice = "If that is good, give the outcome its direction in the settings file."
    problem = _problem("warning", "outcome-changed", after, f"{cause}. {advice}")
    return problem | {
        "outcome": outcome,
        "compared": [its[0].model_hash if is_swap else its[0].release for its in (before, after)],
        "about": [problem["about"], is_swap and after[0].model_hash],
    }


def _problem(severity: str, code: str, setups: Sequence[Setup], text: str) -> Problem:
    first, measured = setups[0], [setup for setup in setups if setup.kind != USE]
    model_hash, *others = {setup.model_hash for setup in measured} - {None} or {None}
    model_hash = None if others else model_hash
    model = f"model {short_hash(model_hash)}" if model_hash else "model"
    subject = f"In release {first.release}, the {model}" if first.release else f"The {model}"
    return first.names | {
        "kind": "finding",
        "severity": severity,
        "code": code,
        "model_hash": model_hash,
        "message": f"{subject} {text}",
        "found_at": min(setup.first_seen for setup in measured),
        "release": first.release,
        "about": first.release_key,
    }
