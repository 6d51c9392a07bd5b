"""The archived events that a statement needs.

A report marks each place at which it reads single events. Those of them that are archived are
*recalled* into a temporary table, and for that one statement the views read it beside the store.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from inference_events.store.columns import TIME


class Scope(NamedTuple):
    """Events that meet all that is given. `since` is included and `until` is not."""

    since: str | None = None
    until: str | None = None
    labels: Mapping[str, str] = {}
    event_id: str | None = None
    # For each day, the ids of setups.
    setups: Mapping[str, Collection[int]] | None = None
    session_id: str | None = None


class Wanted(NamedTuple):
    """The events in a scope that belong to some rows of `daily_usage_by_setup`."""

    scope: Scope
    # It gives `day` and `setup_id`.
    counts: Select[*tuple[Any, ...]]


class Wanting(FunctionElement[str]):
    """In SQL it is only the events' time. `portable.py` collects what each one wants."""

    inherit_cache = False
    type = TIME

    def __init__(self, time: ColumnElement[str], wanted: Wanted) -> None:
        super().__init__(time)
        self.wanted = wanted


@compiles(Wanting)
def _spell(element: Wanting, compiler: SQLCompiler, **options: Any) -> str:
    getattr(compiler, "wanted", {})[id(element.wanted)] = element.wanted
    return compiler.process(*element.clauses, **options)
