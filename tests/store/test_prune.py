"""`db prune` removes what was meant, everywhere, and nothing by surprise."""

import io
import json
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyiceberg.table import StaticTable

from inference_events import EventStore, InputError, Privacy
from inference_events.archive import moving
from inference_events.archive.parts import Part
from inference_events.records.times import format_time, now
from tests.archive.support import (
    ARCHIVE,
    TABLE,
    archived,
    assert_settled,
    assert_whole,
    fleet,
    ids_of,
    once_after,
    respelled,
)
from tests.conftest import SAMPLES
from tests.ingest.support import put, short
from tests.server.support import Server, event
from tests.store.support import everything_in

PRUNE = "db", "prune"


@pytest.fixture
def aged(cli, db, sql):
    """Events of an hour, 100 days, 200 days and 400 days ago. Gives a function that counts them."""
    times = (format_time(now() - timedelta(days)) for days in (1 / 24, 100, 200, 400))
    cli("ingest", put("a.jsonl", "".join(short(occurred_at=t, session_id="s") for t in times)))
    return lambda: sql("SELECT count(*) FROM events")[0][0]


@pytest.fixture
def terminal(monkeypatch):
    def answer(text):
        monkeypatch.setattr("inference_events.cli.prune._is_at_a_terminal", lambda: True)
        monkeypatch.setattr("sys.stdin", io.StringIO(text))

    return answer


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--before", "6M"], "ambiguous"),
        (["--before", "6M", "--yes"], "ambiguous"),
        (["--before", "6m"], "--yes"),
        (["--before", "23h"], "--yes"),
        (["--before", "2999-01-01"], "--yes"),
        (["--session", "s"], "--yes"),
        (["--session", "", "--yes"], "--session"),
        (["--before", "1y", "--before", "2d"], "only once"),
        (["--yes"], "give --before"),
    ],
)
def test_what_may_be_a_slip_removes_nothing(cli, aged, options, cause):
    assert cause in cli(*PRUNE, *options, status=2).err
    assert aged() == 4


def test_a_scheduled_prune_needs_no_answer_and_prints_no_warning(cli, aged):
    for age, left in (("1y", 3), ("6mo", 2), ("90d", 1), ("1d", 1)):
        assert (cli(*PRUNE, "--before", age).err, aged()) == ("", left)
    cli(*PRUNE, "--before", "6m", "--yes")
    assert aged() == 0


@pytest.mark.parametrize("command", [["report", "--since"], ["db", "archive", "--before"]])
def test_a_capital_m_is_refused_by_other_commands_too(cli, command):
    assert "ambiguous" in cli(*command, "6M", status=2).err


def test_a_dry_run_says_what_would_go(cli, aged):
    cli("ingest", SAMPLES / "Hybrid.onnx")
    text = cli(*PRUNE, "--before", "2999-01-01", "--dry-run").out
    assert text.startswith("Would remove 4 of 5 events, dated ")
    assert "1 event of releases" in text
    result = cli(*PRUNE, "--before", "6mo", "--dry-run", "--format", "json").json
    assert (result["pruned"], result["would_prune"], aged()) == (0, 2, 5)


@pytest.mark.parametrize(("answer", "left"), [("n\n", 4), ("\n", 4), ("", 4), ("y\n", 1)])
def test_at_a_terminal_it_asks(cli, aged, terminal, answer, left):
    terminal(answer)
    outcome = cli(*PRUNE, "--before", "90d", status=0 if left == 1 else 1)
    assert "This removes 3 of 4 events" in outcome.err
    assert aged() == left


def test_in_python_a_prune_of_everything_must_be_spelled_out(aged):
    with EventStore() as store, pytest.raises(InputError, match="Nothing says"):
        store.prune()


def events_of(log):
    return [json.loads(text) for text in log.read_text("utf-8").splitlines()]


def selections(events):
    """Options, and which events they take. The session and the match are archived."""
    one, last = events[7], events[-1]
    match = one["labels"]["match"]
    return {
        "session": (
            ["--session", one["session_id"]],
            lambda e: e["session_id"] == one["session_id"],
        ),
        "a new session": (
            ["--session", last["session_id"]],
            lambda e: e["session_id"] == last["session_id"],
        ),
        "own label": (["--label", f"match={match}"], lambda e: e["labels"]["match"] == match),
        "shared label": (["--label", "track=bay"], lambda e: e["labels"]["track"] == "bay"),
        "game": (["--game", "Kart"], lambda e: e["game"] == "Kart"),
        "hash": (["--game", Privacy().hash("Kart")[:8]], lambda e: e["game"] == "Kart"),
        "release": (["--release", "v1.1"], lambda e: e["release"] == "1.1"),
        "all of them": (
            ["--game", "Kart", "--label", "track=bay", "--before", "2026-03-05T12:00"],
            lambda e: (
                (e["game"], e["labels"]["track"]) == ("Kart", "bay")
                and e["occurred_at"] < "2026-03-05T12"
            ),
        ),
    }


