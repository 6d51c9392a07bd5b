"""`report health`: failures, time and outcomes of each model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from inference_events.event_store import EventStore
from inference_events.reports import labels
from inference_events.reports.answers import Answer
from inference_events.reports.display import Row
from inference_events.reports.health.order import releases_in_order
from inference_events.reports.health.setups import NAMES, Setup, by_name, grouped, setups_of
from inference_events.reports.health.sizes import observation_sizes
from inference_events.reports.health.statistics import at_rank
from inference_events.reports.health.tallies import Tallies, Tally
from inference_events.reports.request import Goals, Request
from inference_events.store.streams.figures import FAILED, OUTCOME, REASON, SIZE

_PERCENTILES = 50, 95, 99
_FIGURES = """model_hash sessions failed_sessions decisions latency_p50_ms latency_p95_ms
    latency_p99_ms outcomes failures latency_budget_ms slow_sessions observation_sizes
    model_observation_size best_at"""
_BY = {"release": "release_key", "platform": "platform", "device": "inference_device"}
_FEWEST_FOR_BEST = 30


def health(store: EventStore, request: Request) -> Answer:
    keys = [split.partition(":")[2] for split in request.by if split.startswith("label")]
    label_names = iter(labels.names(keys))
    splits = {next(label_names) if s.startswith("label") else s: s for s in request.by}
    tallies = Tallies(store, request.filters, setups_of(store, request), keys)
    sizes = observation_sizes(store, tallies.setups)
    groups = tallies.by(lambda s: (s.behavior, *(_part(s, by) for by in request.by), s.model_hash))
    found = []
    for tally in (tally for tally in groups.values() if tally.is_measured):
        first = tally.setups[0]
        row: dict[str, Any] = first.names | {name: _part(first, by) for name, by in splits.items()}
        row |= {"release": first.release} if "release" in row else {}
        row |= figures_of(tally, request.goals_of(*first.behavior))
        found.append((row | {"model_observation_size": sizes.get(first.model_hash)}, tally))
    others = [name for name in splits if name != "release"]
    for row, name in _best(found, request, others):
        row["best_at"].append(name)
    if "release" in splits:
        behaviors = grouped(tallies.setups, lambda setup: setup.behavior).values()
        places = {
            s: n for its in behaviors for n, same in enumerate(releases_in_order(its)) for s in same
        }
        found.sort(key=lambda pair: places.get(pair[1].setups[0], -1))
    # Within this order, releases and models stay the oldest first.
    rows = by_name((row for row, _ in found), *others)
    return Answer([*NAMES, *splits, *_FIGURES.split()], rows, list(_notes(rows, request)))


def _notes(rows: Sequence[Row], request: Request) -> Iterator[str]:
    if any(row["observation_sizes"] and row["model_observation_size"] is None for row in rows):
        yield "To compare the observations with a model, ingest its file."
    # A slip in a name would leave a budget unchecked for ever.
    met = [request.goals_of(row["game_hash"], row["behavior_hash"]) for row in rows]
    for goals in request.goals if rows and request.filters.is_empty else ():
        if goals not in met:
            yield f"warning: No summary is of the settings file's game and behavior {goals.name}."


def _part(setup: Setup, split: str) -> str | None:
    if split in _BY:
        value: str | None = getattr(setup, _BY[split])
        return value
    return setup.labels.get(split.partition(":")[2])


def figures_of(tally: Tally, goals: Goals | None) -> dict[str, Any]:
    budget = goals.latency_budget_ms if goals else None
    timed = sum(tally.times.values())
    return {
        "model_hash": tally.setups[0].model_hash,
        "sessions": tally.sessions,
        "failed_sessions": tally.sessions_with(FAILED),
        "decisions": tally.decisions,
        **{
            f"latency_p{n}_ms": at_rank(tally.times, timed * n / 100) if timed else None
            for n in _PERCENTILES
        },
        "outcomes": {name: values.mean for name, values in tally.named(OUTCOME).items()},
        "failures": {reason: values.sessions for reason, values in tally.named(REASON).items()},
        "latency_budget_ms": budget,
        "slow_sessions": tally.slow_sessions(budget) if budget and timed else None,
        "observation_sizes": sorted(map(int, tally.named(SIZE))),
        "best_at": [],
    }


def _best(
    found: Sequence[tuple[dict[str, Any], Tally]], request: Request, splits: Sequence[str]
) -> Iterator[tuple[dict[str, Any], str]]:
    """Of the rows that differ only in model and release, the one that leads in each outcome."""
    rivals = defaultdict(list)
    for row, tally in found:
        behavior = tally.setups[0].behavior
        goals = request.goals_of(*behavior)
        for name, direction in goals.outcomes.items() if goals else ():
            if tally.sessions_with(OUTCOME + name) >= _FEWEST_FOR_BEST:
                score = row["outcomes"][name] * (1 if direction == "higher" else -1)
                rivals[name, behavior, tuple(map(row.get, splits))].append((score, row))
    for (name, *_), scored in rivals.items():
        *others, (score, row) = sorted(scored, key=lambda pair: pair[0])
        if others and score > others[-1][0]:
            yield row, name
