"""The days and setups whose events a statement may read.

Wherever it reads single events, its conditions on their time and their setup are put to the daily
counts instead. A condition that is not understood is left out, so the answer is never too narrow.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property

from sqlglot import exp

from inference_events.archive.parsing import name_of, parse
from inference_events.records.errors import QueryError
from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.store import views
from inference_events.store.database import Reader, Rows
from inference_events.store.statements import quoted
from inference_events.store.streams.tables import daily_usage

# The views whose `event_id` is always that of an event which `ingest` found.
_OF_SCANS = {"locations", "setup_locations", "findings", "release_events"}
# `labels_json` is the only name that means something else for an event.
_OF_SETUPS = set(views.all_setups.c.keys()) - {"labels_json"}


class Reach:
    def __init__(
        self,
        reader: Reader,
        sql: str,
        parameters: Mapping[str, object],
        select: Callable[[str], AbstractContextManager[Rows]],
    ) -> None:
        self._reader, self._select = reader, select
        self.tree = parse(reader, sql, parameters)

    def has_archived_events(self) -> bool:
        for _, asked in self._questions:
            with self._select(f"{asked} AND archived_count > 0 LIMIT 1") as (_, rows):
                if any(rows):
                    return True
        return False

    def setups(self) -> dict[str, dict[str, set[int]]]:
        """By kind of event and by day."""
        found: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for kind, asked in self._questions:
            with self._select(asked) as (_, rows):
                for day, setup_id in rows:
                    found[kind][str(day)].add(setup_id)
        return found

    @cached_property
    def _questions(self) -> set[tuple[str, str]]:
        """For each place that reads events, their kind and a query of the counts behind them."""
        questions = set()
        for table in self.tree.find_all(exp.Table):
            if not (stream := views.EVENT_VIEWS.get(name_of(table))):
                continue
            conditions, partners = _conditions(table)
            if any(
                "occurred_at" in _columns(p) - _columns(table)
                for p in partners
                if _is_of_one_stream(p, table)
            ):
                continue  # It has only what belongs to that one's events.
            kept = [c for part in conditions if (c := self._on_counts(part, table))]
            if any(name_of(partner) in _OF_SCANS for partner in partners):
                kept.append(exp.column("origin").isin(*SCANNED_ORIGINS))
            plain = [condition for condition in kept if not condition.find(exp.Query)]
            for attempt in (kept, plain, []):
                if asked := self._question(table, stream.kind, attempt):
                    questions.add((stream.kind, asked))
                    break
        return questions

    def _on_counts(self, condition: exp.Expr, table: exp.Table) -> exp.Expr | None:
        """A condition that holds for the day and setup of each event which meets this one."""
        if any("rand" in _function_name(call) for call in condition.find_all(exp.Func)):
            return None
        names = _names_in(condition, table)
        if names and names <= (_OF_SETUPS | {"day"}):
            return condition.copy()
        bounds: list[tuple[type[exp.Binary], exp.Expr]] = []
        if isinstance(condition, exp.Between) and not condition.args.get("symmetric"):
            time = condition.this
            bounds = [(exp.GTE, condition.args["low"]), (exp.LTE, condition.args["high"])]
        elif isinstance(condition, exp.EQ | exp.GT | exp.GTE | exp.LT | exp.LTE):
            time, other = condition.this, condition.expression
            is_after = isinstance(condition, exp.GT | exp.GTE)
            if not isinstance(time, exp.Column):
                time, other, is_after = other, time, not is_after
            is_equal = isinstance(condition, exp.EQ)
            bounds = [(exp.EQ if is_equal else exp.GTE if is_after else exp.LTE, other)]
        if not bounds or not isinstance(time, exp.Column) or names != {"occurred_at"}:
            return None
        if any(_names_in(other, table) or other.find(exp.Any, exp.All) for _, other in bounds):
            return None
        days = (kind(this=exp.column("day"), expression=self._day_of(t)) for kind, t in bounds)
        return exp.and_(*days, copy=False)

    def _day_of(self, time: exp.Expr) -> exp.Expr:
        if self._reader.dialect == "sqlite":
            one, ten = exp.Literal.number(1), exp.Literal.number(10)
            return exp.Substring(this=time.copy(), start=one, length=ten)
        return exp.cast(exp.cast(time, "timestamptz"), "date")

    def _question(self, table: exp.Table, kind: str, conditions: list[exp.Expr]) -> str | None:
        """None if the conditions cannot stand without the rest of the statement."""
        steps = self._steps_for(conditions)
        if any(other is table for step in steps for other in step.find_all(exp.Table)):
            return None
        dialect = self._reader.dialect
        names = {c.name.lower() for item in conditions for c in _own_columns(item)} & _OF_SETUPS
        facts = "".join(f", s.{name}" for name in sorted(names - {"setup_id"}))
        join = f"JOIN {views.all_setups.name} s ON s.setup_id = u.setup_id" if facts else ""
        alias = (table.args["alias"].this if table.alias else table.this).sql(dialect)
        where = " AND ".join(f"({item.sql(dialect)})" for item in conditions) or "1 = 1"
        asked = f"""SELECT day, setup_id FROM (
            SELECT u.day, u.setup_id, u.archived_count{facts} FROM {daily_usage.name} u {join}
            WHERE u.kind = {quoted(kind)}) {alias} WHERE {where}"""
        if steps:
            recursive = "RECURSIVE " if self.tree.args["with_"].args.get("recursive") else ""
            asked = f"WITH {recursive}{', '.join(step.sql(dialect) for step in steps)} {asked}"
        try:
            return asked if not conditions or self._reader.columns(asked, {}) else None
        except QueryError:
            return None

    def _steps_for(self, conditions: list[exp.Expr]) -> list[exp.CTE]:
        """The parts of the statement's WITH clause that they read, in their order."""
        steps = {step.alias: step for step in getattr(self.tree, "ctes", ())}
        needed: set[str] = set()
        waiting = list(conditions)
        for part in waiting:
            for name in {table.name for table in part.find_all(exp.Table)} - needed:
                if name in steps:
                    needed.add(name)
                    waiting.append(steps[name])
        return [step for name, step in steps.items() if name in needed]


