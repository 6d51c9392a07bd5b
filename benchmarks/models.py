"""`ingest` of a folder of 1 MB models beside a bare loop, and an unchanged rerun."""

import tempfile
from itertools import count
from pathlib import Path

from benchmarks import data
from benchmarks.measure import PROGRAM, compare, judge, run
from benchmarks.record import BARE


def beside_bare_loop(folder: Path) -> None:
    models, fresh = folder / "thousand", (folder / f"{number}.db" for number in count())
    data.write_models(models, 1000, hidden=500)
    sides = {
        "ingest": lambda: [*PROGRAM, "ingest", models, "--db", next(fresh)],
        "ingest --jobs 1": lambda: [*PROGRAM, "ingest", models, "--jobs", 1, "--db", next(fresh)],
        "bare": lambda: [*BARE, models, next(fresh)],
    }
    times = compare(sides, 5)
    speedup = times["bare"].seconds / times["ingest"].seconds
    judge("times as fast as the bare loop", speedup, at_least=1.25)


def unchanged_rerun(folder: Path) -> None:
    data.write_models(folder / "many", 10_000, hidden=500)
    command = [*PROGRAM, "ingest", folder / "many", "--db", folder / "many.db"]
    first = run(command)
    print(f"  first run over 10,000 files: {first}")
    rerun = compare({"rerun": lambda: command}, 5)["rerun"]
    judge("rerun / first run", rerun.seconds / first.seconds, at_most=0.05)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:  # It takes 11 GB.
        beside_bare_loop(Path(name))
        unchanged_rerun(Path(name))
