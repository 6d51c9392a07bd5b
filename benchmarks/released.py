"""Logs and the collector beside the last release, on both databases, and inputs that stall them."""

import argparse
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from benchmarks import data
from benchmarks.collector import CONNECTIONS, LOADS, running, serving
from benchmarks.load import requests_of, send_all
from benchmarks.measure import Command, compare, judge, program_at, program_in, run
from tests.conftest import ROOT
from tests.postgres import Cluster, create_database

_RELEASE = "e978ab1"
_LINES, _ROUNDS, _SLOWEST = 100_000, 5, 1.1

Programs = Mapping[str, Command]
NewStore = Callable[[], str]


def _write(path: Path, lines: Iterable[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines), "utf-8")
    return path


def _without_ids(lines: Iterable[str]) -> Iterable[str]:
    return ("{" + line.partition(",")[2] for line in lines)


def logs(programs: Programs, new_db: NewStore, folder: Path) -> None:
    kinds = {
        "Unity's events": data.unity_lines(_LINES),
        "a fleet's events": data.fleet_lines(_LINES),
        "a fleet's events without ids": _without_ids(data.fleet_lines(_LINES)),
        "Unity's events without ids or times": data.unity_lines(_LINES, ids=False),
    }
    for kind, lines in kinds.items():
        log = _write(folder / "events.jsonl", lines)

        def ingest(program: Command, log: Path = log) -> Command:
            return [*program, "ingest", log, "--db", new_db()]

        now, before = compare(
            {n: partial(ingest, p) for n, p in programs.items()}, _ROUNDS
        ).values()
        judge(f"{kind}, times as long", now.seconds / before.seconds, at_most=_SLOWEST)


def collector(programs: Programs, new_db: NewStore) -> None:
    for events_each, count, _ in LOADS:
        requests = list(requests_of(data.live_lines(count), events_each))
        seconds = {name: [] for name in programs}
        for _ in range(_ROUNDS):
            for name, program in programs.items():
                with running(serving(program), new_db()) as (port, _):
                    start = time.perf_counter()
                    send_all(port, requests, CONNECTIONS)
                    seconds[name].append(time.perf_counter() - start)
        now, before = map(statistics.median, seconds.values())
        print(f"  {count / now:,.0f} events a second, and before {count / before:,.0f}")
        judge(f"{events_each} in a request, times as long", now / before, at_most=_SLOWEST)


def look_alikes(program: Command, new_db: NewStore, folder: Path) -> None:
    """Players' logs that are all the same, and logs that share only their first line."""
    first, *others = data.unity_lines(2001, ids=False)
    for kind, is_same in (("equal logs", True), ("logs with one first line", False)):
        seconds = []
        for count in (200, 2000):
            inbox = folder / uuid.uuid4().hex
            for n in range(count):
                own = "" if is_same else f'{{"labels":{{"n":{n}}},{others[n][1:]}'
                _write(inbox / f"player-{n}" / "events.jsonl", [first, own])
            seconds.append(run([*program, "ingest", inbox, "--db", new_db()], (0, 1)).seconds)
        print(f"  200 in {seconds[0]:.1f} s, and 2,000 in {seconds[1]:.1f} s")
        judge(f"ten times the {kind}, times as long", seconds[1] / seconds[0], at_most=10)


def old_dates(programs: Programs, new_db: NewStore, folder: Path) -> None:
    """How long others wait, on a busy store with an archive, while requests bring old events."""
    now, day = datetime.now(UTC), timedelta(1)
    busy = data.fleet_lines(_LINES + 1, start=now.replace(hour=0) - day, span=day / 2)
    past = data.fleet_lines(20_000, seed=1, start=now - 90 * day, span=60 * day)
    log = _write(folder / "busy.jsonl", [*past, *busy])
    old = data.fleet_lines(1000, seed=2, start=now - 1000 * day, span=999 * day)
    attack, others = list(requests_of(old, 1000)), list(data.live_lines(100_000, seed=3))
    for name, program in programs.items():
        run([*program, "ingest", log, "--db", db := new_db()])
        warehouse = folder / uuid.uuid4().hex
        run([*program, "db", "archive", "--before", "20d", "--to", warehouse, "--db", db])
        with running(serving(program), db) as (port, _), ThreadPoolExecutor(1) as thread:
            requests = requests_of(others, 1)
            usual = send_all(port, (next(requests) for _ in range(200)), 1)
            sending = thread.submit(send_all, port, attack, 1, is_strict=False)
            meanwhile = iter(lambda s=sending, r=requests: not s.done() and next(r), False)
            waits = send_all(port, meanwhile, 1, is_strict=False)
        print(
            f"  {name}: 1,000 events of 1,000 past days take {sending.result()[0]:.1f} s. Others "
            f"wait up to {max(waits) * 1000:,.0f} ms, and otherwise {max(usual) * 1000:,.0f} ms."
        )


def main(folder: Path, cluster: Cluster, commit: str) -> None:
    programs = {"now": program_in(ROOT), commit: program_at(commit, folder / "release")}
    stores = {
        "SQLite": lambda: str(folder / uuid.uuid4().hex),
        "Postgres": lambda: create_database(cluster.url),
    }
    for name, new_db in stores.items():
        print(name)
        logs(programs, new_db, folder)
        collector(programs, new_db)
        look_alikes(programs["now"], new_db, folder)
        old_dates(programs, new_db, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default=_RELEASE)
    with tempfile.TemporaryDirectory() as name, Cluster(durable=True) as server:
        main(Path(name), server, parser.parse_args().commit)
