"""Each report and the dashboard at 10,000,000 events of a fleet, beside a store of 100.

The stores are SQLite files. `--postgres` measures the same on Postgres.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from benchmarks import data
from benchmarks.measure import PROGRAM, Measured, compare, judge, run
from inference_events import EventStore, StoreError
from inference_events.reports.catalog import REPORTS
from inference_events.reports.request import DIMENSIONS
from tests.postgres import Cluster, new_database
from tests.store.support import execute

_SMALL = 100
_FILES = 10
_LINES_AT_ONCE = 1_000_000
_QUESTIONS = [
    *REPORTS,
    *(f"usage --by {dimension}" for dimension in DIMENSIONS if dimension != "label"),
    "usage --by label:track",
    "usage --label track=bay",
    "usage --game Kart",
    "history --label track=bay",
    "history --game Kart",
]
# The log covers 2026. An age such as 30d cuts a day, as the last two do.
_TIMES = [
    "",
    "--since 2026-07-01",
    "--since 2026-12-01T09:30",
    "--since 2026-02-10T09:30 --until 2026-11-20T15:00",
]


def fill(db: str, folder: Path, count: int) -> None:
    """Uses from a log, and a few files, so that not every event is a use."""
    data.write_models(folder / "models", _FILES)
    run([*PROGRAM, "ingest", folder / "models", "--db", db])
    add_lines(db, folder, data.fleet_lines(count - _FILES), count - _FILES)


def add_lines(db: str, folder: Path, lines: Iterator[str], count: int) -> None:
    lines = islice(lines, count)
    for start in range(0, count, _LINES_AT_ONCE):  # The whole log would take 4 GB.
        log = folder / f"events-{count}-{start}.jsonl"
        with log.open("w", encoding="utf-8", newline="") as file:
            file.writelines(islice(lines, _LINES_AT_ONCE))
        run([*PROGRAM, "ingest", log, "--db", db])
        log.unlink()
    if db.startswith("postgres"):
        execute(db, "ANALYZE")  # The server would within a minute, in the midst of the timing.


def count_events(db: str) -> int:
    with EventStore(db) as store:
        try:
            return store.query("SELECT sum(event_count) AS n FROM store_all_setups")[0]["n"] or 0
        except StoreError:
            return 0


def _time(small: str, large: str, arguments: list[object]) -> tuple[Measured, Measured]:
    report = [*PROGRAM, "report", *arguments, "--db"]
    sides = {"small": lambda: [*report, small], "large": lambda: [*report, large]}
    few, many = compare(sides).values()
    return few, many


def main(folder: Path, small: str, large: str, events: int, only: str) -> None:
    fill(small, folder, _SMALL)
    if not count_events(large):
        fill(large, folder, events)
    print(f"The small store has {_SMALL} events, and the large one {count_events(large):,}.")
    page = folder / "dashboard.html"
    asked = {question: question.split() for question in _QUESTIONS} | {"--html": ["--html", page]}
    for question, arguments in asked.items():
        for times in _TIMES:
            if only in (title := f"report {question} {times}".strip()):
                few, many = _time(small, large, [*arguments, *times.split()])
                judge(f"{title}, times as long", many.seconds / few.seconds, at_most=3)
    if page.exists():
        judge("MB of the dashboard", page.stat().st_size / 1e6, at_most=5)


def store_options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--events", type=int, default=10_000_000, help="in the large store")
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument(
        "--store",
        metavar="PATH|URL",
        help="keep the large store here, and reuse it if it has events. A URL needs --postgres.",
    )
    return parser


@contextmanager
def two_stores(options: argparse.Namespace) -> Iterator[tuple[Path, str, str]]:
    """A temporary folder, the small store and the large one."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        small, large = (str(Path(name, f"{size}.db")) for size in ("small", "large"))
        if options.postgres:
            server = stack.enter_context(Cluster(durable=True))
            small, large = (stack.enter_context(new_database(server.url)) for _ in range(2))
        yield Path(name), small, options.store or large


if __name__ == "__main__":
    parser = store_options(__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="time the commands with this")
    options = parser.parse_args()
    with two_stores(options) as stores:
        main(*stores, options.events, options.only)
