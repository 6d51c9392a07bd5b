"""Each model, release, platform and device has one colour, on all pages and under any filters."""

from collections import defaultdict
from collections.abc import Iterable
from zlib import crc32

from inference_events.reports.display import Row
from inference_events.reports.health.rollout import key_of

# `style.css` has so many, and a grey for what stands for no one value.
COLORS = 10
GREY = COLORS

_COLUMNS = {"release": "release_key", "platform": "platform", "device": "inference_device"}


class Colors:
    """They are dealt in the order of first use, so a new value changes none."""

    def __init__(self, setups: Iterable[Row]) -> None:
        self._dealt: dict[str, dict[str | None, int]] = defaultdict(dict)
        models = self._dealt["model"]
        # When each colour was last given: within a behavior, and anywhere.
        given: dict[object, list[int]] = defaultdict(lambda: [0] * COLORS)
        for turn, row in enumerate(setups, 1):
            for split, column in _COLUMNS.items():
                if row[column]:
                    self._dealt[split].setdefault(row[column], len(self._dealt[split]) % COLORS)
            if row["model_hash"] is None:
                continue
            own, anywhere = given[row["behavior_hash"]], given[None]
            if (model := row["model_hash"]) not in models:
                models[model] = min(range(COLORS), key=lambda n: (own[n], anywhere[n]))
                anywhere[models[model]] = turn
            own[models[model]] = turn

    def of(self, split: str, value: str | None) -> int:
        if value is None:
            return GREY
        key = key_of(value) if split == "release" else value
        return self._dealt.get(split, {}).get(key, crc32(value.encode()) % COLORS)
