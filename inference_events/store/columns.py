"""Column types that behave alike on both databases.

In Python, times, days and UUIDs are always text. SQLite stores that text, and Postgres converts it.
"""

import json
from typing import Any, TypeVar, cast

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Date,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    Text,
    Time,
    Uuid,
)
from sqlalchemy.types import TypeDecorator, TypeEngine

T = TypeVar("T")

# The tables that both databases have alike.
metadata = MetaData()

# Text sorts by code point on both.
TEXT: TypeEngine[str] = Text().with_variant(Text(collation="C"), "postgresql")
TIME: TypeEngine[str] = Text().with_variant(DateTime(timezone=True), "postgresql")
DAY: TypeEngine[str] = Text().with_variant(Date(), "postgresql")
CLOCK: TypeEngine[str] = Text().with_variant(Time(), "postgresql")
UUID: TypeEngine[str] = Text().with_variant(Uuid(as_uuid=False), "postgresql")
INT: TypeEngine[int] = BigInteger().with_variant(Integer(), "sqlite")


class Json(TypeDecorator[Any]):
    """JSON as text, which reads and compares alike on both databases."""

    impl = Text
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[str]:
        return Text(collation="C" if dialect.name == "postgresql" else None)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return as_json(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


JSON = Json()


def as_json(value: object) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False)


def key(type_: TypeEngine[T]) -> Column[T]:
    return Column(type_, primary_key=True, autoincrement=False)


def counter() -> Column[int]:
    return Column(INT, primary_key=True)


def required(type_: TypeEngine[T], default: str | None = None) -> Column[T]:
    """A column that came after its table has a default, which SQLite cannot take off again."""
    return Column(type_, nullable=False, server_default=default)


def optional(type_: TypeEngine[T]) -> Column[T | None]:
    return cast("Column[T | None]", Column(type_))


def type_name(column: ColumnElement[Any]) -> str:
    """`text`, `bigint`, `double`, `timestamptz`, `date` or `uuid`, as it is on Postgres."""
    from sqlalchemy.dialects import postgresql

    spelled = column.type.compile(postgresql.dialect()).split()[0].lower()  # type: ignore[no-untyped-call]
    others = {"timestamp": "timestamptz", "integer": "bigint", "varchar": "text", "time": "text"}
    return others.get(spelled, spelled)
