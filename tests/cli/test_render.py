import csv
import io
import json

import pytest

from inference_events.cli.render import Format, print_rows
from tests.conftest import SAMPLES
from tests.processes import start

COLUMNS = ["name", "size"]
ROWS = [("日本", 5), ("=cmd()\x1b[2J\n", -1234), (None, None)]


@pytest.fixture
def printed(capsys):
    def render(output, rows=ROWS, **options):
        print_rows(COLUMNS, iter(rows), output, **options)
        return capsys.readouterr().out

    return render


def test_a_table_is_aligned_and_holds_no_control_character(printed):
    assert printed(Format.TABLE).splitlines() == [
        "name              size",
        "日本                 5",
        "=cmd()\\x1b[2J\\n  -1234",
        "",
    ]


def test_a_table_too_wide_for_the_terminal_is_shown_row_by_row(printed, monkeypatch):
    monkeypatch.setenv("COLUMNS", "12")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    lines = printed(Format.TABLE, [("a rather long name", 5)]).splitlines()
    assert [line.split()[-1] for line in lines if line] == ["name", "5"]


def test_a_brief_table_shortens_hashes_and_times(printed):
    rows = [("ab" * 32, "2026-01-02T03:04:05.000000Z")]
    assert printed(Format.TABLE, rows, brief=True).endswith("abababababab  2026-01-02 03:04:05\n")


def test_json_keeps_every_value(printed):
    objects = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
    assert json.loads(printed(Format.JSON)) == objects
    assert list(map(json.loads, printed(Format.JSONL).splitlines())) == objects


def test_csv_guards_formulas_but_not_numbers(printed):
    assert list(csv.reader(io.StringIO(printed(Format.CSV))))[2] == ["'=cmd()\x1b[2J\n", "-1234"]


@pytest.mark.parametrize("output", ["table", "json"])
def test_a_closed_pipe_ends_a_query_quietly(cli, db, output):
    cli("record", SAMPLES / "Godot.onnx")
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    with start("query", endless, "--format", output) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert [line for line in process.stderr if "this Postgres role" not in line] == []
