"""Column types that behave alike on both databases.

In Python, times, days and UUIDs are always text. SQLite stores that text, and Postgres converts it.
"""

import json
from typing import Any, TypeVar, cast

from sqlalchemy import BigInteger, Column, Date, DateTime, Dialect, Integer, Text, Time, Uuid
from sqlalchemy.types import TypeDecorator, TypeEngine

T = TypeVar("T")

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


def required(type_: TypeEngine[T]) -> Column[T]:
    return Column(type_, nullable=False)


def optional(type_: TypeEngine[T]) -> Column[T | None]:
    return cast("Column[T | None]", Column(type_))
