"""`ingest` of a log beside `sqlite-utils`, into Postgres, at ten times the size, and back out."""

import sys
import tempfile
from pathlib import Path

from benchmarks import data
from benchmarks.measure import PROGRAM, Command, compare, judge, run
from tests.postgres import Cluster, create_database

_SMALL, _LARGE = 100_000, 1_000_000


def _emptied(path: Path) -> Path:
    path.unlink(missing_ok=True)
    return path


def main(folder: Path, cluster: Cluster) -> None:
    small = data.write_unity_log(folder / "small.jsonl", _SMALL)
    large = data.write_unity_log(folder / "large.jsonl", _LARGE)
    varied = data.write_unity_log(folder / "varied.jsonl", _SMALL, models=25_000)
    print(f"  a line: {small.stat().st_size / _SMALL:.0f} bytes")
    small_db, large_db, peer_db = (folder / f"{name}.db" for name in ("small", "large", "peer"))
    varied_db = folder / "varied.db"
    peer = [sys.executable, "-m", "sqlite_utils", "insert", "--nl", "--pk", "event_id", "--ignore"]

    def into_postgres(log: Path) -> Command:
        return [*PROGRAM, "ingest", log, "--db", create_database(cluster.url)]

    times = compare(
        {
            "SQLite": lambda: [*PROGRAM, "ingest", small, "--db", _emptied(small_db)],
            "sqlite-utils": lambda: [*peer, _emptied(peer_db), "events", small],
            "SQLite, varied": lambda: [*PROGRAM, "ingest", varied, "--db", _emptied(varied_db)],
            "Postgres": lambda: into_postgres(small),
            "SQLite, 1,000,000": lambda: [*PROGRAM, "ingest", large, "--db", _emptied(large_db)],
        }
    )
    ours, tenfold = times["SQLite"], times["SQLite, 1,000,000"]
    print(f"  Postgres, 1,000,000: {run(into_postgres(large))}")
    print(f"  sqlite-utils: {peer_db.stat().st_size / _SMALL:.0f} bytes an event")
    print(f"  SQLite, varied: {varied_db.stat().st_size / _SMALL:.0f} bytes an event")
    print(f"  SQLite, 1,000,000: {large_db.stat().st_size / _LARGE:.0f} bytes an event")
    judge("times as fast as sqlite-utils", times["sqlite-utils"].seconds / ours.seconds, at_least=6)
    judge("bytes an event", small_db.stat().st_size / _SMALL, at_most=300)
    judge("Postgres rate / SQLite rate", ours.seconds / times["Postgres"].seconds, at_least=0.5)
    judge("time for ten times the events", tenfold.seconds / ours.seconds, at_most=12)
    judge("memory for ten times the events", tenfold.peak_bytes / ours.peak_bytes, at_most=1.5)
    for suffix in ("jsonl", "csv", "parquet"):
        export = [*PROGRAM, "export", folder / f"out.{suffix}", "--db"]
        few, many = run([*export, small_db]), run([*export, large_db])
        print(f"  export to .{suffix}: {few}; of 1,000,000: {many}")
        judge("memory for ten times the events", many.peak_bytes / few.peak_bytes, at_most=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Cluster(durable=True) as server:
        main(Path(name), server)
