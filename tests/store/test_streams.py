"""One declaration gives a kind of event its table, view, counts, archive, export and pruning."""

import json
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT

# It must be declared before the views are, so it has a process of its own.
DECLARATION = """
from inference_events.records.rows import EventRow
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.streams.stream import Stream

class Lap(EventRow):
    track: str
    seconds: float | None

STREAMS["lap"] = Stream("lap", "laps", Lap)
"""
USE = """
import json
from datetime import UTC, datetime
from uuid import UUID
from inference_events import EventStore, Filters, Privacy, export
from inference_events.records.entry import Content
from inference_events.store.streams.writes import add_entries
from inference_events.wire.decoder import Decoder

def entry(number, *own):
    line = {"event_id": str(UUID(int=number, version=4)), "session_id": f"s{number}"}
    line |= {"game": "Kart", "behavior": "Driver", "file_sha256": "a" * 64}
    line["occurred_at"] = f"2026-03-0{number % 4 + 1}"
    made, _ = Decoder(Privacy(), {}).read(json.dumps(line).encode())
    if own:
        made.content, made.own = Content(made.content.event, kind="lap"), own
    return made

def add(*entries):
    with store.writing() as tx:
        return add_entries(tx, entries)

def totals():
    laps = store.query("SELECT count(*) AS n, sum(seconds) AS seconds FROM laps")[0]
    uses = "SELECT count(*) AS n, (SELECT sum(events) FROM daily_usage) AS counted FROM events"
    return [*laps.values(), *store.query(uses)[0].values()]

def march(day):
    return datetime(2026, 3, day, tzinfo=UTC)

with EventStore() as store:
    laps = [entry(number, "bay", number + 0.5) for number in range(8)]
    assert add(entry(9), *laps, entry(11)) == ["stored"] * 10
    assert totals() == [8, 32, 2, 2]
    assert store.archive(march(3), "warehouse").archived == 5
    assert totals() == [8, 32, 2, 2]
    again = laps[0], laps[3], entry(1, "bay", 9.0), entry(2, "desert", 2.5)
    assert add(*again) == ["duplicate", "duplicate", "conflict", "conflict"]
    assert export(store, "all.jsonl", Filters(game="Kart")) == 10
    assert store.prune(session="s1") + store.prune(session="s7") == 2
    assert store.prune(march(2)) == 2
    assert totals() == [4, 18, 2, 2]
"""


def test_a_declared_kind_is_stored_once_archived_exported_and_pruned_apart_from_uses(db):
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{DECLARATION}{USE}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    lines = list(map(json.loads, Path("all.jsonl").read_text("utf-8").splitlines()))
    laps = {line["seconds"]: line for line in lines if line.get("kind") == "lap"}
    assert (len(laps), laps[1.5]["track"], laps[1.5]["session_id"]) == (8, "bay", "s1")
    days = [
        path.name[-2:] for path in Path("warehouse").glob("*/laps/data/*/") if any(path.iterdir())
    ]
    assert days == ["02"]
