"""The statements that create the views on Trino. Those that Postgres has whole are passed on."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Select, column, func, quoted_name, select, table
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import SQLCompiler

from inference_events.archive.trino.catalogs import ARCHIVE, STORE, VIEWS
from inference_events.archive.warehouse import TABLE
from inference_events.store import views
from inference_events.store.recalled import event_views
from inference_events.store.schema import REVISIONS
from inference_events.store.statements import EVENT_VIEWS

SCHEMA = "default"
# It is created last, and says which store and which release the views are of.
MARK = "store_views_of"

_Definition = Select[*tuple[Any, ...]]


class _Compiler(SQLCompiler):
    def visit_table_valued_alias(self, element: Any, **options: Any) -> str:
        text: str = super().visit_table_valued_alias(element, **options)  # type: ignore[no-untyped-call]
        return f"{text} (key, value)" if options.get("asfrom") else text


class _Dialect(DefaultDialect):
    name = "trino"
    statement_compiler = _Compiler
    supports_native_boolean = True


def statements(store_schema: str) -> Iterator[str]:
    """`store_schema` is where the store lies in its database."""
    dialect = _Dialect()
    store = quoted_name(f"{STORE}.{dialect.identifier_preparer.quote(store_schema)}", quote=False)
    passed_on = {
        name: select(table(name, *map(column, view.selected_columns.keys()), schema=store))
        for name, view in views.DEFINITIONS.items()
        if name not in EVENT_VIEWS
    }
    own = event_views(store, _archived_events())
    mark = select(views.archive_state.c.archive_id.concat(mark_of("")).label("mark"))
    for name, definition in (passed_on | own | {MARK: mark}).items():
        text = definition.compile(dialect=dialect, compile_kwargs={"literal_binds": True})
        yield f'CREATE OR REPLACE VIEW {VIEWS}."{SCHEMA}".{name} SECURITY INVOKER AS {text}'


def mark_of(archive_id: str) -> str:
    return f"{archive_id}/{REVISIONS[-1]}"


def _archived_events() -> _Definition:
    """The rows that count. See `archive/__init__.py`."""
    names = "event_id occurred_at recorded_at setup_id profile_mask agent_count session_id"
    schema = quoted_name(f"{ARCHIVE}.{TABLE[0]}", quote=False)
    event = table(TABLE[1], *map(column, f"{names} labels_json part".split()), schema=schema).c
    state = views.archive_state.c
    pruned_before = select(state.pruned_before).scalar_subquery()
    return select(
        *(event[name] for name in ("event_id", "occurred_at", "recorded_at", "setup_id")),
        func.bitwise_xor(event.profile_mask, event.setup_id),
        event.agent_count,
        event.session_id,
        func.if_(event.profile_mask.is_not(None), event.labels_json),
    ).where(
        event.part <= select(state.last_part).scalar_subquery(),
        func.coalesce(event.occurred_at >= pruned_before, True),
        event.event_id.not_in(select(views.erased_events.c.event_id)),
    )
