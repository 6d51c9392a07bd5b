"""How a behavior works for players: one release on each platform, and all of them over time."""

from typing import NamedTuple

from inference_events.pages.latencies import Latencies, latencies
from inference_events.pages.over_time import OverTime, over_time
from inference_events.pages.page import Page, Table
from inference_events.pages.players import asked_setups
from inference_events.reports.display import Row
from inference_events.reports.health.played import health_of
from inference_events.reports.health.rollout import Release, key_of, rollouts
from inference_events.reports.health.sizes import observation_sizes
from inference_events.reports.health.tallies import Tallies, Tally

_COLUMNS = "platform release sessions failed p50_ms p95_ms p99_ms slow observations outcomes"


class Health(NamedTuple):
    """`platforms` and `latencies` are of `release`, beside the one `before` it."""

    names: Row
    release: Release
    before: Release | None
    platforms: Table
    latencies: Latencies | None
    over_time: OverTime | None


def health(page: Page, behavior: tuple[str | None, str], suffix: str = "") -> Health | None:
    """`behavior` is the hash of its game and its own. The release is `to`, or else the latest."""
    setups = [setup for setup in asked_setups(page) if setup.behavior == behavior]
    since, until = page.filters.times
    asked = [s for s in setups if s.last_seen >= (since or "") and s.first_seen < (until or "~")]
    if name := page.filters.release:
        asked = [setup for setup in asked if setup.release_key == key_of(name)]
    if not (keys := {setup.release_key for setup in asked if setup.days}):
        return None
    rollout = rollouts([], setups)[behavior[0]]
    shown = [item for item in rollout.releases if item.key in keys]
    named = rollout.named(to) if page.address and (to := page.address.get("to")) else None
    release = named if named and named in shown else shown[-1]
    before = rollout.before(release)
    own, earlier = _by_platform(page, release), _by_platform(page, before)
    pairs = ((name, side) for name in own | earlier for side in (own, earlier) if name in side)
    tallies = [side[name] for name, side in sorted(pairs, key=lambda pair: pair[0] or "")]
    if not (rows := _rows(page, tallies)):
        return None
    columns = (c for c in _COLUMNS.split() if any(page.cells.of(row, c).text for row in rows))
    budget = rows[0]["latency_budget_ms"]
    times, times_before = ({name: t.times for name, t in side.items()} for side in (own, earlier))
    return Health(
        names=setups[0].names,
        release=release,
        before=before,
        platforms=page.table(f"platforms{suffix}", rows, columns=" ".join(columns), size=40),
        latencies=latencies(times, times_before, budget),
        over_time=over_time(page, asked, rollout, budget, f"health{suffix}"),
    )


def _by_platform(page: Page, release: Release | None) -> dict[str | None, Tally]:
    if release is None:
        return {}
    tallies = Tallies(page.answers.store, page.filters, release.setups)
    parts = tallies.by(lambda setup: (setup.platform,)).items()
    return {platform: tally for (platform,), tally in parts if tally.is_measured}


def _rows(page: Page, tallies: list[Tally]) -> list[Row]:
    """Like those of `health --by platform --by release`, but each for all its models."""
    sizes = observation_sizes(page.answers.store, (s for tally in tallies for s in tally.setups))
    rows: list[Row] = []
    for tally in tallies:
        takes = {sizes.get(setup.model_hash) for setup in tally.setups if setup.model_hash}
        size, first = takes.pop() if len(takes) == 1 else None, tally.setups[0]
        own = {"platform": first.platform, "release": first.release, "model_observation_size": size}
        rows.append({**health_of(tally, page.request()), **own, "best_at": []})
    return rows
