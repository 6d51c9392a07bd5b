"""A list in the order of any of its columns, as the address asks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from inference_events.pages.address import Address
from inference_events.reports.display import Row
from inference_events.reports.names import Names
from inference_events.reports.status import STATUSES

_UP, _DOWN = "ascending", "descending"
_DEFAULT = "reported_uses"
# The columns that begin with their greatest value, and the field that each is sorted by.
_AMOUNTS = {name: name for name in (_DEFAULT, "models", "last_seen")} | {
    "weights": "weight_size_bytes"
}


@dataclass(frozen=True)
class Sorting:
    address: Address
    column: str
    direction: str

    @classmethod
    def of(cls, address: Address, columns: str) -> Self:
        choices = {_in_address(name.strip("[]")): name.strip("[]") for name in columns.split()}
        choices = {_in_address(_DEFAULT): _DEFAULT} | choices
        column = choices[address.choice("sort", tuple(choices))]
        return cls(address, column, address.choice("order", _directions(column)))

    def href(self, column: str) -> str:
        """The link of the sorted column turns the order round."""
        first, second = _directions(column)
        turns = (column, first) == (self.column, self.direction)
        return self.address.here(sort=_in_address(column), order=second if turns else None)

    def apply(self, rows: Sequence[Row], names: Names) -> list[Row]:
        """Rows without a value come last either way, and equal ones keep their order."""
        keyed = [(self._key(row, names), row) for row in rows]
        known = [pair for pair in keyed if pair[0] is not None]
        known.sort(key=lambda pair: pair[0], reverse=self.direction == _DOWN)
        return [row for _, row in known] + [row for key, row in keyed if key is None]

    def _key(self, row: Row, names: Names) -> Any:
        if self.column in _AMOUNTS:
            return row[_AMOUNTS[self.column]]
        if self.column == "status":
            return STATUSES.index(row["status"])
        if (hashed := row[f"{self.column}_hash"]) is None:
            return None
        if self.column == "model":
            name = names.of_model(hashed)
        else:
            name = row[f"{self.column}_name"] or names.texts.get(hashed)
        return name is None, (name or "").casefold(), hashed


def _in_address(column: str) -> str:
    return column.removeprefix("reported_")


def _directions(column: str) -> tuple[str, str]:
    return (_DOWN, _UP) if column in _AMOUNTS else (_UP, _DOWN)
