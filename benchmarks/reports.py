"""Each report at 1,000,000 events beside a store of 100, and the size of the dashboard.

The stores are SQLite files. `--postgres` measures the same on Postgres.
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import data
from benchmarks.measure import PROGRAM, Measured, compare, judge, run
from inference_events.reports.catalog import REPORTS
from tests.postgres import Cluster, new_database
from tests.store.support import execute

_SMALL, _LARGE = 100, 1_000_000
_SPLIT_OR_FILTERED = [
    "usage --by device",
    "usage --behavior Behavior0",
    "models --since 2026-12-01",
    "models --since 2026-07-01",
    "history --since 2026-07-01",
]


def _fill(db: str, folder: Path, count: int) -> None:
    """Uses from a log, and a few files, so that not every event is a use."""
    log = data.write_unity_log(folder / "events.jsonl", count - 10)
    data.write_models(folder / "models", 10)
    run([*PROGRAM, "ingest", log, folder / "models", "--db", db])
    log.unlink()
    if db.startswith("postgres"):
        execute(db, "ANALYZE")  # The server would within a minute, in the midst of the timing.


def _time(small: str, large: str, *arguments: object) -> tuple[Measured, Measured]:
    report = [*PROGRAM, "report", *arguments, "--db"]
    few, many = compare(
        {f"{_SMALL:,}": lambda: [*report, small], f"{_LARGE:,}": lambda: [*report, large]}
    ).values()
    return few, many


def main(folder: Path, small: str, large: str) -> None:
    _fill(small, folder, _SMALL)
    _fill(large, folder, _LARGE)
    for question in [*REPORTS, *_SPLIT_OR_FILTERED]:
        few, many = _time(small, large, *question.split())
        judge(f"report {question}, times as long", many.seconds / few.seconds, at_most=3)
    page = folder / "dashboard.html"
    _time(small, large, "--html", page)
    judge("MB of the dashboard", page.stat().st_size / 1e6, at_most=5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        stores = [str(Path(name, f"{size}.db")) for size in (_SMALL, _LARGE)]
        if "--postgres" in sys.argv:
            server = stack.enter_context(Cluster(durable=True))
            stores = [stack.enter_context(new_database(server.url)) for _ in stores]
        main(Path(name), *stores)
