"""A statement's rows from a store, and the notes that go with them."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from sqlalchemy import literal, select

from inference_events.event_store import EventStore
from inference_events.records.errors import InputError, Reason
from inference_events.records.origins import USE
from inference_events.reports import releases
from inference_events.reports.display import UNREAD_ADVICE, Row, many
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.database import Rows
from inference_events.store.filters import spellings_of
from inference_events.store.portable import to_sql
from inference_events.store.steps import Statement

_RELEASES_SHOWN = 10


class Answer(NamedTuple):
    """Of a report that is worked out in Python. Its rows may have more than these columns."""

    columns: list[str]
    rows: Sequence[Row]
    notes: Sequence[str] = ()


def stream(store: EventStore, statement: Statement) -> AbstractContextManager[Rows]:
    is_scan = statement.get_execution_options().get("is_scan", False)
    return store.stream(*to_sql(statement), is_scan=is_scan)


def rows(store: EventStore, statement: Statement) -> Generator[Row, None, None]:
    with stream(store, statement) as (names, values):
        yield from (dict(zip(names, row, strict=True)) for row in values)


def comparison_notes(store: EventStore, request: Request) -> Iterator[str]:
    """What `changes` compares. Raises `InputError` if the user named releases that it cannot."""
    pairs = list(rows(store, select(releases.compared(request))))
    if not pairs and any(request.compared):
        names = list(dict.fromkeys(row["release"] for row in rows(store, releases.stored(request))))
        if absent := [
            name for name in request.compared if name and not set(spellings_of(name)) & set(names)
        ]:
            problem = f"has no release {absent[0]}"
            latest = ", ".join(names[-_RELEASES_SHOWN:])
            advice = f"Its latest are {latest}." if latest else "`ingest --ref` stores releases."
        else:
            problem = "has no game with two such releases"
            advice = "If the game was renamed, ingest them again with one --game."
        raise InputError(Reason.INVALID_VALUE, problem, advice).at(str(store))
    for pair in pairs:
        if not all(request.compared):
            yield f"Comparing {pair['from_release']} with {pair['to_release']}."
        for side in ("from", "to"):
            if count := pair[f"{side}_unread_files"]:
                yield (
                    f"warning: {pair[f'{side}_release']} has {many(count, 'unread file')}, so the "
                    "differences may be wrong. " + UNREAD_ADVICE
                )
    if not pairs:
        yield "No game has two releases to compare."


def has_game(store: EventStore, request: Request) -> bool:
    kinds = views.all_setups, views.releases, views.runs, views.projects
    asked = (select(literal(1)).where(request.filters.is_game(v.c.game_hash)) for v in kinds)
    return any(list(rows(store, statement.limit(1))) for statement in asked)


def has_health(store: EventStore) -> bool:
    return bool(
        list(rows(store, select(literal(1)).where(views.all_setups.c.kind != USE).limit(1)))
    )


def is_empty(store: EventStore) -> bool:
    kinds = views.all_setups, views.releases, views.runs
    return not any(list(rows(store, select(literal(1)).select_from(v).limit(1))) for v in kinds)
