"""What a report is asked."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inference_events.store.filters import Filters

# What `--by` takes: the columns that it adds, and what each is in the `setups` view.
DIMENSIONS = {
    "device": {"device": "inference_device"},
    "runtime": {"runtime": "runtime", "runtime_version": "runtime_version"},
    "producer": {"producer": "model_producer", "producer_version": "model_producer_version"},
    "origin": {"origin": "origin"},
    "label": {},  # See `labels.py`.
    "game": {"game_hash": "game_hash", "game_name": "game_name"},
    "release": {"release": "release"},
    "platform": {"platform": "platform"},
    "model": {"model_hash": "model_hash"},
}


class Period(StrEnum):
    DAY = "day"
    MONTH = "month"
    TOTAL = "total"


@dataclass(frozen=True)
class Request:
    """`by` is for `usage` and `adoption`, `per` for `usage`, and `compared` for `changes`."""

    filters: "Filters"
    # Each is one of `DIMENSIONS`, or `label:KEY`.
    by: tuple[str, ...] = ()
    per: Period = Period.DAY
    # The earlier release and the later one.
    compared: tuple[str | None, str | None] = (None, None)
    # Whether `changes` also has a row, with no change, for what stayed the same.
    with_unchanged: bool = False
