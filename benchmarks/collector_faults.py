"""Kills of the collector and restarts of Postgres, under load. No event may be lost."""

import random
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, chdir

from tests.postgres import Cluster, create_database
from tests.server.fleet import Fleet
from tests.server.support import Server

KILLS = 100
RESTARTS = 5


def trial(
    name: str, db: str, collectors: int, fault: Callable[[Sequence[Server]], None], times: int
) -> None:
    with ExitStack() as stack:
        servers = [stack.enter_context(Server("--db", db)) for _ in range(collectors)]
        with Fleet(servers, senders=16) as fleet:
            for _ in range(times):
                fleet.get_further()
                time.sleep(random.uniform(0, 0.2))
                fault(servers)
            fleet.get_further()
    fleet.check(db)
    counts = f"{len(fleet.acknowledged):,} events acknowledged, {fleet.duplicate_count:,} of them"
    print(f"{name}: passes. {counts} as duplicates of a try that had no answer.", flush=True)


def kill(servers: Sequence[Server]) -> None:
    server = random.choice(servers)
    server.kill()
    server.start()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Cluster(durable=True) as cluster:

        def restart(_: Sequence[Server]) -> None:
            cluster.stop()
            cluster.start()

        trial(f"SQLite, {KILLS} kills", "events.db", 1, kill, KILLS)
        trial(f"Postgres, {KILLS} kills", create_database(cluster.url), 2, kill, KILLS)
        trial(f"Postgres, {RESTARTS} restarts", create_database(cluster.url), 2, restart, RESTARTS)


if __name__ == "__main__":
    main()
