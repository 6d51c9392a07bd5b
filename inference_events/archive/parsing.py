"""A statement as a tree in which each name means one thing.

Parameters and the user's own views are written out, each part of a WITH clause gets a name of its
own, and only a table that is not the store's keeps its schema.
"""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import count

import sqlglot
from sqlglot import exp

from inference_events.records.errors import QueryError
from inference_events.store import views
from inference_events.store.database import Reader
from inference_events.store.statements import as_number, quoted, replace_parameters

STEP = "store_step_"
# Postgres adds this to the texts in a view's definition.
_TYPED_TEXT = re.compile(r"('[^']*')(?:::text\b(?!\[))?")
_OWN_FUNCTIONS = """SELECT proname FROM pg_proc JOIN pg_language l ON l.oid = prolang
    WHERE provolatile <> 'i' AND lanname NOT IN ('c', 'internal')
        AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)"""

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def parse(reader: Reader, sql: str, parameters: Mapping[str, object]) -> exp.Expr:
    """Raises `QueryError` if it cannot be told whether the statement reads events."""
    try:
        text = replace_parameters(sql, lambda name: literal(parameters[name], reader.dialect))
        tree = _parse(reader, text, count())
    except (sqlglot.errors.SqlglotError, RecursionError):
        reader.columns(sql, parameters)  # The store names a mistake better.
        raise QueryError(
            "The query's syntax is too unusual to tell whether it reads archived events. "
            "Write it as a plain SELECT."
        ) from None
    calls = {call.name.lower() for call in tree.find_all(exp.Anonymous)}
    if calls and reader.dialect == "postgres":
        with reader.select(_OWN_FUNCTIONS, {}) as (_, rows):
            if own := calls.intersection(name.lower() for (name,) in rows):
                raise QueryError(
                    f"The query calls your function {min(own)}, which would not see archived "
                    "events. Make it a view, or mark it IMMUTABLE if it reads no table."
                )
    return tree


def literal(value: object, dialect: str) -> str:
    value = as_number(value) if dialect == "sqlite" else value
    if value is None or isinstance(value, int | float):
        return f"({'NULL' if value is None else value})"
    return quoted(str(value))


def name_of(table: exp.Table) -> str:
    """Empty for a table that is in another schema."""
    return "" if table.db else table.name.lower()


def _parse(reader: Reader, sql: str, numbers: Iterator[int]) -> exp.Expr:
    found = sqlglot.parse(sql, read=reader.dialect)
    top, *others = [s for s in found if s and not isinstance(s, exp.Semicolon)] or [exp.Null()]
    tree: exp.Expr = top.expression.pop() if isinstance(top, exp.Create) else top
    if others or not isinstance(tree, exp.Query | exp.Values):
        raise sqlglot.errors.ParseError("not one query")
    if isinstance(top.this, exp.Schema):  # A view that names its columns.
        tree.meta["columns"] = top.this.expressions
    for test in tree.find_all(exp.In):
        if listed := test.args.get("field"):  # SQLite's `x IN table`.
            test.set("field", None)
            test.set("query", exp.select("*").from_(listed.sql("sqlite"), "sqlite").subquery())
    tables = [(table, _step_of(table, reader)) for table in tree.find_all(exp.Table) if table.name]
    for step in list(tree.find_all(exp.CTE)):
        step.args["alias"].set("this", exp.to_identifier(f"{STEP}{next(numbers)}"))
    for table, its_step in tables:
        alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
        if its_step:
            table.set("alias", alias)
            table.set("this", exp.to_identifier(its_step.alias))
        elif definition := _definition(reader, table):
            query = _parse(reader, _TYPED_TEXT.sub(r"\1", definition), numbers)
            alias.set("columns", alias.columns or query.meta.get("columns"))
            table.replace(exp.Subquery(this=query, alias=alias, joins=table.args.get("joins")))
    return tree


def _step_of(table: exp.Table, reader: Reader) -> exp.CTE | None:
    """The part of a WITH clause that the name means there, if any."""
    node: exp.Expr = table
    while node.parent and not table.db:
        clause = node.parent if isinstance(node, exp.CTE) else node.parent.args.get("with_")
        if clause and clause is not node:
            sees_all = reader.dialect == "sqlite" or clause.args.get("recursive")
            end = node.index if node.parent is clause and not sees_all else None
            for step in clause.expressions[:end]:
                if isinstance(step, exp.CTE) and step.alias.lower() == table.name.lower():
                    return step
        node = node.parent
    return None


def _definition(reader: Reader, table: exp.Table) -> str | None:
    """Of a view of the user's. One of the store's loses its schema here."""
    name = table.name
    if reader.dialect == "postgres":
        name = ".".join(part.sql("postgres") for part in table.parts)
    if table.name.lower() not in views.COLUMNS:
        return reader.definition(name)
    if name.lower() != table.name.lower():
        same = f"SELECT to_regclass({quoted(name)}) = to_regclass({quoted(table.name)})"
        with reader.select(same, {}) as (_, rows):
            if not all(is_same for (is_same,) in rows):
                return reader.definition(name)
    table.set("db", None)
    return None
