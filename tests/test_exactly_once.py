"""Whatever is done to logs and to the store, each event is stored once or rejected aloud."""

import gzip
import json
import os
import random
import time
from collections import Counter
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest

from inference_events import EventStore, export, ingest
from inference_events.ingest import Observer
from inference_events.records.times import format_time, now
from inference_events.server.clock import Clock
from inference_events.server.intake import Intake
from inference_events.server.limits import Limits
from inference_events.store.streams.live import Delivery, LiveWriter
from tests.ingest.support import put, short

STEPS = 40
# What each kind of event has beside its number. Only the first four can be told from a retry.
KINDS = {
    "id": ("event_id", "occurred_at"),
    "undated id": ("event_id",),
    "time": ("occurred_at",),
    "session": ("session_id",),
    "bare": (),
}


class Studio(Observer):
    """Each event has a number as a label, by which the test knows it and the store does not."""

    def __init__(self, db, seed):
        self.chance, self.store = random.Random(seed), EventStore(db)
        self.start, self.numbers, self.ticks = now() - timedelta(30), count(), count(1)
        self.logs = {f"logs/{kind.replace(' ', '_')}.jsonl": [] for kind in KINDS}
        self.kinds = dict(zip(self.logs, KINDS, strict=True))
        self.offered, self.rejected_aloud, self.erased = set(), set(), set()
        self.store.upgrade()

    def rejected(self, error):
        lines = (
            self.logs[os.path.relpath(error.path).replace(os.sep, "/")]
            if "logs" in error.path
            else []
        )
        self.rejected_aloud.update(
            map(number_of, [lines[error.line - 1]] if error.line and lines else lines)
        )

    def save(self, name, lines):
        self.logs[name] = lines
        content = "".join(lines).encode()
        path = put(name, gzip.compress(content) if name.endswith(".gz") else content)
        os.utime(path, (tick := next(self.ticks), tick))

    def any_log(self):
        return self.chance.choice(
            [name for name, lines in self.logs.items() if lines] or list(self.logs)
        )

    def write(self):
        name, new = self.chance.choice(list(self.kinds)), []
        for _ in range(self.chance.randint(2, 9)):
            number = next(self.numbers)
            time = format_time(self.start + timedelta(hours=2 * number))[:19]
            own = {"event_id": number, "occurred_at": time, "session_id": f"s{number}"}
            fields = {key: own[key] for key in KINDS[self.kinds[name]]}
            new.append(short(**fields, labels={"n": number, "player": number % 7}))
        self.save(name, self.logs[name] + new)

    def edit(self):
        lines, place = self.logs[name := self.any_log()], self.chance.randrange(4)
        self.save(
            name,
            self.chance.choice([lines[:place] + lines[place + 1 :], lines[place:], lines[:-1]]),
        )

    def rotate(self):
        name = self.chance.choice(list(self.kinds))
        self.save(f"{name}.{next(self.ticks)}{self.chance.choice(['', '.gz'])}", self.logs[name])
        self.save(name, [])

    def merge(self):
        lines = self.logs[self.any_log()] + self.logs[self.any_log()]
        self.save(f"logs/merged{next(self.ticks)}.jsonl", list(dict.fromkeys(lines)))

    def ingest(self):
        Path("logs").mkdir(exist_ok=True)
        ingest(self.store, ["logs"], observer=self)
        self.offered.update(number_of(line) for lines in self.logs.values() for line in lines)

    def post(self):
        lines = [line for line in self.logs[self.any_log()] if len(json.loads(line)) > 3]
        sent_at = format_time(now() + timedelta(hours=self.chance.choice([0, 0, 5, -30])))
        items, _ = Intake(self.store.privacy, Limits()).read(
            [line.strip().encode() for line in lines], Clock(time.time(), sent_at, 1095)
        )
        [results] = LiveWriter(self.store).write([Delivery(items)])
        for line, result in zip(lines, results, strict=True):
            (self.offered if isinstance(result, str) else self.rejected_aloud).add(number_of(line))

    def export(self):
        export(self.store, "all.jsonl")
        assert ingest(self.store, ["all.jsonl"]).stored == 0

    def archive(self):
        self.store.archive(now() - timedelta(self.chance.choice([-1, 20, 25])), "warehouse")

    def prune(self):
        before = self.numbers_stored()
        if self.chance.random() < 0.5:
            player = self.chance.randrange(7)
            self.store.prune(labels={"player": str(player)})
            meant = {number for number in before if number % 7 == player}
        else:
            end = self.start + timedelta(self.chance.randint(1, 4))
            meant = {int(e.labels["n"]) for e in self.store.events() if e.occurred_at < end}
            self.store.prune(end)
        assert before.keys() - self.numbers_stored().keys() == meant
        self.erased |= meant

    def numbers_stored(self):
        return Counter(int(event.labels["n"]) for event in self.store.events())

    def check(self):
        stored = self.numbers_stored()
        assert [number for number, times in stored.items() if times > 1] == []
        assert self.erased & stored.keys() == set()
        assert self.offered - stored.keys() - self.erased - self.rejected_aloud == set()
        counted = self.store.query("SELECT coalesce(sum(events), 0) AS n FROM daily_usage")
        assert counted == [{"n": len(stored)}]


def number_of(line):
    return json.loads(line)["labels"]["n"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("INFERENCE_EVENTS_TEST_SEEDS", "8"))))
def test_each_event_is_stored_once_or_rejected_aloud(db, seed):
    studio = Studio(db, seed)
    weights = {"write": 6, "edit": 3, "rotate": 2, "merge": 1, "post": 2}
    weights |= {"export": 1, "archive": 1, "prune": 1}
    with studio.store:
        for step in studio.chance.choices(list(weights), list(weights.values()), k=STEPS):
            getattr(studio, step)()
            if studio.chance.random() < 0.7:
                studio.ingest()
        studio.ingest()
        studio.check()
        export(studio.store, "all.jsonl")
        with EventStore("moved.db") as moved:
            ingest(moved, ["all.jsonl"])
            assert list(moved.events()) == list(studio.store.events())
        assert len(studio.numbers_stored()) > len(
            studio.rejected_aloud - studio.numbers_stored().keys()
        )
