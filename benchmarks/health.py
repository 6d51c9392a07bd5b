"""`report health` and `compare` at 10,000,000 summaries beside 100, and the collector's rate.

`--postgres` measures on Postgres, and `--folder` keeps the SQLite stores for another run.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, chdir
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import islice
from pathlib import Path

from benchmarks import data
from benchmarks.collector import CONNECTIONS, ROUNDS, running, serving
from benchmarks.load import requests_of, send_all
from benchmarks.measure import PROGRAM, compare, judge, run
from inference_events import EventStore
from inference_events.records.health import latency_bucket
from inference_events.records.ids import timely_id
from tests.health.support import settle
from tests.postgres import Cluster, create_database

# A session lasts half an hour, so one in fifty passes midnight.
SUMMARIES_A_SESSION, BETWEEN = 10, timedelta(minutes=3)
RELEASES = 6

_PLATFORMS = [("windows", "burst", 0.2), ("android", "burst", 0.8), ("ios", "gpu", 0.5)]
_TIERS = {"low": 2, "mid": 1, "high": 0.6}
_SIDE_BY_SIDE = 2000
_SHARES = 2, 9, 40, 170, 600, 1500, 1700, 900, 330, 110, 30, 9
_JUDGED = "health", "compare", "health --by release --by platform --by label:tier"
_OTHERS = "compare --from 1.0 --to 1.5", "problems", "health --since 2026-03-24T12:00"


def lines(summaries: int, start: datetime, span: timedelta, *, uses: bool) -> Iterator[str]:
    """Sessions play side by side, so that a session's summaries seldom share a commit."""
    chance, count = random.Random(0), summaries // SUMMARIES_A_SESSION
    for first in range(0, count, _SIDE_BY_SIDE):
        numbers = range(first, min(first + _SIDE_BY_SIDE, count))
        playing = [_session(chance, start + span * n / count, n / count, uses) for n in numbers]
        for turn in zip(*playing, strict=True):
            yield from filter(None, turn)


def _session(chance: random.Random, start: datetime, progress: float, uses: bool) -> Iterator[str]:
    release = max(0, int(progress * RELEASES) - (chance.random() < 0.2))
    (platform, device, typical_ms), tier = chance.choice(_PLATFORMS), chance.choice(list(_TIERS))
    shared = {"game": "Kart", "release": f"1.{release}", "platform": platform}
    shared |= {"session_id": f"{chance.getrandbits(128):032x}", "behavior": "Driver"}
    shared |= {"file_sha256": sha256(bytes(release)).hexdigest(), "inference_device": device}
    text = json.dumps(shared | {"labels": {"tier": tier}})[1:-1]

    def line(time: datetime, own: str) -> str:
        event_id = timely_id(int(time.timestamp() * 1000), chance.getrandbits(80))
        return f'{{"event_id": "{event_id}", "occurred_at": "{time:%FT%T}Z", {text}, {own}}}\n'

    yield line(start, '"kind": "use"') if uses else ""
    fails = uses and chance.random() < 0.002
    yield line(start, '"kind": "failure", "reason": "fell-back"') if fails else ""
    median = typical_ms * _TIERS[tier] * chance.lognormvariate(0, 0.3)
    times = latencies(median)
    own = f'"decisions": 5400, "not_finite": 0, "observation_size": 21, "latency_ms": {times}'
    for number in range(1, SUMMARIES_A_SESSION + 1):
        won, lap = int(chance.random() < 0.6), round(chance.gauss(60, 5), 2)
        outcomes = f'"outcomes": {{"won": [{won}], "lap_seconds": [{lap}, {lap + 1:.2f}]}}'
        yield line(start + number * BETWEEN, f'"kind": "summary", {own}, {outcomes}')


def latencies(median_ms: float) -> list[list[float]]:
    """The times of 5,400 decisions, as a sender counts them."""
    return [[latency_bucket(median_ms * 1.1 ** (n - 6)), share] for n, share in enumerate(_SHARES)]


def count_summaries(db: str) -> int:
    with EventStore(db) as store:
        store.upgrade()
        counted = "SELECT sum(event_count) AS n FROM store_all_setups WHERE kind = 'summary'"
        return store.query(counted)[0]["n"] or 0


def fill(db: str, count: int) -> None:
    every = lines(count, datetime(2026, 1, 1, tzinfo=UTC), timedelta(90), uses=True)
    while count_summaries(db) < count:
        log = Path(f"{uuid.uuid4()}.jsonl")
        with log.open("w", encoding="utf-8") as file:
            file.writelines(islice(every, 1_000_000))
        print(f"  ingest: {run([*PROGRAM, 'ingest', log, '--db', db])}", flush=True)
        log.unlink()


def reports(small: str, large: str, count: int) -> None:
    fill(small, 100)
    fill(large, count)
    for question in (*_JUDGED, *_OTHERS):
        print(f"report {question}")
        command = [*PROGRAM, "report", *question.split(), "--db"]
        sides = {"100": lambda c=command: [*c, small], f"{count:,}": lambda c=command: [*c, large]}
        few, many = compare(sides, rounds=5).values()
        judge("  times as long", many.seconds / few.seconds, at_most=3)


def collector(new_db, events_each: int, count: int) -> None:
    print(f"{count:,} events, {events_each} in a request, on {CONNECTIONS} connections")
    hour = timedelta(hours=1)
    summaries = lines(count, datetime.now(UTC) - 2 * hour, hour, uses=False)
    kinds = {"uses": data.live_lines(count), "summaries": summaries}
    requests = {kind: list(requests_of(its, events_each)) for kind, its in kinds.items()}
    rates: dict[str, list[float]] = {kind: [] for kind in kinds}
    for kind in [*kinds] * ROUNDS:
        with running(serving(), db := new_db()) as (port, _):
            start = time.perf_counter()
            send_all(port, requests[kind], CONNECTIONS)
            rates[kind].append(count / (time.perf_counter() - start))
        assert count_summaries(db) == (count if kind == "summaries" else 0)
    uses, summaries = map(statistics.median, rates.values())
    print(f"  {uses:,.0f} uses or {summaries:,.0f} summaries a second")
    judge("  times as fast", summaries / uses, at_least=0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--summaries", type=int, default=10_000_000)
    parser.add_argument("--only", choices=["collector", "reports"])
    given = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(Cluster(durable=True)) if given.postgres else None
        stack.enter_context(chdir(folder))
        settle()

        def new_db(name: str = "") -> str:
            place = given.folder if name and given.folder else folder
            return create_database(cluster.url) if cluster else f"{place}/{name or uuid.uuid4()}.db"

        if given.only != "reports":
            collector(new_db, 1, 20_000)
            collector(new_db, 100, 100_000)
        if given.only != "collector":
            reports(new_db("small"), new_db("large"), given.summaries)


if __name__ == "__main__":
    main()
