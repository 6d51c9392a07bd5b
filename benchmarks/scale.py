"""A fleet's events in SQLite: the first million beside DuckDB, the tenth, and `adoption` on them.

It also times `adoption` over archived days beside the last release.
"""

import argparse
import sys
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks import data
from benchmarks.measure import PROGRAM, compare, judge, program_at, run

_MILLION = 1_000_000
_RELEASE = "e978ab1"
_DUCKDB = """
import duckdb, sys
duckdb.connect(sys.argv[2]).execute('''
    CREATE TABLE events (event_id uuid PRIMARY KEY, occurred_at timestamp, game text, release text,
        platform text, session_id text, agent_count int, behavior text, file_sha256 text,
        inference_device text, labels json);
    INSERT OR IGNORE INTO events BY NAME SELECT * FROM read_json(?)''', [sys.argv[1]])
"""
_TIMES = {
    "all days": [],
    "from the middle of a day": ["--since", "2026-02-10T09:30"],
}


def _emptied(path: Path) -> Path:
    path.unlink(missing_ok=True)
    return path


def beside_duckdb(folder: Path, log: Path) -> None:
    ours, peer = compare(
        {
            "ingest": lambda: [*PROGRAM, "ingest", log, "--db", _emptied(folder / "first.db")],
            "DuckDB": lambda: [sys.executable, "-c", _DUCKDB, log, _emptied(folder / "peer.db")],
        }
    ).values()
    judge("a million events, times DuckDB's time", ours.seconds / peer.seconds, at_most=4.5)
    judge("peak MB", ours.peak_bytes / 1e6, at_most=300)


def over_archived_days(folder: Path, log: Path) -> None:
    programs = {"now": PROGRAM, _RELEASE: program_at(_RELEASE, folder / "release")}
    stores = {name: ["--db", folder / f"{name}.db"] for name in programs}
    for name, program in programs.items():
        run([*program, "ingest", log, *stores[name]])
        to = "--to", folder / f"warehouse-{name}"
        run([*program, "db", "archive", "--before", "2026-12-01", *to, *stores[name]])
    for title, times in _TIMES.items():
        commands = {n: [*p, "report", "adoption", *times, *stores[n]] for n, p in programs.items()}
        now, then = compare({name: command.copy for name, command in commands.items()}).values()
        judge(f"adoption, {title}, times as fast", then.seconds / now.seconds, at_least=4)


def ten_millions(folder: Path) -> None:
    large, small = folder / "large.db", folder / "small.db"
    run([*PROGRAM, "ingest", data.write_fleet_log(folder / "small.jsonl", 100), "--db", small])
    lines, times = data.fleet_lines(10 * _MILLION), []
    for number in range(10):
        log = folder / f"part{number}.jsonl"
        with log.open("w", encoding="utf-8", newline="") as file:
            file.writelines(islice(lines, _MILLION))
        times.append(run([*PROGRAM, "ingest", log, "--db", large]))
        print(f"  million {number + 1}: {times[-1]}", flush=True)
        log.unlink()
    judge("the tenth million, times the first", times[-1].seconds / times[0].seconds, at_most=2)
    for title, asked in _TIMES.items():
        report = [*PROGRAM, "report", "adoption", *asked, "--db"]
        few, many = compare({db.name: [*report, db].copy for db in (small, large)}, 5).values()
        judge(f"adoption, {title}, times as long", many.seconds / few.seconds, at_most=3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the ten millions")
    is_quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as name:
        million = data.write_fleet_log(Path(name, "fleet.jsonl"), _MILLION)
        beside_duckdb(Path(name), million)
        over_archived_days(Path(name), million)
        if not is_quick:
            ten_millions(Path(name))
