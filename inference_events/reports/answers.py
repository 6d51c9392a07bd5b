"""Each report's statement, and its rows from a store."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from sqlalchemy import select

from inference_events.errors import InputError, Reason
from inference_events.reports import (
    files,
    health,
    history,
    inventory,
    lineage,
    overview,
    releases,
    usage,
)
from inference_events.reports.display import Row, many
from inference_events.reports.request import Request
from inference_events.reports.sql import Statement
from inference_events.store import EventStore, views
from inference_events.store.database import Rows
from inference_events.store.portable import to_sql

_RELEASES_SHOWN = 10

STATEMENTS: dict[str, Callable[[Request], Statement]] = {
    "overview": overview.overview,
    "models": inventory.models,
    "behaviors": inventory.behaviors,
    "usage": usage.usage,
    "history": history.history,
    "releases": releases.releases,
    "changes": releases.changes,
    "training": inventory.training,
    "runs": lineage.runs,
    "lineage": lineage.lineage,
    "unused": files.unused,
    "duplicates": files.duplicates,
    "problems": health.problems,
    "batches": health.batches,
}


def stream(store: EventStore, statement: Statement) -> AbstractContextManager[Rows]:
    """Run a statement as `query` would, with no more than the right to read the views."""
    return store.stream(*to_sql(statement))


def rows(store: EventStore, statement: Statement) -> Iterator[Row]:
    with stream(store, statement) as (names, values):
        yield from (dict(zip(names, row, strict=True)) for row in values)


def compare_warnings(store: EventStore, request: Request) -> list[str]:
    """What may make `changes` incomplete. Raises `InputError` unless a game has both releases."""
    stored = list(rows(store, releases.stored(request)))
    games = [{row["game_hash"] for row in stored if row["release"] == n} for n in request.compared]
    if not (both := games[0] & games[1]):
        absent = [name for name, own in zip(request.compared, games, strict=True) if not own]
        latest = ", ".join(list(dict.fromkeys(row["release"] for row in stored))[-_RELEASES_SHOWN:])
        raise InputError(
            Reason.INVALID_VALUE,
            f"has no release {absent[0]}"
            if absent
            else "has those releases, but of different games",
            "If the game was renamed, ingest them again with one --game."
            if not absent
            else f"Its latest are {latest}."
            if latest
            else "`ingest --ref` stores them.",
        ).at(str(store))
    return [
        f"{row['release']} has {many(row['unread_files'], 'unread file')}, so these differences "
        "may be wrong. `report problems --release` names the files."
        for row in stored
        if row["unread_files"] and row["game_hash"] in both and row["release"] in request.compared
    ]


def has_events(store: EventStore) -> bool:
    return bool(list(rows(store, select(views.setups.c.setup_id).limit(1))))
