"""Each page at 10,000,000 events and 5,000 models beside a store of 100 events, and what browsing
costs the collector. The stores are SQLite files. `--postgres` measures the same on Postgres.
"""

import json
import random
import re
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from functools import partial
from hashlib import sha256
from itertools import count, cycle
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen
from uuid import UUID

from benchmarks import data
from benchmarks.collector import CONNECTIONS, LOADS, running, serving
from benchmarks.health import latencies
from benchmarks.load import READ_KEY, requests_of, send_all
from benchmarks.measure import PROGRAM, judge, run
from benchmarks.reports import add_lines, count_events, store_options, two_stores
from inference_events import EventStore
from inference_events.ingest import ingest
from tests.health.support import settle
from tests.ingest.support import put
from tests.projects import unity_project as unity

_ROUNDS = 5
_RELOADS = 8
_SLOW_PAGE = "/?by=model&since=2026-01-01T09:30"
_BEHAVIORS = 5
_CHECKPOINTS_A_RUN = 100
_USES_A_SUMMARY = 4
_FAILING = 0.003
_TYPICAL_MS = {"android": 0.8, "ios": 0.5, "windows": 0.2, "web": 1.0}
SETTINGS = "".join(
    f"[behaviors.Behavior{number}]\nlatency_budget_ms = 2.0\n"
    'outcomes = { won = "higher", lap_seconds = "lower" }\n'
    for number in range(_BEHAVIORS)
)


