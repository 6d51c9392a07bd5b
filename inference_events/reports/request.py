"""What a report is asked."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inference_events.store.filters import Filters

# What `--by` takes: the columns that it adds, and what each is in the `profiles` view.
DIMENSIONS = {
    "device": {"device": "inference_device"},
    "runtime": {"runtime": "runtime", "runtime_version": "runtime_version"},
    "producer": {"producer": "model_producer", "producer_version": "model_producer_version"},
    "origin": {"origin": "origin"},
    "label": {"label": "label"},
}


class Period(StrEnum):
    DAY = "day"
    MONTH = "month"
    TOTAL = "total"


@dataclass(frozen=True)
class Request:
    """`by`, `label_key` and `per` are for `usage` alone."""

    filters: "Filters"
    by: str | None = None
    label_key: str | None = None
    per: Period = Period.DAY

    @property
    def parameters(self) -> dict[str, object]:
        """Every value that a report's SQL may name."""
        _, values = self.filters.where()
        return values if self.label_key is None else values | {"label_key": self.label_key}
