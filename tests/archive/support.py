import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID

from pyiceberg.table import StaticTable

from benchmarks import data
from inference_events import EventStore
from tests.ingest.support import put

SMALL_PARTS = {
    "archive.parts.EVENTS_PER_ROW_GROUP": 20,
    "archive.parts.EVENTS_PER_FILE": 40,
    "archive.moving.EVENTS_PER_PART": 100,
    "export.rows._ARCHIVED_AT_ONCE": 45,
}
# The same for a command in a process of its own.
WITH_SMALL_PARTS = "".join(
    f"import inference_events.{name.rpartition('.')[0]}\ninference_events.{name} = {value}\n"
    for name, value in SMALL_PARTS.items()
)
CUT = "2026-03-07"
ARCHIVE = "db", "archive", "--before", CUT, "--to", "warehouse"
TABLE = Path("warehouse/inference_events/events")


def fleet(name="fleet.jsonl", count=500, seed=0):
    """The first ten days of March, with the same number of events on each."""
    times = {"start": datetime(2026, 3, 1, tzinfo=UTC), "span": timedelta(10)}
    return data.write_fleet_log(Path(name), count, seed=seed, **times)


def respelled(log, name="again.jsonl"):
    """The same events in a file that `ingest` cannot know by its lines."""
    lines = reversed(log.read_text("utf-8").splitlines())
    return put(name, "".join(f"{json.dumps(json.loads(line))}\n" for line in lines))


def ids_of(*logs, before="~"):
    events = (json.loads(line) for log in logs for line in log.read_text("utf-8").splitlines())
    return sorted(event["event_id"] for event in events if event["occurred_at"] < before)


def archived(table=TABLE):
    """As someone reads it who has pyiceberg, and neither our code nor the store."""
    return StaticTable.from_metadata(str(table.resolve())).scan().to_arrow()


def archived_ids():
    return sorted(str(UUID(bytes=key.as_py().bytes)) for key in archived()["event_id"])


def data_files():
    return sorted(path for path in (TABLE / "data").rglob("*") if path.is_file())


def once_after(monkeypatch, owner, name, action):
    original = getattr(owner, name)

    def both(*arguments):
        monkeypatch.setattr(owner, name, original)
        result = original(*arguments)
        action()
        return result

    monkeypatch.setattr(owner, name, both)


def assert_whole(db, event_ids):
    """Each event is there once, and is counted once."""
    with EventStore(db) as store:
        assert sorted(str(event.event_id) for event in store.events()) == event_ids
        [counts] = store.query(
            """SELECT (SELECT coalesce(sum(events), 0) FROM daily_usage) AS by_day,
                (SELECT coalesce(sum(event_count), 0) FROM setups) AS by_setup,
                (SELECT count(*) FROM store_events)
                    + (SELECT coalesce(sum(events), 0) FROM archived_days) AS by_place"""
        )
    assert set(counts.values()) == {len(event_ids)}


def assert_settled(db, *logs, before=CUT):
    """The old events are in the table, and no file lies about that is not part of it."""
    assert_whole(db, ids_of(*logs))
    assert archived_ids() == ids_of(*logs, before=before)
    listed = StaticTable.from_metadata(str(TABLE.resolve())).scan().plan_files()
    assert data_files() == sorted(
        Path(task.file.file_path.removeprefix("file://")).relative_to(Path.cwd()) for task in listed
    )