def fill(db: str, folder: Path, events: int, models: int, releases: int, has_health: bool) -> None:
    """Two games, whose models are checkpoints. Each release ships a new one for each behavior."""
    files = data.write_models(folder / "made", models)
    each = models // (len(data.GAMES) * _BEHAVIORS)

    def model_of(game: str, behavior: int, release: int) -> Path:
        first = (data.GAMES.index(game) * _BEHAVIORS + behavior) * each
        return files[first + release * each // releases]

    for start in range(0, models, size := min(each, _CHECKPOINTS_A_RUN)):
        _write_run(folder / f"results/run{start}", start // each % _BEHAVIORS, files[start:][:size])
    run([*PROGRAM, "ingest", folder / "results", "--keep-names", "--db", db])
    shipped = {}
    for release in range(releases):
        for game in data.GAMES:
            assets = {}
            for number in range(_BEHAVIORS):
                content = assets[f"Model{number}.onnx"] = model_of(
                    game, number, release
                ).read_bytes()
                agent = unity.agent(name=f"Behavior{number}", model=f"Model{number}.onnx")
                assets[f"Scene{number}.unity"] = agent
                shipped[game, number, release] = sha256(content).hexdigest()
            root = unity.write(assets, root=folder / game)
            options = "--release", f"1.{release}", "--keep-names", "--db", db
            run([*PROGRAM, "ingest", root, *options], statuses=(0, 1))
    left = events - count_events(db)
    uses = left * _USES_A_SUMMARY // (_USES_A_SUMMARY + 1) + 1 if has_health else left
    fleet = data.fleet_lines(uses, releases=releases, file_of=lambda *key: shipped[key])
    add_lines(db, folder, _with_health(fleet) if has_health else fleet, left)
    shutil.rmtree(folder)


def _with_health(uses: Iterator[str]) -> Iterator[str]:
    """Every fourth use is followed by its summary, and a few by a failure too."""
    chance = random.Random(1)

    def line(use: dict[str, object], kind: str, **own: object) -> str:
        event_id = str(UUID(int=chance.getrandbits(128), version=4))
        return json.dumps(use | {"event_id": event_id, "kind": kind} | own) + "\n"

    for number, text in enumerate(uses):
        yield text
        if number % _USES_A_SUMMARY:
            continue
        use = json.loads(text)
        del use["agent_count"]
        times = latencies(_TYPICAL_MS[use["platform"]] * chance.lognormvariate(0, 0.3))
        won, lap = int(chance.random() < 0.6), round(chance.gauss(60, 5), 2)
        outcomes = {"won": [won], "lap_seconds": [lap]}
        yield line(use, "summary", decisions=5400, latency_ms=times, outcomes=outcomes)
        if number == 0 or chance.random() < _FAILING:
            yield line(use, "failure", reason="fell-back")


def _write_run(folder: Path, behavior: int, files: list[Path]) -> None:
    name, checkpoints = f"Behavior{behavior}", []
    for step, file in enumerate(files, 1):
        put(folder / name / f"{name}-{step * 1000}.onnx", file.read_bytes())
        checkpoints.append({"steps": step * 1000, "reward": step**0.5, "creation_time": 1.77e9})
    put(folder / "run_logs/training_status.json", json.dumps({name: {"checkpoints": checkpoints}}))


def addresses(db: str) -> dict[str, str]:
    shipped = """SELECT model_hash FROM release_agents
        WHERE game_name = 'Kart' AND behavior_name = 'Behavior0' ORDER BY released_at LIMIT 2"""
    with EventStore(db) as store:
        old, new = (row["model_hash"][:12] for row in store.query(shipped))
    return {
        "Overview": "/?by=release",
        "Overview, by model, filtered": "/?by=model&game=Kart&platform=ios&since=2026-07-01T09:30",
        "Game": "/games?game=Kart",
        "Game, two releases": "/games?game=Kart&from=1.0&to=1.1",
        "Behaviors": "/behaviors?",
        "Behavior": "/behaviors/Behavior0?game=Kart",
        "Model, with a comparison": f"/models/{new}?with={old}",
        "Models": "/models?sort=uses",
        "Problems": "/problems?",
        "Pipeline": "/pipeline?",
        "Search": "/search?q=behavior0",
    }


def visit(port: int, address: str) -> float:
    """A page that is late is asked for again, as it would do itself."""
    start, key = time.perf_counter(), {"Authorization": f"Bearer {READ_KEY}"}
    while True:
        try:
            with urlopen(Request(f"http://127.0.0.1:{port}{address}", headers=key)) as answer:
                answer.read()
            return time.perf_counter() - start
        except HTTPError as error:
            if b"not ready yet" not in error.read():
                raise


def time_pages(small: str, large: str, nothing: Path, only: str) -> None:
    """Before a first visit, an `ingest` of nothing makes the server forget all that it knew."""
    with running(serving(), small) as (few, _), running(serving(), large) as (many, _):
        sides = [(db, port, addresses(db)) for db, port in ((small, few), (large, many))]
        for name in filter(re.compile(only).search, sides[0][2]):
            seconds = [[] for _ in range(4)]
            for _ in range(_ROUNDS):
                for side, (db, port, pages) in enumerate(sides):
                    with EventStore(db) as store:
                        ingest(store, [nothing])
                    seconds[side].append(visit(port, pages[name]))
                    seconds[side + 2].append(visit(port, pages[name]))
            medians = [statistics.median(times) * 1000 for times in seconds]
            for kind, (a, b) in (("first", medians[:2]), ("again", medians[2:])):
                judge(f"{name}, {kind}: {a:.0f} ms and {b:.0f} ms, times as long", b / a, at_most=3)


def time_beside_a_slow_page(db: str) -> None:
    """Several visitors reload a slow page without a pause. No time is asked for twice."""
    minutes, done = count(), threading.Event()

    def unknown(address: str) -> str:
        return f"{address}&until={1_900_000_000 + 60 * next(minutes)}"

    def median(port: int) -> float:
        return statistics.median(visit(port, unknown("/behaviors?")) for _ in range(4 * _ROUNDS))

    def reload(port: int) -> None:
        with ThreadPoolExecutor(_RELOADS) as visitors:
            while not done.is_set():
                list(visitors.map(partial(visit, port), [unknown(_SLOW_PAGE)] * _RELOADS))

    with running(serving(), db) as (port, _):
        slow, alone = visit(port, _SLOW_PAGE), median(port)
        reloading = threading.Thread(target=reload, args=(port,))
        reloading.start()
        beside = median(port)
        done.set()
        reloading.join()
    title = f"Behaviors: {alone * 1000:.0f} ms, and {beside * 1000:.0f} ms beside {slow:.1f} s"
    judge(f"{title}, times as long", beside / alone, at_most=3)


def time_collector(db: str) -> None:
    """The visitor never pauses, and never asks for the same time twice, so nothing is known."""
    pages, seeds, minutes = cycle(addresses(db).values()), count(int(time.time())), count()

    def browse(port: int, done: threading.Event) -> None:
        while not done.is_set():
            visit(port, f"{next(pages)}&until={1_900_000_000 + 60 * next(minutes)}")

    with running(serving(), db) as (port, _):
        visit(port, "/")
        for events_each, events, _ in LOADS:
            rates = {False: [], True: []}
            for is_browsed in [False, True] * _ROUNDS:
                requests = list(requests_of(data.live_lines(events, seed=next(seeds)), events_each))
                done = threading.Event()
                visitor = threading.Thread(target=browse if is_browsed else None, args=(port, done))
                visitor.start()
                start = time.perf_counter()
                send_all(port, requests, CONNECTIONS)
                rates[is_browsed].append(events / (time.perf_counter() - start))
                done.set()
                visitor.join()
            alone, browsed = map(statistics.median, rates.values())
            title = f"{events_each} in a request: {alone:,.0f} and {browsed:,.0f} events a second"
            judge(f"{title}, share lost", max(0, 1 - browsed / alone), at_most=1 / 3)


def main() -> None:
    parser = store_options(__doc__)
    parser.add_argument("--only", choices=["pages", "slow", "collector"])
    parser.add_argument("--page", default="", metavar="REGEX", help="time the pages of this title")
    parser.add_argument("--uses-only", action="store_true", help="the games send no summaries")
    options = parser.parse_args()
    has_health = not options.uses_only
    if options.store and "://" not in options.store:
        options.store = str(Path(options.store).resolve())
    with two_stores(options) as (name, small, large), chdir(name):
        settle(SETTINGS)
        fill(small, Path(name, "small"), 100, models=20, releases=2, has_health=has_health)
        if not count_events(large):
            fill(
                large,
                Path(name, "large"),
                options.events,
                models=5000,
                releases=12,
                has_health=has_health,
            )
        print(f"The stores have {count_events(small):,} and {count_events(large):,} events.")
        (nothing := Path(name, "nothing")).mkdir()
        if options.only in (None, "pages"):
            time_pages(small, large, nothing, options.page)
        if options.only in (None, "slow"):
            time_beside_a_slow_page(large)
        if options.only in (None, "collector"):
            time_collector(large)


if __name__ == "__main__":
    main()
