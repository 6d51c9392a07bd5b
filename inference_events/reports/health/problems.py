"""The problems that players have now. docs/health.md gives the rules."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any, NamedTuple

from inference_events.event_store import EventStore
from inference_events.records.origins import USE
from inference_events.records.times import parse_time
from inference_events.reports.display import many, number, short_hash
from inference_events.reports.health.comparison import Comparison, Sides
from inference_events.reports.health.setups import Setup, grouped, in_order, setups_of
from inference_events.reports.health.sizes import observation_sizes
from inference_events.reports.health.statistics import exceeds
from inference_events.reports.health.tallies import Tallies, Tally
from inference_events.reports.request import Request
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
# A million sessions prove the least drift. It counts from this part of a standard deviation.
_LEAST_CHANGE = 0.05
_ACCEPTED_AFTER = timedelta(days=30)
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
    if not (setups := setups_of(store, request)):
        return []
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
    return sorted([*problems, *_changed(store, request, current)], key=itemgetter("message"))


def _recent(store: EventStore, request: Request, setups: Sequence[Setup]) -> Iterator[Tallies]:
    """Each game's last days with a summary or failure. If these stop, no problem seems solved."""
    filters, last_days = request.filters, {}
    for setup in sorted((s for s in setups if s.kind != USE), key=lambda s: s.last_seen):
        last_days[setup.game_hash] = min(setup.last_seen, filters.times[1] or "~")[:10]
    for day, its in grouped(setups, lambda setup: last_days.get(setup.game_hash)).items():
        if day:
            start = _midnight(day) - timedelta(RECENT_DAYS - 1)
            yield Tallies(store, replace(filters, since=max(start, filters.since or start)), its)


def _midnight(day: str) -> datetime:
    return parse_time(max(day, "1970-01-01"))


def _releases(tallies: Tallies) -> list[list[list[_Part]]]:
    """For each behavior's release and each platform: the whole, and then its parts.

    A fault of one model, one device or one tier of hardware would be lost in the whole.
    """
    splits: dict[str, Callable[[Setup], str | None]] = {
        "": lambda setup: "",
        "with ": lambda setup: setup.inference_device,
        "with the model ": lambda setup: short_hash(setup.model_hash),
    }
    for key in sorted({key for setup in tallies.setups for key in setup.labels}):
        splits[f"with {key}="] = lambda setup, key=key: setup.labels.get(key)  # type: ignore[misc]
    releases: dict[object, dict[str | None, list[_Part]]] = {}
    for word, split in splits.items():
        parts = tallies.by(lambda setup, split=split: _place(setup, split(setup)))  # type: ignore[misc]
        for (release, platform, value), tally in parts.items():
            name = f"{platform or 'an unknown platform'} {word}{value}".strip()
            releases.setdefault(release, {}).setdefault(platform, []).append(_Part(name, tally))
    return [list(platforms.values()) for platforms in releases.values()]


def _place(setup: Setup, value: str | None) -> tuple[object, str | None, str] | None:
    return None if value is None else ((setup.behavior, setup.release_key), setup.platform, value)


def _hits(
    platforms: Sequence[Sequence[_Part]], limit: float, count: Callable[[Tally], tuple[int, int]]
) -> list[_Hit]:
    """On each platform the whole if it is past the limit, or else its worst part. Worst first."""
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
        latency = tally.values.get(LATENCY)
        return (latency.sessions_above(budget), latency.sessions) if latency else (0, 0)

    if hits := _hits(platforms, SLOW_SHARE, count):
        cause = f"was over its budget of {number(budget)} ms"
        advice = "Try a smaller model or another device there. `report health` has the times."
        yield _of_hits("warning", "model-slow", hits, cause, advice)


def _misfed(
    platforms: Sequence[Sequence[_Part]], sizes: dict[int | None, int]
) -> Iterator[Problem]:
    def wrong(tally: Tally) -> list[tuple[int, int, int]]:
        """Only of a part that has one model. Each is its sessions, the size and the right one."""
        takes, *others = {sizes.get(s.spec_id) for s in tally.setups if s.model_hash} or {None}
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


def _changed(store: EventStore, request: Request, current: set[int]) -> Iterator[Problem]:
    """The release before is needed whatever the filters say, and with all its sessions."""
    filters = replace(request.filters, since=None, release=None, model=None)
    setups = setups_of(store, replace(request, filters=filters))
    behaviors = grouped(setups, lambda setup: setup.behavior).values()
    orders = [order for its in behaviors if len(order := in_order(its)) > 1]
    measured = [setup for order in orders for release in order for setup in release]
    tallies = Tallies(store, filters, measured, outcomes_only=True)
    for order in orders:
        for after, before, item in _changes(tallies, order, request):
            if any(setup.setup_id in current for setup in after):
                yield _of_change(before, after, item)


def _changes(
    tallies: Tallies, order: Sequence[list[Setup]], request: Request
) -> Iterator[tuple[list[Setup], list[Setup], Comparison]]:
    """A release with such a change is no yardstick at first, or the next would seem to mend it."""
    place_of = {setup.setup_id: n for n, release in enumerate(order) for setup in release}
    totals = tallies.by(lambda setup: place_of.get(setup.setup_id))
    goals, changed = request.goals_of(*order[0][0].behavior), set()
    for n in sorted(totals):
        after, compared = order[n], {}
        accepted = parse_time(after[0].first_seen) - _ACCEPTED_AFTER
        for measure, values in totals[n].values.items():
            sizes = {
                k: totals[k].sessions_with(measure)
                for k in sorted(totals)
                if k < n and totals[k].sessions_with(measure)
                if (k, measure) not in changed or parse_time(order[k][0].first_seen) <= accepted
            }
            if not sizes or not measure.startswith(OUTCOME):
                continue
            # Nor is a test build that a few people had.
            k = max(k for k in sizes if 10 * sizes[k] >= min(values.sessions, max(sizes.values())))
            if k not in compared:
                compared[k] = {
                    c.measure: c for c in Sides(tallies, order[k], after, goals).outcomes()
                }
            item = compared[k][measure]
            found = item.difference
            is_large = found and abs(found.after - found.before) >= _LEAST_CHANGE * found.spread
            if is_large and item.verdict in ("worse", "changed"):
                changed.add((n, measure))
                yield after, order[k], item


def _of_change(before: Sequence[Setup], after: Sequence[Setup], item: Comparison) -> Problem:
    assert item.difference
    was, now, *_ = item.difference
    outcome = item.measure.removeprefix(OUTCOME)
    earlier = before[0].release or short_hash(before[0].model_hash)
    cause = (
        f"has a {'lower' if now < was else 'higher'} mean of {outcome} than "
        f"in {earlier}: {number(now)} against {number(was)}, over "
        f"{item.after.sessions:,} and {many(item.before.sessions, 'session')}"
    )
    advice = "`report compare` has the intervals, and `diff` what changed in the model."
    if item.verdict == "changed":
        advice = "If that is good, give the outcome its direction in the settings file."
    problem = _problem("warning", "outcome-changed", after, f"{cause}. {advice}")
    return problem | {"outcome": outcome, "about": after[0].release_key or after[0].model_hash}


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