def _conditions(table: exp.Table) -> tuple[list[exp.Expr], list[exp.Table]]:
    """What each row of the table must meet to matter, and the tables with the same `event_id`."""
    place, query = table.parent, table.parent_select
    if not query or not isinstance(place, exp.From | exp.Join) or place.parent is not query:
        return [], []
    joins: list[exp.Join] = query.args.get("joins") or []
    if table.alias_column_names or any(join.side in ("RIGHT", "FULL") for join in joins):
        return [], []
    if isinstance(place, exp.Join) and place.side:  # WHERE also sees the rows that it did not join.
        own, clauses = [place], []
    else:
        own, clauses = [join for join in joins if not join.side], [query.args.get("where")]
    clauses = [clause.this for clause in clauses if clause] + [j.args.get("on") for j in own]
    conditions = [part for clause in filter(None, clauses) for part in _conjuncts(clause)]
    sources = [query.args["from_"].this, *(join.this for join in joins)]
    pairs = [
        {side.table.lower() for side in (c.this, c.expression) if _is_event_id(side)}
        for c in conditions
        if isinstance(c, exp.EQ)
    ]
    if own[:1] == joins[:1] and own and any(map(_is_event_id, own[0].args.get("using") or ())):
        pairs.append({source.alias_or_name.lower() for source in sources[:2]})
    partners = [
        other
        for other in sources
        if isinstance(other, exp.Table)
        and other is not table
        and {other.alias_or_name.lower(), table.alias_or_name.lower()} in pairs
    ]
    return conditions, partners


def _conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(condition, exp.And | exp.Paren):
        for part in condition.iter_expressions():
            yield from _conjuncts(part)
    else:
        yield condition


def _own_columns(condition: exp.Expr) -> Iterator[exp.Column]:
    """Those that are in no subquery."""
    nodes = condition.walk(prune=lambda node: isinstance(node, exp.Query))
    return (node for node in nodes if isinstance(node, exp.Column))


def _names_in(condition: exp.Expr, table: exp.Table) -> set[str]:
    """The table's columns that it reads, and an empty name if it reads any other."""
    owners, columns = ("", table.alias_or_name.lower()), _columns(table)
    return {
        name if column.table.lower() in owners and (name := column.name.lower()) in columns else ""
        for column in _own_columns(condition)
    }


def _columns(table: exp.Table) -> set[str]:
    return set(views.COLUMNS[table.name.lower()].keys())


def _is_of_one_stream(other: exp.Table, table: exp.Table) -> bool:
    return views.EVENT_VIEWS.get(name_of(other)) is views.EVENT_VIEWS[table.name.lower()]


def _is_event_id(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column | exp.Identifier) and node.name.lower() == "event_id"


def _function_name(call: exp.Func) -> str:
    return (call.name if isinstance(call, exp.Anonymous) else call.key).lower()
