"""`ingest` of Unity's events and of a fleet's, beside `sqlite-utils`, at two sizes."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import data
from benchmarks.measure import PROGRAM, compare, judge, run
from tests.postgres import Cluster, create_database

_SIZES = 100_000, 1_000_000
_PEER = [sys.executable, "-m", "sqlite_utils", "insert", "--nl", "--pk", "event_id", "--ignore"]
# Each log, and how many times as fast as `sqlite-utils` it is to be read.
_LOGS = {
    "unity": (data.write_unity_log, 6),
    "fleet": (data.write_fleet_log, 4),
}


def _emptied(path: Path) -> Path:
    path.unlink(missing_ok=True)
    return path


def beside_sqlite_utils(log: Path, count: int, speedup: float, cluster: Cluster) -> Path:
    """Returns the SQLite store that was filled."""
    db, peer_db = log.with_suffix(".db"), log.with_name("peer.db")
    print(f"{log.name}: {count:,} lines of {log.stat().st_size / count:.0f} bytes")
    ours, peer, postgres = compare(
        {
            "SQLite": lambda: [*PROGRAM, "ingest", log, "--db", _emptied(db)],
            "sqlite-utils": lambda: [*_PEER, _emptied(peer_db), "events", log],
            "Postgres": lambda: [*PROGRAM, "ingest", log, "--db", create_database(cluster.url)],
        },
        rounds=5 if count == _SIZES[0] else 1,  # A long run evens out the noise by itself.
    ).values()
    print(f"  sqlite-utils: {peer_db.stat().st_size / count:.0f} bytes an event")
    judge("times as fast as sqlite-utils", peer.seconds / ours.seconds, at_least=speedup)
    judge("bytes an event", db.stat().st_size / count, at_most=250)
    judge("peak MB", ours.peak_bytes / 1e6, at_most=250)
    judge("Postgres rate / SQLite rate", ours.seconds / postgres.seconds, at_least=0.5)
    return db


def export(small_db: Path, large_db: Path) -> None:
    for suffix in ("jsonl", "csv", "parquet"):
        command = [*PROGRAM, "export", small_db.with_name(f"out.{suffix}"), "--db"]
        few, many = run([*command, small_db]), run([*command, large_db])
        print(f"  export to .{suffix}: {few}; of ten times the events: {many}")
        judge("memory for ten times the events", many.peak_bytes / few.peak_bytes, at_most=1.5)


def main(folder: Path, cluster: Cluster, sizes: tuple[int, ...]) -> None:
    for name, (write, speedup) in _LOGS.items():
        logs = {count: write(folder / f"{name}-{count}.jsonl", count) for count in sizes}
        stores = [beside_sqlite_utils(log, n, speedup, cluster) for n, log in logs.items()]
        if len(stores) > 1:
            export(*stores)
    # No target: most of its lines have a content that no other line has.
    varied = data.write_unity_log(folder / "varied.jsonl", sizes[0], models=25_000)
    db = varied.with_suffix(".db")
    compare({varied.name: lambda: [*PROGRAM, "ingest", varied, "--db", _emptied(db)]})
    print(f"  {db.stat().st_size / sizes[0]:.0f} bytes an event")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the smaller size")
    sizes = _SIZES[:1] if parser.parse_args().quick else _SIZES
    with tempfile.TemporaryDirectory() as name, Cluster(durable=True) as server:
        main(Path(name), server, sizes)
