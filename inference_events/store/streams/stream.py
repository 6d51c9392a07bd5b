"""What a kind of event declares. The store, the archive and `export` work from that alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, get_args

from msgspec.structs import fields
from sqlalchemy import Column, Double, MetaData, Select, Table, select
from sqlalchemy.types import TypeEngine

from inference_events.records.rows import EventRow, JsonText
from inference_events.store.columns import INT, TEXT, TIME, UUID
from inference_events.store.database import Row, Transaction, span_of

if TYPE_CHECKING:
    from inference_events.store.streams.setups import Setup

_BY_NAME = {"event_id": UUID, "occurred_at": TIME, "recorded_at": TIME}
_BY_TYPE: dict[type, TypeEngine[Any]] = {int: INT, float: Double(), str: TEXT, JsonText: TEXT}


class Count(Protocol):
    """Something that is counted in the transaction which adds or removes the events."""

    def add(self, tx: Transaction, events: Sequence[Any], setups: Sequence["Setup"]) -> None:
        """The store may not have their `setups` yet."""

    def remove(self, tx: Transaction, gone: Sequence[Any], left: Sequence[Any]) -> None:
        """`gone` are of one day. `left` is what their sessions still have on that day, in all the
        streams that are counted here.
        """

    def drop(self, tx: Transaction, before: str) -> None:
        """All events from before this day are gone."""


@dataclass(frozen=True, eq=False)
class Stream:
    """`name` is that of its view and of its table in the archive.

    A field of `row` is an `int`, a `float`, a `str` or a `JsonText`, and may be optional. Every
    stream is counted by day and setup, and `counts` are what it counts beside that.
    """

    kind: str
    name: str
    row: type[EventRow]
    counts: tuple[Count, ...] = ()

    @cached_property
    def rows(self) -> Table[Any]:
        """A private view with a column for each field, over each database's own layout."""
        columns = []
        for field in fields(self.row):
            type_, *optional = get_args(field.type) or [field.type]
            stored = _BY_NAME.get(field.name, _BY_TYPE[type_])
            columns.append(Column(field.name, stored, nullable=bool(optional)))
        table = f"store_{self.name}"
        return Table(f"{table}_rows", MetaData(), *columns, info={"table": table})

    def of_day(self, day: str) -> Select[*Row]:
        return select(self.rows).where(self.rows.c.occurred_at.between(*span_of(day)))

    @property
    def own_fields(self) -> tuple[str, ...]:
        return self.row.__struct_fields__[len(EventRow.__struct_fields__) :]

    @cached_property
    def json_fields(self) -> set[str]:
        return {f.name for f in fields(self.row) if JsonText in (f.type, *get_args(f.type))}
