"""SQLAlchemy Core to one text that runs on both SQLite and Postgres.

The dialect is neither database's, so a statement may use only what the two spell alike.
"""

from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    ColumnClause,
    ColumnElement,
    FromClause,
    Join,
    Text,
    and_,
    literal,
    true,
)
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine


class Sql(NamedTuple):
    """What `EventStore.query` takes."""

    text: str
    parameters: dict[str, object]


class _UsersText(Text):
    pass


class CrossJoin(Join):
    """A join whose condition is in WHERE. SQLite, which has no statistics, starts from the left."""

    inherit_cache = True

    def __init__(self, left: FromClause, right: FromClause) -> None:
        super().__init__(left, right, literal(True))


def given(text: str) -> ColumnElement[str]:
    """Text from a user, which reaches the database as a parameter."""
    return literal(text, _UsersText())


def all_of(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Like `and_`. If nothing is asked it is `true()` itself, which `where` leaves out."""
    asked = [condition for condition in conditions if condition is not true()]
    return and_(*asked) if asked else true()


def to_sql(element: ClauseElement, *, inline: bool = False) -> Sql:
    """With `inline`, users' text is quoted in place, and there are no parameters."""
    compiler = _Compiler(inline=inline)
    text = compiler.process(element, literal_binds=True)
    parameters: dict[str, object] = {n: value for value, n in compiler.parameter_names.items()}
    return Sql(text, parameters)


class _Compiler(SQLCompiler):
    def __init__(self, *, inline: bool) -> None:
        super().__init__(DefaultDialect(paramstyle="named", supports_native_boolean=True), None)
        self._inline = inline
        self.parameter_names: dict[str, str] = {}

    def render_literal_value(self, value: Any, type_: TypeEngine[Any]) -> str:
        if self._inline or not isinstance(type_, _UsersText):
            return super().render_literal_value(value, type_)
        name = self.parameter_names.setdefault(value, f"value{len(self.parameter_names) + 1}")
        return f"CAST(:{name} AS TEXT)"  # SQLite is given `1.4` as a number.

    def visit_join(self, join: Join, *arguments: Any, **options: Any) -> Any:
        if not isinstance(join, CrossJoin):
            return super().visit_join(join, *arguments, **options)  # type: ignore[no-untyped-call]
        options["asfrom"] = True
        return " CROSS JOIN ".join(self.process(s, **options) for s in (join.left, join.right))

    def visit_column(self, column: ColumnClause[Any], *arguments: Any, **options: Any) -> str:
        """Leave out the table's name where a SELECT reads no other."""
        if self.stack and self.stack[-1]["asfrom_froms"] == {column.table}:
            options["include_table"] = False
        return super().visit_column(column, *arguments, **options)

    def visit_label(self, label: Any, *arguments: Any, **options: Any) -> Any:
        """Leave out the second half of `setups.origin AS origin`."""
        if isinstance(label.element, ColumnClause) and label.element.name == label.name:
            return self.process(label.element)
        return super().visit_label(label, *arguments, **options)  # type: ignore[no-untyped-call]
