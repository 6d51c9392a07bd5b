import re

from inference_events import EventStore
from inference_events.records.errors import Reason
from tests.conftest import ROOT, SAMPLES
from tests.store.support import execute

PAGE = (ROOT / "docs" / "reference" / "views.md").read_text("utf-8")
MAIN = "events", "daily_usage", "models", "release_agents", "checkpoints", "locations"


def documented_views():
    listed = re.findall(r"^## `(\w+)`\n.*?^Columns: (.*?)\n\n", PAGE, re.DOTALL | re.M)
    return {name: re.findall(r"`(\w+)`", columns) for name, columns in listed}


def test_the_reference_lists_every_view_and_column_in_order(db):
    listing = "SELECT name FROM sqlite_master WHERE type = 'view'"
    if db.startswith("postgres"):
        listing = "SELECT viewname AS name FROM pg_views WHERE schemaname = current_schema()"
    views = {}
    with EventStore() as store:
        store.upgrade()
        for row in store.query(f"SELECT * FROM ({listing}) views WHERE name NOT LIKE 'store%'"):
            with store.stream(f"SELECT * FROM {row['name']}") as (columns, _):
                views[row["name"]] = columns
    assert documented_views() == views


def test_each_column_of_the_main_views_has_a_comment_in_the_database(cli, db):
    cli("db", "upgrade")
    for name in MAIN:
        if db.startswith("postgres"):
            asked = f"""SELECT attname FROM pg_attribute WHERE attrelid = '{name}'::regclass
                AND col_description(attrelid, attnum) <> '' ORDER BY attnum"""
            commented = [column for (column,) in execute(db, asked)]
        else:
            [(text,)] = execute(db, f"SELECT sql FROM sqlite_master WHERE name = '{name}'")
            commented = re.findall(r"^-- (\w+): \S", text, re.M)
        assert commented == documented_views()[name]


def test_the_reference_lists_every_reason_for_a_rejection():
    (row,) = re.findall(r"^\| `reason` \|(.*)", PAGE.partition("## `rejections`")[2], re.M)
    assert re.findall(r"`(.+?)`", row) == list(Reason)


def test_the_advice_on_times_and_parameters_holds_on_both_databases(cli, db, sql):
    cli("record", SAMPLES / "Godot.onnx", "--at", "2026-01-31")
    statement = """SELECT occurred_at, substr(CAST(day AS text), 1, 7) FROM events
        WHERE occurred_at >= :day AND NOT occurred_at < :day AND CAST(:name AS text) IS NOT NULL"""
    rows = sql(statement, "-p", "day=2026-01-31", "-p", "name=x")
    assert rows == [("2026-01-31T00:00:00.000000Z", "2026-01")]
