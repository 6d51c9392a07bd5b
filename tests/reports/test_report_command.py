import re
import sys
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from benchmarks.data import write_unity_log
from inference_events.reports.catalog import REPORTS
from inference_events.store.views import COLUMNS
from tests.conftest import SAMPLES
from tests.processes import modules_imported_by
from tests.projects import unity_project as unity
from tests.reports.stores import game, model, sqlite_steps, train
from tests.store.support import execute

ESCAPES = "\x1b[2J\x1b]0;x\x07\x9b\u202e"


@pytest.mark.parametrize("arguments", [[], ["history"], ["--html", "page.html"]])
def test_an_absent_store_says_what_to_run_first_and_nothing_is_made(cli, db, arguments):
    outcome = cli("report", *arguments, status=1)
    assert "Run `inference-events record MODEL` or `inference-events ingest" in outcome.err
    assert not outcome.out
    assert not Path(db).exists()
    assert not list(Path().iterdir())


def test_an_empty_store_answers_and_says_what_to_run_first(cli, db):
    cli("db", "upgrade")
    for name in REPORTS:
        assert "Run `inference-events record MODEL`" in cli("report", name).err
        assert len(cli("report", name, "--format", "json").json) == (name == "overview")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["modles"], ", ".join(REPORTS)),
        (["usage", "--by", "colour"], "device|runtime|producer|origin|label"),
        (["usage", "--by", "device:x"], "device|runtime|producer|origin|label"),
        (["models", "--by", "device"], "it is for `report usage`"),
        (["--per", "month"], "it is for `report usage`"),
        (["models", "--html", "page.html"], "it takes no NAME"),
        (["--since", "soon"], "write it like 2026-01-31"),
        (["--since", "2026-02-01", "--until", "2026-01-01"], "must be before --until"),
        (["--game", " "], "1 to 200 characters"),
        (["--model", "sha256:xyz"], "neither a file nor the start of a hash"),
        (["--model", "Gone.onnx"], "neither a file nor the start of a hash"),
        (["--label", "team"], "KEY=VALUE"),
    ],
)
def test_wrong_usage_says_what_is_right(cli, arguments, message):
    assert message in " ".join(cli("report", *arguments, status=2).err.split())


def test_showing_the_sql_needs_no_store(cli):
    assert "FROM batches" in cli("report", "BATCHES", "--show-sql").out
    assert not list(Path().iterdir())


def test_escapes_in_names_and_labels_do_not_reach_the_terminal(stores):
    model("a.onnx")
    stores.record("a.onnx", "2026-01-01", "--label", f"k={ESCAPES}", behavior=ESCAPES)
    for arguments in ([], ["models"], ["behaviors"], ["history"], ["usage", "--by", "label"]):
        outcome = stores.run("report", *arguments)
        assert "\\x1b[2J" in outcome.out
        assert not re.search("[\x1b\x07\x9b\u202e]", outcome.out + outcome.err)
    assert stores.values("behavior_name", "models") == [(ESCAPES,)]


def test_without_kept_names_hashes_stand_in_and_a_name_still_filters(stores):
    train({100: 1, 200: 2})
    game(**{"Lost.unity": unity.agent(name="Lost", model="Gone.onnx")})
    stores.ingest(".", at="2026-04-01", keep_names=False)
    without_rows_or_names = {
        "usage",
        "batches",
        "releases",
        "changes",
        "adoption",
        "health",
        "compare",
        "runs",
        "lineage",
        "recent",
        "rejections",
    }
    for name in REPORTS.keys() - without_rows_or_names:
        outcome = stores.run("report", name)
        assert not re.search("Runner|Lost|run1|Assets|None", outcome.out)
        assert "--keep-names" in outcome.err
    assert stores.values("behavior_name uses", "behaviors", "--behavior", "Runner") == [(None, 1)]
    stores.ingest(".", at="2026-04-02")
    assert "--keep-names" not in stores.run("report", "behaviors").err


