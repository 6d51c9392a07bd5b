"""The statements that create the views on Trino. Those that Postgres has whole are passed on."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Select, column, func, quoted_name, select, table, union_all
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import SQLCompiler

from inference_events.archive.access import erased_ids
from inference_events.archive.columns import LABELS_VARY
from inference_events.archive.trino.catalogs import ARCHIVE, STORE, VIEWS
from inference_events.archive.warehouse import NAMESPACE
from inference_events.store import views
from inference_events.store.schema import REVISIONS
from inference_events.store.streams import tables
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.streams.stream import Stream

SCHEMA = "default"
# It is created last, and says which store and which release the views are of.
MARK = "store_views_of"

_Definition = Select[*tuple[Any, ...]]


class _Compiler(SQLCompiler):
    def visit_table_valued_alias(self, element: Any, **options: Any) -> str:
        text: str = super().visit_table_valued_alias(element, **options)  # type: ignore[no-untyped-call]
        return f"{text} ({', '.join(element.c.keys())})" if options.get("asfrom") else text


class _Dialect(DefaultDialect):
    name = "trino"
    statement_compiler = _Compiler
    supports_native_boolean = True


def statements(store_schema: str, archived_kinds: Collection[str]) -> Iterator[str]:
    """`store_schema` is where the store lies in its database."""
    dialect = _Dialect()
    store = quoted_name(f"{STORE}.{dialect.identifier_preparer.quote(store_schema)}", quote=False)

    def passed_on(name: str) -> _Definition:
        return select(table(name, *map(column, views.COLUMNS[name].keys()), schema=store))

    made = {name: passed_on(name) for name in views.COLUMNS if name not in views.EVENT_VIEWS}
    for kind, stream in STREAMS.items():
        archived = [_archived_events(stream)] if kind in archived_kinds else []
        both = union_all(passed_on(stream.rows.name), *archived)
        made[stream.rows.name] = select(both.subquery("both_places"))
    made |= {name: view for name, view in views.DEFINITIONS.items() if name in views.EVENT_VIEWS}
    archive_id = func.max(tables.archive.c.archive_id)
    made[MARK] = select(archive_id.concat(mark_of("", archived_kinds)).label("mark"))
    for name, definition in made.items():
        text = definition.compile(dialect=dialect, compile_kwargs={"literal_binds": True})
        yield f'CREATE OR REPLACE VIEW {VIEWS}."{SCHEMA}".{name} SECURITY INVOKER AS {text}'


def mark_of(archive_id: str, archived_kinds: Collection[str]) -> str:
    return "/".join([archive_id, REVISIONS[-1], *sorted(archived_kinds)])


def _archived_events(stream: Stream) -> _Definition:
    """The rows that count. See `archive/__init__.py`."""
    fields, schema = stream.row.__struct_fields__, quoted_name(f"{ARCHIVE}.{NAMESPACE}", False)
    names = *fields, "labels_json", LABELS_VARY, "part"
    event = table(stream.name, *map(column, names), schema=schema).c
    labels = func.if_(event[LABELS_VARY].is_not(None), event.labels_json)
    last_part, pruned_before = (
        select(tables.archive.c[name]).where(tables.archive.c.kind == stream.kind).scalar_subquery()
        for name in ("last_part", "pruned_before")
    )
    return select(*(labels if name == "labels" else event[name] for name in fields)).where(
        event.part <= last_part,
        func.coalesce(event.occurred_at >= pruned_before, True),
        event.event_id.not_in(erased_ids(stream.kind)),
    )
