"""`serve` beside a bare route, and its memory over a million events. `--postgres` for Postgres."""

import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import psutil

from benchmarks import data
from benchmarks.load import KEY, READ_KEY, requests_of, send_all
from benchmarks.measure import ENVIRONMENT, PROGRAM, Command, compare, judge
from inference_events import EventStore
from tests.ports import free_port, listens
from tests.postgres import Cluster, create_database
from tests.processes import wait_until

CONNECTIONS = 64
ROUNDS = 3
# Events in a request, events in a round, and the target beside a row for each request.
LOADS = [(100, 100_000, 1), (1, 20_000, 2)]

_KEYS = {"INFERENCE_EVENTS_WRITE_KEY": KEY, "INFERENCE_EVENTS_READ_KEY": READ_KEY}
_BARE = [sys.executable, Path(__file__).with_name("bare_collector.py")]


def serving(program: Command = PROGRAM) -> Callable[[str, int], Command]:
    return lambda db, port: [*program, "serve", "--db", db, "--port", port]


SIDES = {
    "serve": serving(),
    "bare, a row a request": lambda db, port: [*_BARE, db, port, "request"],
    "bare, a row an event": lambda db, port: [*_BARE, db, port, "event"],
}


@contextmanager
def running(start: Callable[[str, int], Command], db: str) -> Iterator[tuple[int, psutil.Process]]:
    port, environment = free_port(), ENVIRONMENT | _KEYS
    command = list(map(str, start(db, port)))
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: listens(port))
            send_all(port, requests_of(data.live_lines(1, seed=1), 1), 1)  # It has started up.
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


def check_count(db: str, count: int) -> None:
    with EventStore(db) as store:
        assert store.query("SELECT count(*) AS n FROM events") == [{"n": count + 1}]


def speed(new_db: Callable[[], str], events_each: int, count: int, target: float) -> None:
    print(f"{count:,} events, {events_each} in a request, on {CONNECTIONS} connections")
    requests = list(requests_of(data.live_lines(count), events_each))
    rates, p99s = ({side: [] for side in SIDES} for _ in range(2))
    for _ in range(ROUNDS):
        for side in SIDES:
            with running(SIDES[side], db := new_db()) as (port, _):
                start = time.perf_counter()
                waits = send_all(port, requests, CONNECTIONS)
                rates[side].append(count / (time.perf_counter() - start))
                p99s[side].append(statistics.quantiles(waits, n=100)[-1])
            if side == "serve":
                check_count(db, count)
    rate, p99 = ({side: statistics.median(of[side]) for side in SIDES} for of in (rates, p99s))
    for side in SIDES:
        print(f"  {side}: {rate[side]:,.0f} events a second, p99 {p99[side] * 1000:.0f} ms")
    ours, by_request, by_event = rate.values()
    judge("times as fast as a row a request", ours / by_request, at_least=target)
    print(f"times as fast as a row an event: {ours / by_event:.3g}", flush=True)


def memory(db: str, *, random_ids: bool) -> None:
    print(f"A million events, 100 in a request, with {'random' if random_ids else 'timely'} ids")
    requests, sizes = requests_of(data.live_lines(1_000_000, random_ids=random_ids), 100), []
    with running(serving(), db) as (port, process):
        for tenth in range(1, 11):
            part, start = list(islice(requests, 1000)), time.perf_counter()
            send_all(port, part, CONNECTIONS)
            rate = 100_000 / (time.perf_counter() - start)
            sizes.append(process.memory_info().rss)
            print(f"  {tenth * 100_000:>9,}: {sizes[-1] / 1e6:.0f} MB, {rate:,.0f} events a second")
    check_count(db, 1_000_000)
    judge("memory at the end, over that at 200,000", sizes[-1] / sizes[1], at_most=1.1)


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(Cluster(durable=True)) if "--postgres" in sys.argv else None

        def new_db() -> str:
            return create_database(cluster.url) if cluster else str(folder / uuid.uuid4().hex)

        for load in LOADS:
            speed(new_db, *load)
        for random_ids in (True, False):
            memory(db := new_db(), random_ids=random_ids)
        names = "adoption", "problems", "usage"
        compare({n: lambda n=n: [*PROGRAM, "report", n, "--db", db] for n in names})


if __name__ == "__main__":
    main()
