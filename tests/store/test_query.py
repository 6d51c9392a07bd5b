import io
import os

import pytest

from tests.conftest import SAMPLES
from tests.store.support import everything_in


@pytest.fixture(autouse=True)
def _one_event(cli, db):
    cli("record", SAMPLES / "Hybrid.onnx", "--at", "2026-03-01T23:30:00-02:00", "--label", "n=5")


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM store_events",
        "/* select */ DROP VIEW events",
        "SELECT 1; DELETE FROM store_events",
        "SELECT 1; COMMIT; DELETE FROM store_events",
        "EXPLAIN SELECT 1; COMMIT; DELETE FROM store_events",
        "WITH x AS (SELECT 1) DELETE FROM store_events",
        "WITH x AS (DELETE FROM store_events RETURNING 1) SELECT * FROM x",
        "EXPLAIN ANALYZE DELETE FROM store_events",
        "SELECT * INTO copy FROM events",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA user_version = 5",
        "PRAGMA query_only = OFF",
        "",
    ],
)
def test_a_query_cannot_write(cli, db, statement):
    before = everything_in(db)
    assert cli("query", statement, status=1).err.startswith("error: ")
    assert (everything_in(db), os.listdir()) == (before, [])


def test_values_come_out_alike_from_both_databases(sql):
    assert sql(
        "SELECT occurred_at, day, sum(num_discrete_actions), avg(num_continuous_actions), "
        "count(*) = 1, NULL, length(CAST(event_id AS text)) FROM events GROUP BY 1, 2, event_id"
    ) == [("2026-03-02T01:30:00.000000Z", "2026-03-02", 2, 2.0, 1, None, 36)]


def test_parameters_are_bound_and_colons_elsewhere_are_left_alone(sql):
    text = "'; DROP TABLE x; --"
    statement = "SELECT :text, ':no 100%' /* :nor */ FROM labels WHERE value = :n AND 6 > :n -- :x"
    assert sql(statement, "-p", f"text={text}", "-p", "n=5") == [(text, ":no 100%")]
    assert sql("SELECT count(*) FROM events WHERE day >= :d", "-p", "d=2026-03-02") == [(1,)]


def test_a_missing_parameter_is_named(cli):
    assert "-p who=VALUE" in cli("query", "SELECT :who", status=1).err


def test_a_mistake_in_the_sql_is_quoted(cli):
    assert "modles" in cli("query", "SELECT * FROM modles", status=1).err


def test_sql_can_come_from_standard_input_as_windows_saves_it(sql, monkeypatch):
    saved = "\ufeff-- why\r\nSELECT 'é'\r\nFROM events;\r\n\r\n".encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(saved)))
    assert sql("-") == [("é",)]


def test_repeated_column_names_all_survive(cli):
    rows = cli("query", "SELECT 1 AS a, 2 AS a", "--format", "json").json
    assert rows == [{"a": 1, "a_2": 2}]


def test_no_rows_still_have_their_columns(cli):
    assert cli("query", "SELECT day FROM events WHERE 1 = 0", "--format", "csv").out == "day\n"
    assert cli("query", "SELECT day FROM events WHERE 1 = 0", "--format", "json").json == []


def test_a_plan_can_be_asked_for(sql):
    assert sql("EXPLAIN SELECT * FROM events")
