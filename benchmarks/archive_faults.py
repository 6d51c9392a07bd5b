"""The long forms of `tests/archive/test_faults.py`: 100 kills, and a disk that is really full.

Half of the kills are on each database, and every fifth meets two runs at once.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path
from random import Random

from benchmarks.measure import PROGRAM, run
from tests.archive.support import (
    WITH_SMALL_PARTS,
    assert_settled,
    assert_whole,
    fleet,
    ids_of,
    respelled,
)
from tests.postgres import Cluster, create_database
from tests.processes import start
from tests.store.support import execute

_KILLS_PER_STORE = 25
_END = "2026-03-11"
_ARCHIVE = "db", "archive", "--before", _END, "--to", "warehouse"
_READY = f"{WITH_SMALL_PARTS}\nimport inference_events.cli; print(flush=True)"


def _moment(db: str) -> str:
    """Where in a run a kill has come."""
    if not execute(db, "SELECT 1 FROM archive_state"):
        return "before the archive existed"
    [(last,)] = execute(db, "SELECT last_part FROM archive_state")
    table = "SELECT metadata_location FROM iceberg_tables WHERE table_name = 'events'"
    [(path,)] = execute(db, table)
    text = Path(path.removeprefix("file://")).read_text("utf-8")
    if f'"inference-events.last-part":"{last}"' not in text:
        return "between a commit and its delete"
    is_writing = execute(db, f"SELECT 1 FROM store_loose_files WHERE part > {last}")
    return "while files were written" if is_writing else "between two parts"


def kill_runs(db: str, chance: Random) -> Counter[str]:
    log, moments = fleet(count=15_000), Counter[str]()
    run([*PROGRAM, "ingest", log, "--db", db])
    for number in range(_KILLS_PER_STORE):
        runs = [start(*_ARCHIVE, "--db", db, before=_READY) for _ in range(1 + (number % 5 == 4))]
        for process in runs:
            process.stdout.readline()
        time.sleep(chance.uniform(0.3, 1.5))
        for process in runs:
            assert process.poll() is None, "the run ended before its kill"
            process.kill()
            process.communicate()
        moments[_moment(db)] += 1
        assert_whole(db, ids_of(log))
    run([*PROGRAM, "ingest", respelled(log), "--db", db])
    run([*PROGRAM, *_ARCHIVE, "--db", db])
    assert_settled(db, log, before=_END)
    return moments


def fill_the_disk(db: str) -> None:
    """It needs the right to mount a small file system."""
    Path("warehouse").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300k", "none", "warehouse"]).returncode:
        print("A full disk: NOT TRIED")
        return
    try:
        run([*PROGRAM, "ingest", log := fleet(count=15_000), "--db", db])
        run([*PROGRAM, *_ARCHIVE, "--db", db], statuses=[3])
        assert_whole(db, ids_of(log))
        subprocess.run(["mount", "-o", "remount,size=9m", "warehouse"], check=True)
        run([*PROGRAM, *_ARCHIVE, "--db", db])
        assert_settled(db, log, before=_END)
        print("A full disk: nothing was lost or doubled")
    finally:
        subprocess.run(["umount", "warehouse"], check=True)


if __name__ == "__main__":
    chance, moments = Random(0), Counter[str]()
    with Cluster(durable=True) as server:
        for db in [create_database(server.url) for _ in range(2)] + ["events.db"] * 2:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                moments += kill_runs(db, chance)
    print(f"{moments.total()} kills, and nothing was lost or doubled: {dict(moments)}")
    if sys.platform == "linux":
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            fill_the_disk("events.db")
