"""Numbers to places on a chart. Places are percentages, so one SVG fits every screen."""

from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Self

_LARGEST = 1e15
_STEPS, _FITTED_STEPS = 4, 6


@dataclass(frozen=True)
class Axis:
    """It runs from `first` to `last` times `step`."""

    step: float
    first: float
    last: float

    @classmethod
    def over(cls, low: float, high: float, *, least_step: float = 1e-9) -> Self:
        """It ends at round ticks, however near or far the two are."""
        low, high = _bounded(low), _bounded(high)
        step = _round_step((high - low) / _STEPS, low, high, least_step)
        first = floor(low / step)
        return cls(step, first, max(ceil(high / step), first + 1))

    @classmethod
    def fitted(cls, low: float, high: float, *, least_step: float = 1e-9) -> Self:
        """It ends where the values do, unless they are too near for two ticks."""
        low, high = _bounded(low), _bounded(high)
        step = _round_step((high - low) / _FITTED_STEPS, low, high, least_step)
        if floor(high / step) <= ceil(low / step):
            return cls.over(low, high, least_step=least_step)
        return cls(step, low / step, high / step)

    def place(self, value: float) -> float:
        return round(100 * (_bounded(value) / self.step - self.first) / (self.last - self.first), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = (n * self.step for n in range(ceil(self.first), floor(self.last) + 1))
        return [(self.place(value), _short(value)) for value in values]


def _round_step(rough: float, low: float, high: float, least: float) -> float:
    rough = max(rough, max(abs(low), abs(high)) / 1000, least)
    unit = 10.0 ** floor(log10(rough))
    return next(n * unit for n in (1, 2, 5, 10) if n * unit >= rough * 0.999)


def _bounded(number: float) -> float:
    return max(-_LARGEST, min(number, _LARGEST))


def _short(number: float) -> str:
    for unit, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= unit:
            return f"{number / unit:.4g}{letter}"
    return f"{number:.4g}"
