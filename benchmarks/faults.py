"""The long forms of `tests/ingest/test_faults.py`, with real signals, restarts and disks.

Each fault ends with a rerun, after which the store must equal one that met no fault.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random

import psutil

from benchmarks import data
from benchmarks.measure import ENVIRONMENT, PROGRAM
from inference_events import EventStore, StoreError
from tests.postgres import Cluster, create_database

_KILLS = 200
_SUMS = """
    SELECT (SELECT count(*) FROM setup_events) AS events,
        (SELECT coalesce(sum(event_count), 0) FROM setups) AS counted,
        (SELECT coalesce(sum(event_count), 0) FROM daily_usage_by_setup) AS rolled_up,
        (SELECT coalesce(sum(stored), 0) FROM batches) AS stored"""
_CONTENT = [
    _SUMS,
    "SELECT event_id, labels_json FROM events ORDER BY 1",
    "SELECT day, sum(session_count) AS n FROM store_daily_sessions GROUP BY 1 ORDER BY 1",
    # Only the fleet's events have a game, and all of those state their time.
    "SELECT * FROM daily_usage WHERE game_hash IS NOT NULL ORDER BY 1, 2, 4, 5, 6, 8, 9",
    "SELECT event_id, location_hash, ended_at FROM locations ORDER BY 1, 2",
]


class Studio:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "studio"
        data.write_models(self.folder / "models", 600)
        data.write_unity_log(self.folder / "with_ids.jsonl", 110_000, models=50)
        data.write_unity_log(self.folder / "without.jsonl", 60_000, models=50, ids=False)
        data.write_fleet_log(self.folder / "fleet.jsonl", 60_000, seed=1)  # For other ids.
        start = time.monotonic()
        self.finish(self.start(str(folder / "clean.db")), 0)
        self.seconds = time.monotonic() - start
        self._expected = self._content(str(folder / "clean.db"))

    def start(self, db: str, *first: str) -> subprocess.Popen[str]:
        paths = [*(self.folder / name for name in first), self.folder]
        command = [*PROGRAM, "ingest", *paths, "--jobs", "2", "--db", db]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, env=ENVIRONMENT, **pipes)

    def finish(self, process: subprocess.Popen[str], *statuses: int) -> str:
        """No statuses stand for any."""
        _, messages = process.communicate()
        assert "Traceback" not in messages, messages
        assert process.returncode in (statuses or [process.returncode]), messages
        return messages.strip()

    def rerun_and_compare(self, db: str) -> None:
        self.finish(self.start(db), 0)
        assert self._content(db) == self._expected, "an event was lost or doubled"

    def _content(self, db: str) -> list[object]:
        with EventStore(db) as store:
            return list(map(store.query, _CONTENT))


def count_events(db: str) -> int:
    """At any moment, the events, their running totals and the batches must agree."""
    with suppress(StoreError), EventStore(db) as store:
        [sums] = store.query(_SUMS)
        assert len(set(sums.values())) == 1, sums
        return sums["events"]
    return 0


def kill_at_random(studio: Studio, new_store: Callable[[], str]) -> str:
    random, kills, stores = Random(0), 0, 0
    while kills < _KILLS:
        db, stores = new_store(), stores + 1
        while kills < _KILLS:
            process = studio.start(db)
            with suppress(subprocess.TimeoutExpired):
                process.wait(random.uniform(0.05, 0.6) * studio.seconds)
                studio.finish(process, 0)
                break
            process.kill()
            studio.finish(process)
            count_events(db)
            kills += 1
        studio.rerun_and_compare(db)
    return f"{kills} kills over {stores} stores"


def kill_a_worker(studio: Studio, new_store: Callable[[], str]) -> str:
    process, workers = studio.start(db := new_store()), []
    while not workers:
        children = psutil.Process(process.pid).children()
        workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
    workers[0].kill()
    studio.finish(process, 0)
    studio.rerun_and_compare(db)
    return "the run went on"


def write_eight_at_once(studio: Studio, new_store: Callable[[], str]) -> str:
    db, reads = new_store(), 0
    firsts = [["fleet.jsonl"], ["with_ids.jsonl"], ["without.jsonl"], ["models/team3"]]
    writers = [studio.start(db, *first) for first in firsts * 2]
    while any(writer.poll() is None for writer in writers):
        reads += bool(count_events(db))
    for writer in writers:
        studio.finish(writer, 0)
    studio.rerun_and_compare(db)
    return f"{reads} consistent reads meanwhile"


def restart_postgres(studio: Studio, db: str, cluster: Cluster) -> str:
    process = studio.start(db)
    while count_events(db) < 1000:
        time.sleep(0.05)
    cluster.stop()
    message = studio.finish(process, 3)
    cluster.start()
    studio.rerun_and_compare(db)
    return message


def fill_the_disk(studio: Studio, db: str, disk: Path) -> str:
    with (disk / "ballast").open("wb") as ballast:
        ballast.write(bytes(shutil.disk_usage(disk).free - 8_000_000))
    message = studio.finish(studio.start(db), 3)
    (disk / "ballast").unlink()
    studio.rerun_and_compare(db)
    return message


def main(folder: Path, cluster: Cluster, small_disk: Path | None) -> None:
    studio, numbers = Studio(folder), count()
    stores = {
        "SQLite": lambda: str(folder / f"{next(numbers)}.db"),
        "Postgres": lambda: create_database(cluster.url),
    }
    for name, new_store in stores.items():
        for fault in (kill_a_worker, write_eight_at_once, kill_at_random):
            print(f"{name}, {fault.__name__}: {fault(studio, new_store)}", flush=True)
    print(f"Postgres, restart: {restart_postgres(studio, stores['Postgres'](), cluster)}")
    if small_disk:
        with tempfile.TemporaryDirectory(dir=small_disk) as name:
            print(f"SQLite, full disk: {fill_the_disk(studio, f'{name}/events.db', Path(name))}")
        with Cluster(parent=small_disk) as cramped:
            print(f"Postgres, full disk: {fill_the_disk(studio, cramped.url, small_disk)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small-disk", type=Path, help="a file system of about 500 MB to fill")
    with tempfile.TemporaryDirectory() as temporary, Cluster(durable=True) as server:
        main(Path(temporary), server, parser.parse_args().small_disk)