def test_a_name_filters_under_a_secret_key(stores, monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", "a secret of some length")
    stores.record(SAMPLES / "Godot.onnx", "2026-01-01")
    assert stores.values("uses", "--behavior", "Runner") == [(1,)]


def test_a_table_names_what_is_unknown_and_csv_leaves_it_empty(stores):
    stores.record(SAMPLES / "Godot.onnx", "2026-01-01")
    table = stores.run("report", "usage", "--by", "device")
    assert table.out.splitlines()[1].split() == ["2026-01-01", "(unknown)", "1", "1"]
    assert table.err.startswith("1 row, 1 event, 1 use.")
    csv = stores.run("report", "usage", "--by", "device", "--format", "csv")
    assert (csv.out, csv.err) == ("day,device,events,uses\n2026-01-01,,1,1\n", "")


def test_tables_fit_a_terminal_of_80_columns_and_the_overview_its_24_lines(cli, monkeypatch):
    cli("ingest", write_unity_log(Path("log.jsonl"), 200), "--keep-names")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    overview = cli("report")
    assert len((overview.out + overview.err).splitlines()) < 24
    for name in ("models", "behaviors", "history", "batches"):
        lines = cli("report", name).out.splitlines()
        assert len(lines) == 1 + len(cli("report", name, "--format", "json").json)
        assert max(map(len, lines[1:])) <= 80


def test_a_plain_report_imports_nothing_heavy(cli):
    cli("record", SAMPLES / "Godot.onnx")
    heavy = {"inference_events.records.base", "sqlglot", "onnx", "jinja2"}
    assert not heavy & modules_imported_by("report")
    heavy = {"inference_events.records.base", "sqlglot", "sqlalchemy.dialects.postgresql"}
    assert not heavy & modules_imported_by("report", "--html", "page.html")


@pytest.mark.parametrize(
    ("bound", "events"),
    [
        ("--until 9999-12-31", 1),
        ("--until 9999-12-31T23:59:59-05:00", 1),
        ("--until 9999-12-31T12:00", 1),
        ("--since 0001-01-01", 1),
        ("--since 0001-01-01T00:00+05:00", 1),
        ("--since 0001-01-01T12:00", 1),
        ("--since 999999w", 1),
        ("--since 9999-12-31T12:00", 0),
        ("--until 0001-01-01T00:00", 0),
    ],
)
def test_a_bound_may_lie_at_either_end_of_the_calendar(cli, db, bound, events):
    cli("record", SAMPLES / "Godot.onnx")
    assert cli("report", *bound.split(), "--format", "json").json[0]["events"] == events
    assert len(cli("export", "-", *bound.split()).out.splitlines()) == events
    cli("report", "--html", "page.html", *bound.split())


def test_a_role_that_may_only_read_the_views_gets_every_report(cli, postgres_db):
    cli("ingest", game(), "--db", postgres_db)
    role = f"reader_{uuid4().hex}"
    execute(postgres_db, f"CREATE ROLE {role} LOGIN")
    execute(postgres_db, f"GRANT SELECT ON {', '.join(COLUMNS)} TO {role}")
    reader = postgres_db.replace(f"//{urlsplit(postgres_db).username}", f"//{role}", 1)
    filters = ["--since", "2026-01-01T12:00", "--label", "a=b", "--game", "Game"]
    for arguments in [*REPORTS, "usage --by label", "--html page.html"]:
        for options in ([], filters):
            cli("report", *arguments.split(), *options, "--db", reader)


def test_sqlite_never_scans_the_models_once_for_each_event(cli, sqlite_db):
    """It does where it guesses that a step has few rows, and a report then takes minutes."""
    log = write_unity_log(Path("log.jsonl"), 4000, models=1000)
    cli("ingest", log, "--label", "team=ai", "--db", sqlite_db)
    narrowing = ["--since", "2026-02-01", "--until", "2026-12-01", "--label", "team=ai"]
    for options in ([], ["--origin", "log"], [*narrowing, "--origin", "log", "--model", "unity:"]):
        for name in [*REPORTS, "usage --by device", "usage --by label", "usage --by label:team"]:
            shown = cli("report", *name.split(), *options, "--show-sql").out
            assert sqlite_steps(sqlite_db, shown) < 2000 * 4000, (name, options)
