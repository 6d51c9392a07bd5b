"""What players had of one release or model, beside another, for each of its behaviors."""

from collections.abc import Sequence
from typing import NamedTuple

from inference_events.event_store import EventStore
from inference_events.records.health import SUMMARY
from inference_events.reports.display import Row
from inference_events.reports.health.compare import measures_of
from inference_events.reports.health.health import figures_of
from inference_events.reports.health.setups import Setup, grouped
from inference_events.reports.health.tallies import Tallies, Tally
from inference_events.reports.request import Request
from inference_events.store.streams.figures import LATENCY


class Played(NamedTuple):
    """Each side's models have their sessions, the most played first.

    `health` is like a row of that report, for all the later side's models. `measures` are rows of
    `compare`. `platforms` has the like for each platform, and `uncompared` are those of them that
    the earlier side lacks. `summarised` counts the sessions that sent a summary.
    """

    names: Row
    models_before: dict[str, int]
    models: dict[str, int]
    health: Row | None
    measures: list[Row]
    platforms: dict[str | None, Row]
    uncompared: list[str | None]
    summarised: int


def played(
    store: EventStore, request: Request, before: Sequence[Setup], after: Sequence[Setup]
) -> list[Played]:
    tallies = Tallies(store, request.filters, list({*before, *after}), timed=after)
    later, earlier = set(after), set(before)
    wholes = tallies.by(lambda setup: setup.behavior if setup in later else None)
    olds = grouped((setup for setup in tallies.setups if setup in earlier), lambda s: s.behavior)
    models_before, models = (_models(tallies, side) for side in (earlier, later))
    parts = tallies.by(lambda s: (s.behavior, s.platform) if s in later else None)
    summaries = tallies.by(lambda s: s.behavior if s in later and s.kind == SUMMARY else None)
    found = []
    for behavior, tally in wholes.items():
        old = olds.get(behavior, [])
        is_compared = tally.is_measured and old and earlier != later
        platforms = {
            p: health_of(t, request)
            for (b, p), t in parts.items()
            if b == behavior and t.is_measured
        }
        earlier_platforms = {setup.platform for setup in old if setup.days}
        found.append(
            Played(
                tally.setups[0].names,
                models_before.get(behavior, {}),
                models.get(behavior, {}),
                health_of(tally, request) if tally.is_measured else None,
                measures_of(tallies, old, tally.setups, request) if is_compared else [],
                platforms,
                [name for name in platforms if earlier_platforms and name not in earlier_platforms],
                summaries[behavior].sessions if behavior in summaries else 0,
            )
        )
    return found


def health_of(tally: Tally, request: Request) -> Row:
    first = tally.setups[0]
    row = first.names | figures_of(tally, request.goals_of(*first.behavior))
    del row["model_hash"], row["best_at"]
    return row | {"timed_sessions": tally.sessions_with(LATENCY)}


def _models(tallies: Tallies, side: set[Setup]) -> dict[object, dict[str, int]]:
    parts = tallies.by(lambda s: (s.behavior, s.model_hash) if s in side else None).items()
    found: dict[object, dict[str, int]] = {}
    for (behavior, model_hash), tally in sorted(parts, key=lambda part: -part[1].sessions):
        if model_hash:
            found.setdefault(behavior, {})[model_hash] = tally.sessions
    return found
