"""What differs for players between two sets of setups of one behavior."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

from inference_events.records.health import FAILURE
from inference_events.reports.health.setups import Setup
from inference_events.reports.health.statistics import Difference, Values, difference
from inference_events.reports.health.tallies import Tallies, Tally
from inference_events.reports.request import Goals
from inference_events.store.streams.figures import FAILED, LATENCY, OUTCOME, REASON

FAILURE_RATE = "failure_rate"

# A smaller change of a latency may be the rounding of its bucket, or the noise of the timer.
_LEAST_SHARE, _LEAST_MS = 0.05, 0.01

Verdict = Literal["better", "worse", "changed", "unclear"]
# A platform and a device.
_Place = tuple[str | None, str | None]


class Comparison(NamedTuple):
    """Without a `difference`, no platform and device has both, and the sides are not alike."""

    measure: str
    before: Values
    after: Values
    difference: Difference | None = None
    verdict: Verdict = "unclear"


class Sides:
    def __init__(
        self,
        tallies: Tallies,
        before: Collection[Setup],
        after: Collection[Setup],
        goals: Goals | None,
    ) -> None:
        self._tallies, self._goals = tallies, goals
        self._side_of = {s.setup_id: n for n, side in enumerate((before, after)) for s in side}
        self._sides = self._merging(())

    def all(self) -> Iterator[Comparison]:
        yield self._compared(FAILURE_RATE, *self._failure_rates())
        measures = {m for side in self._sides for tally in side.values() for m in tally.values}
        yield from map(self.of, sorted(m for m in measures if m.startswith((LATENCY, OUTCOME))))

    def of(self, measure: str) -> Comparison:
        """A release that moves a whole platform to another device should still play as well."""
        one, other = ({p for p in side if measure in side[p].values} for side in self._sides)
        moved = {place[0] for place in other} - {place[0] for place in one & other}
        sides = self._merging(moved) if moved and measure != LATENCY else self._sides
        values = (
            {p: t.values[measure] for p, t in s.items() if measure in t.values} for s in sides
        )
        return self._compared(measure, *values)

    def _merging(self, platforms: Collection[str | None]) -> list[dict[_Place, Tally]]:
        """Each side's tallies by place. The devices of these platforms count as one."""

        def key(setup: Setup) -> tuple[int, _Place] | None:
            side = self._side_of.get(setup.setup_id)
            device = None if setup.platform in platforms else setup.inference_device
            return None if side is None else (side, (setup.platform, device))

        tallies = self._tallies.by(key).items()
        return [{place: tally for (n, place), tally in tallies if n == side} for side in (0, 1)]

    def _failure_rates(self) -> Iterator[dict[_Place, Values]]:
        """A failure can leave a session with no device or another. Its platform then is one."""
        both = {place for place in self._sides[0].keys() & self._sides[1].keys() if place[1]}
        merged = {
            place[0]
            for side in self._sides
            for place, tally in side.items()
            if tally.sessions_with(f"{REASON}fell-back")
            or (place not in both and any(setup.kind == FAILURE for setup in tally.setups))
        }
        for side in self._merging(merged) if merged else self._sides:
            is_measured = any(tally.is_measured for tally in side.values())
            yield {
                place: Values.of_share(tally.sessions_with(FAILED), tally.sessions)
                for place, tally in (side.items() if is_measured else ())
            }

    def _compared(
        self, measure: str, before: Mapping[_Place, Values], after: Mapping[_Place, Values]
    ) -> Comparison:
        if not (pairs := [(before[place], after[place]) for place in before if place in after]):
            one, other = (Values.of_all([*side.values()]) for side in (before, after))
            return Comparison(measure, one, other)
        found = difference(pairs)
        one, other = map(Values.of_all, zip(*pairs, strict=True))
        if measure != LATENCY and one.is_rate and other.is_rate:
            found = found._replace(low=max(found.low, -1.0), high=min(found.high, 1.0))
        return Comparison(measure, one, other, found, self._verdict(measure, found))

    def _verdict(self, measure: str, found: Difference) -> Verdict:
        change, direction = found.after - found.before, "lower"
        is_slight = measure == LATENCY and abs(change) < max(_LEAST_SHARE * found.before, _LEAST_MS)
        if is_slight or not found.is_clear:
            return "unclear"
        if measure.startswith(OUTCOME):
            directions = self._goals.outcomes if self._goals else {}
            if not (direction := directions.get(measure.removeprefix(OUTCOME), "")):
                return "changed"
        return "better" if (change > 0) == (direction == "higher") else "worse"
