import re

from inference_events import EventStore
from inference_events.records.errors import Reason
from tests.conftest import ROOT, SAMPLES
from tests.store.support import execute

PAGES = [(ROOT / "docs" / name).read_text("utf-8") for name in ("sql.md", "views.md")]
PAGE = "".join(PAGES)


def documented_views():
    views = {}
    for name, section in re.findall(r"^### `(\w+)`\n(.*?)(?=^#|\Z)", PAGE, re.DOTALL | re.M):
        first_cells = re.findall(r"^\| (`.*?) \|", section, re.M)
        views[name] = re.findall(r"`(\w+)`", " ".join(first_cells))
        if "| Each column of `events`" in section:
            views[name][:0] = views["events"]
    return views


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
    for name in re.findall(r"^### `(\w+)`", PAGES[0], re.M):
        if db.startswith("postgres"):
            asked = f"""SELECT attname FROM pg_attribute WHERE attrelid = '{name}'::regclass
                AND col_description(attrelid, attnum) <> '' ORDER BY attnum"""
            commented = [column for (column,) in execute(db, asked)]
        else:
            [(text,)] = execute(db, f"SELECT sql FROM sqlite_master WHERE name = '{name}'")
            commented = re.findall(r"^-- (\w+): \S", text, re.M)
        assert commented == documented_views()[name]


def test_the_reference_lists_every_reason_for_a_rejection():
    (row,) = re.findall(r"^\| `reason` \|(.*)", PAGE.partition("### `rejections`")[2], re.M)
    assert re.findall(r"`(.+?)`", row) == list(Reason)


def test_the_advice_on_times_and_parameters_holds_on_both_databases(cli, db, sql):
    cli("record", SAMPLES / "Godot.onnx", "--at", "2026-01-31")
    statement = """SELECT occurred_at, substr(CAST(day AS text), 1, 7) FROM events
        WHERE occurred_at >= :day AND NOT occurred_at < :day AND CAST(:name AS text) IS NOT NULL"""
    rows = sql(statement, "-p", "day=2026-01-31", "-p", "name=x")
    assert rows == [("2026-01-31T00:00:00.000000Z", "2026-01")]