@pytest.mark.parametrize(
    "name",
    [
        "session",
        "a new session",
        "own label",
        "shared label",
        "game",
        "hash",
        "release",
        "all of them",
    ],
)
def test_what_is_erased_is_as_if_it_had_never_come(cli, db, sql, name):
    events = events_of(log := fleet())
    options, is_taken = selections(events)[name]
    kept = put("kept.jsonl", "".join(f"{json.dumps(e)}\n" for e in events if not is_taken(e)))
    count = sum(map(is_taken, events))
    cli("ingest", log)
    cli("ingest", kept, "--db", "twin.db")
    cli(*ARCHIVE)
    assert count
    assert cli(*PRUNE, *options, "--dry-run").out.startswith(f"Would remove {count} of 500")
    assert cli(*PRUNE, *options, "--yes", "--format", "json").json["pruned"] == count
    assert_settled(db, kept)
    for view in ("daily_usage", "days", "models"):
        question = f"SELECT * FROM {view} ORDER BY 1, 2, 3" + ", 4, 5, 6, 8" * (
            view == "daily_usage"
        )
        assert sql(question) == sql(question, "--db", "twin.db")
    assert sql("SELECT count(*) FROM store_marks") == [(0,)]
    assert "0 stored, 500 duplicate" in cli("ingest", respelled(log)).out


def test_no_file_holds_an_erased_session(cli, db):
    events = events_of(fleet())
    sessions = min(e["session_id"] for e in events[:50]), events[-1]["session_id"]
    cli("ingest", "fleet.jsonl")
    cli(*ARCHIVE)
    for session in sessions:
        cli(*PRUNE, "--session", session, "--yes")
    files = [] if db.startswith("postgres") else Path(db).parent.iterdir()
    table = StaticTable.from_metadata(str(TABLE.resolve()))
    bounds = [
        (entry.data_file.lower_bounds, entry.data_file.upper_bounds)
        for snapshot in table.snapshots()
        for manifest in snapshot.manifests(table.io)
        for entry in manifest.fetch_manifest_entry(table.io, discard_deleted=False)
    ]
    assert bounds
    held = [everything_in(db), archived().to_pylist(), bounds, *(f.read_bytes() for f in files)]
    assert [session for session in sessions if session[:16] in str(held)] == []


def test_an_erasure_that_ends_before_its_files_are_written_anew_still_holds(cli, db, monkeypatch):
    events = events_of(fleet())
    cli("ingest", "fleet.jsonl")
    cli(*ARCHIVE)
    with monkeypatch.context() as patch:
        patch.setattr(moving, "erase_pruned", lambda database: None)
        cli(*PRUNE, "--game", "Kart", "--yes")
    kept = put("kept.jsonl", "".join(f"{json.dumps(e)}\n" for e in events if e["game"] != "Kart"))
    assert_whole(db, ids_of(kept))
    cli(*ARCHIVE)
    assert_settled(db, kept)


@pytest.mark.parametrize("step", ["add", "commit"])
@pytest.mark.parametrize("is_killed", [False, True])
def test_an_erasure_reaches_a_part_that_is_being_written(cli, db, monkeypatch, step, is_killed):
    events = events_of(fleet())
    cli("ingest", "fleet.jsonl")

    def interrupt():
        if is_killed:
            raise KeyboardInterrupt
        with EventStore(db) as other:
            other.prune(game="Kart")

    once_after(monkeypatch, Part, step, interrupt)
    cli(*ARCHIVE, status=None if is_killed else 0)
    cli(*PRUNE, "--game", "Kart", "--yes")
    kart = Privacy().hash("Kart")
    for path in TABLE.rglob("*.parquet"):
        assert kart not in pq.read_table(path, columns=["game_hash"])["game_hash"].to_pylist()
    assert_whole(db, sorted(e["event_id"] for e in events if e["game"] != "Kart"))


def test_a_junk_game_goes_with_its_names_and_rejections_and_a_scan_stays(cli, db, sql):
    cli("ingest", SAMPLES / "Hybrid.onnx", "--game", "Junk")
    with Server("--keep-names") as server:
        junk = event(game="Junk", behavior="Spam")
        server.post([junk, junk | {"behavior": "Other"}])
    assert "Removed 1 event" in cli(*PRUNE, "--game", "Junk", "--yes").out
    assert sql("SELECT origin FROM events") == [("file",)]
    assert sql("SELECT count(*) FROM rejections") == [(0,)]
    assert "Spam" not in everything_in(db)
