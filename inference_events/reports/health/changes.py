"""The outcomes in which a release or a model differs from the one before it, for no good."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from inference_events.event_store import EventStore
from inference_events.reports.health.comparison import Comparison, Sides
from inference_events.reports.health.order import launch_day, releases_in_order, swaps
from inference_events.reports.health.setups import Setup, grouped
from inference_events.reports.health.tallies import Tallies
from inference_events.reports.request import Request
from inference_events.store.streams.figures import OUTCOME

# A million sessions prove the least drift. It counts from this part of a standard deviation.
_LEAST_CHANGE = 0.05
_ACCEPTED_AFTER = timedelta(days=30)
ENOUGH_SESSIONS = 100


class Change(NamedTuple):
    before: list[Setup]
    after: list[Setup]
    comparison: Comparison


def changes(
    store: EventStore, request: Request, every: Sequence[Setup], current: Collection[int]
) -> Iterator[Change]:
    """Of those that have a `current` setup. The one before counts with all its sessions."""
    filters = replace(request.filters, since=None, release=None, model=None)
    lines = [
        line
        for setups in grouped(every, lambda setup: setup.behavior).values()
        for line in (releases_in_order(setups), *swaps(setups))
        if len(line) > 1
    ]
    measured = {setup for line in lines for setups in line for setup in setups}
    tallies = Tallies(store, filters, list(measured), only="outcomes")
    for line in lines:
        asked = [n for n, its in enumerate(line) if any(s.setup_id in current for s in its)]
        yield from _along(line, asked, tallies, request) if asked else ()


def _along(
    line: Sequence[list[Setup]], asked: Sequence[int], tallies: Tallies, request: Request
) -> Iterator[Change]:
    """One that has changed is no yardstick at first, or the next would seem to have mended it."""
    goals, days = request.goals_of(*line[0][0].behavior), list(map(launch_day, line))
    needed = set(asked)
    for n in reversed(range(len(line))):
        needed |= {k for k in range(n) if n in needed and days[n] - days[k] < _ACCEPTED_AFTER}
    for measure, sessions in _sessions(line, tallies).items():
        changed: set[int] = set()
        for n in sorted(needed):
            earlier = [
                k for k in range(n) if k not in changed or days[n] - days[k] >= _ACCEPTED_AFTER
            ]
            # A release for one platform is no yardstick for the others.
            platforms = defaultdict(set)
            for platform, counts in sessions.items():
                platforms[yardstick(counts, n, earlier)].add(platform)
            for k in sorted(k for k in platforms if k is not None):
                before = [setup for setup in line[k] if setup.platform in platforms[k]]
                if _matters(found := Sides(tallies, before, line[n], goals).of(measure)):
                    changed.add(n)
                    yield from [Change(line[k], line[n], found)] if n in asked else ()
                    break


def _sessions(
    line: Sequence[list[Setup]], tallies: Tallies
) -> dict[str, dict[str | None, dict[int, int]]]:
    """By outcome, platform and place in the line."""
    places = {setup.setup_id: (setup.platform, n) for n, its in enumerate(line) for setup in its}
    found: dict[str, dict[str | None, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
    for (platform, n), tally in tallies.by(lambda setup: places.get(setup.setup_id)).items():
        for name, values in tally.named(OUTCOME).items():
            found[OUTCOME + name][platform][n] = values.sessions
    return found


def yardstick(sessions: dict[int, int], own: int, earlier: Sequence[int]) -> int | None:
    """The latest that is more than a test build, which a few people had."""
    counts = {k: sessions[k] for k in earlier if k in sessions}
    if not counts or own not in sessions:
        return None
    most = max(counts.values())
    enough = min(max(ENOUGH_SESSIONS, min(sessions[own], most) / 10), most / 2)
    return max(k for k in counts if counts[k] >= enough)


def _matters(comparison: Comparison) -> bool:
    found = comparison.difference
    is_large = found is not None and abs(found.after - found.before) >= _LEAST_CHANGE * found.spread
    return is_large and comparison.verdict in ("worse", "changed")
