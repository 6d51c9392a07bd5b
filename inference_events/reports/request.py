"""What a report is asked."""

from dataclasses import dataclass, field
from enum import StrEnum

from inference_events.store.filters import Filters


class Period(StrEnum):
    DAY = "day"
    MONTH = "month"
    TOTAL = "total"


@dataclass(frozen=True)
class Request:
    """`by`, `label_key` and `per` are for `usage` alone."""

    filters: Filters = field(default_factory=Filters)
    by: str | None = None
    label_key: str | None = None
    per: Period = Period.DAY

    @property
    def parameters(self) -> dict[str, object]:
        """Every value that a report's SQL may name."""
        _, values = self.filters.where()
        return values if self.label_key is None else values | {"label_key": self.label_key}
