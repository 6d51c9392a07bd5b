"""Which release or model came after which. No single player's clock decides that."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date

from inference_events.reports.health.setups import Setup, grouped
from inference_events.reports.health.statistics import at_rank

_VERSION = re.compile(r"(\d{1,18}(?:\.\d{1,18})*)(?:[-+ ].*)?", re.ASCII | re.DOTALL)


def launch_day(setups: Iterable[Setup], share: float = 0.1) -> date:
    """The day by which that share of their summaries and failures had come."""
    counts: dict[str, int] = defaultdict(int)
    for setup in setups:
        for day, count in setup.days.items():
            counts[day] += count
    return date.fromisoformat(at_rank(counts, share * sum(counts.values())))


def releases_in_order(setups: Sequence[Setup]) -> list[list[Setup]]:
    """One behavior's measured releases, oldest first. Version numbers overrule the time."""
    timed = _by_launch(grouped(setups, lambda setup: setup.release_key))
    return [timed[key] for key in by_version(timed)]


def by_version(keys: Collection[str]) -> list[str]:
    """Those that are version numbers change places among themselves, and the others stay."""
    numbers = {key: match[1] for key in keys if (match := _VERSION.fullmatch(key))}
    numbered = iter(sorted(numbers, key=lambda key: list(map(int, numbers[key].split(".")))))
    return [next(numbered) if key in numbers else key for key in keys]


def models_in_order(setups: Sequence[Setup]) -> list[list[Setup]]:
    return list(_by_launch(grouped(setups, lambda setup: setup.model_hash)).values())


def swaps(setups: Sequence[Setup]) -> Iterator[list[list[Setup]]]:
    """For each release, the models that took each other's place, as by a download.

    Those that ran side by side, such as an easy and a hard one, are meant to differ.
    """
    for release in grouped(setups, lambda setup: setup.release_key).values():
        line: list[list[Setup]] = []
        for model in models_in_order(release):
            if not line or _follows(line[-1], model):
                line.append(model)
        yield line


def _follows(earlier: Sequence[Setup], later: Sequence[Setup]) -> bool:
    has_ended = max(setup.last_seen for setup in earlier) < later[0].first_seen
    return has_ended or launch_day(earlier, 0.5) < launch_day(later)


def _by_launch(groups: dict[str | None, list[Setup]]) -> dict[str, list[Setup]]:
    measured = ((key, its) for key, its in groups.items() if key and any(s.days for s in its))
    found = dict(measured)
    return (
        dict(sorted(found.items(), key=lambda pair: launch_day(pair[1])))
        if len(found) > 1
        else found
    )
