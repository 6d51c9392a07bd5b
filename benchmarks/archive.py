"""Archiving eleven months of a fleet's year from Postgres, and what answers cost afterwards.

It needs Trino, as the tests do. `--events` gives the size of the store.
"""

import argparse
import tempfile
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from benchmarks import data, large_store
from benchmarks.measure import PROGRAM, compare, judge, run
from benchmarks.reports import count_events
from inference_events import EventStore
from inference_events.records.privacy import Privacy
from tests.postgres import Cluster, new_database
from tests.reports.test_cookbook import QUERIES
from tests.store.support import execute
from tests.trino_cluster import TrinoCluster

_BEFORE = "2026-12-01"
_VALUES = {
    "game": Privacy().hash("Kart"),
    "behavior": Privacy().hash("Behavior1"),
    "since": "2026-01-01",
    "day": "2026-07-01",
}
_QUESTIONS = (
    "How many sessions did each release have, and from which commit was it made?",
    "Which model had a behavior last used by a past day?",
    "When did a behavior change its model, and was it only retrained?",
)
_A_WEEK = "--since 2026-06-01 --until 2026-06-08"
_COMMANDS = (
    "report usage",
    "report usage --since 2026-06-01T09:30",
    f"report adoption {_A_WEEK}",
    f"export - {_A_WEEK}",
)
_LINES_AGAIN = 100_000


def _ask(db: str, *trino: str) -> tuple[list[float], list[object]]:
    """The first answer also warms the caches, and is not timed."""
    values = [f"--param={name}={value}" for name, value in _VALUES.items()]
    seconds, answers = [], []
    for title in _QUESTIONS:
        with EventStore(db) as store:
            answers.append(store.query(QUERIES[title], _VALUES, trino=next(iter(trino), None)))
        on_it = [f"--trino={url}" for url in trino]
        seconds.append(
            run([*PROGRAM, "query", QUERIES[title], *values, *on_it, "--db", db]).seconds
        )
    return seconds, answers


def _time_commands(db: str, folder: Path, events: int, name: str) -> None:
    print(f"{name}:")
    compare({text: lambda t=text: [*PROGRAM, *t.split(), "--db", db] for text in _COMMANDS})
    # With a space in each line, `ingest` cannot know the log, and looks up each event.
    lines = islice(data.fleet_lines(min(events, large_store.INGESTED)), _LINES_AGAIN)
    log = folder / f"{name}.jsonl"
    log.write_text("".join(line.replace(":", ":" + " " * len(name), 1) for line in lines), "utf-8")
    print(f"  {_LINES_AGAIN:,} old events again: {run([*PROGRAM, 'ingest', log, '--db', db])}")
    assert count_events(db) == events, "an event was doubled"


def _size_bytes(db: str) -> int:
    return execute(db, "SELECT pg_database_size(current_database())")[0][0]


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main(db: str, folder: Path, events: int) -> None:
    large_store.fill(db, folder, events)
    print(f"The store has {count_events(db):,} events in {_size_bytes(db) / 1e6:,.0f} MB.")
    on_postgres, expected = _ask(db)
    _time_commands(db, folder, events, "Before")

    warehouse = folder / "warehouse"
    moving = run([*PROGRAM, "db", "archive", "--before", _BEFORE, "--to", warehouse, "--db", db])
    [(moved,)] = execute(db, "SELECT CAST(sum(events) AS bigint) FROM archived_days")
    print(f"Archived {moved:,} events: {moving}, {moved / moving.seconds:,.0f} a second.")
    judge("Bytes an event in the warehouse", _bytes_in(warehouse) / moved, at_most=40)
    print(
        f"  of which in the table: {_bytes_in(warehouse / 'inference_events/events') / moved:.1f}"
    )
    print(f"The store has {events - moved:,} events in {_size_bytes(db) / 1e6:,.0f} MB.")
    _time_commands(db, folder, events, "Afterwards")

    run([*PROGRAM, "db", "trino", "--write", folder / "catalog", "--db", db])
    with TrinoCluster(folder / "catalog", heap="7g") as cluster:
        on_trino, answers = _ask(db, cluster.url)
        print("Rows read by each node:", cluster.rows_read("most_agents"))
    assert answers == expected, "Trino gave other answers"
    for title, postgres, trino in zip(_QUESTIONS, on_postgres, on_trino, strict=True):
        ratio = f"{postgres / trino:.2g} times as fast"
        print(f"{title} Postgres {postgres:.1f} s, Trino {trino:.1f} s: {ratio}")
    # Its days are as busy, so beside the first run this shows whether memory grows with a run.
    print(
        f"The last month: {run([*PROGRAM, 'db', 'archive', '--before', '2027-01-01', '--db', db])}"
    )
    print(f"The store has no events, in {_size_bytes(db) / 1e6:,.0f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--store", metavar="URL", help="a store that is filled already")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        url = options.store
        if not url:
            server = stack.enter_context(Cluster(durable=True, settings=large_store.SETTINGS))
            url = stack.enter_context(new_database(server.url))
        main(url, Path(name), options.events)
