"""What `report problems` says of releases."""

import json
import shlex
from contextlib import chdir

import pytest

from sample_models.generate import ml_agents_model
from tests.ingest.support import model_bytes
from tests.notify.receiver import Receiver
from tests.projects import unity_project as unity
from tests.releases.support import hash_of, write_game
from tests.reports.stores import hash_of as hash_of_file
from tests.store.support import everything_in
from tests.store.test_migration_ids import before, release

__all__ = ["before", "release"]

NAMES = "--keep-names"
MISFIT = {"A.onnx": ml_agents_model(branches=(4, 2)).SerializeToString()}
LOST = {"Lost.unity": unity.agent(name="Lost", model="Gone.onnx")}


@pytest.fixture
def problems(report):
    def rows(*options, columns="release code"):
        found = report("problems", *options)
        return [tuple(row[name] for name in columns.split()) for row in found]

    return rows


@pytest.fixture
def ship(repo):
    def tag(name, **assets):
        write_game(repo.path, 1, **assets)
        repo.commit(name, f"2026-0{len(repo.git('tag').split()) + 1}-01")

    return tag


def test_the_latest_tag_has_its_causes_and_older_ones_only_when_asked(
    cli, ingest, problems, report, ship
):
    ship("v1", **MISFIT)
    ship("v2")
    ingest("repo", "--ref", "v*", NAMES)
    assert problems() == []
    assert problems("--release", "1") == [("v1", "action-size")]
    ship("v3", **MISFIT, **LOST)
    ingest("repo", "--ref", "v*", NAMES)
    misfit = hash_of_file("repo/Assets/A.onnx")
    assert problems(columns="release severity code behavior_name model_hash location culprit") == [
        ("v3", "error", "action-size", "Runner", misfit, "v3:Assets/Main.unity", None),
        (
            *("v3", "warning", "model-missing", "Lost", None, "v3:Assets/Lost.unity"),
            f"GUID {unity.guid('Gone.onnx')}",
        ),
    ]
    checked = cli("check", "repo", "--format", "json", status=1).out
    assert json.dumps(problems(columns="message")[0][0]) in checked
    assert "Release v3: The " in cli("report", "problems", "--fail-on", "error", status=1).out
    assert [(row["errors"], row["warnings"]) for row in report()] == [(1, 1)]


def test_filters_keep_the_causes_that_they_are_about(ingest, problems, ship):
    ship("v1", **MISFIT, **LOST)
    ingest("repo", "--ref", "v1", "--label", "by=ci")
    misfit, lost = ("v1", "action-size"), ("v1", "model-missing")
    assert problems("--game", "Kart", "--release", "v1", "--behavior", "Runner") == [misfit]
    assert problems("--behavior", "Lost") == [lost]
    assert problems("--since", "1d") == [misfit, lost]
    assert problems("--model", "repo/Assets/A.onnx") == problems("--label", "by=ci") == [misfit]
    others = "--game Golf", f"--model {hash_of(1)}", "--until 2025-01-01", "--label by=me"
    for other in (*others, "--release v2", "--origin live"):
        assert problems(*other.split()) == [], other


@pytest.mark.parametrize("way", [("--ref", "v1"), ("--release", "v1")])
def test_a_fault_that_the_folder_has_too_is_listed_once(ingest, problems, ship, way):
    blank = {"Blank.unity": unity.agent(name="Blank", model="B.onnx"), "B.onnx": b""}
    ship("v1", **MISFIT, **blank, **{"Torn.unity": "\n<<<<<<< ours\n"})
    ingest("repo", *way)
    ingest("repo")
    assert problems() == [(None, "action-size"), (None, "corrupt"), (None, "empty")]
    assert problems("--behavior", "Blank") == [(None, "model-unreadable")]
    unread = ["corrupt", "empty"] if "--ref" in way else ["file-unreadable", "model-unreadable"]
    of_release = [("v1", code) for code in ("action-size", *unread)]
    assert problems("--release", "v1") == of_release

    write_game("repo", 1, **{"Torn.unity": ""})
    ingest("repo")
    assert problems() == of_release
    [(message,)] = problems("--behavior", "Blank", columns="message")
    assert message.startswith("The model's file is empty. ")


def test_names_and_paths_are_hashed_until_they_are_asked_for(cli, db, ingest, problems, ship):
    ship("v1", **LOST)
    ingest("repo", "--ref", "v1")
    assert not any(name in everything_in(db) for name in ("Lost", "Assets", "GUID"))
    ingest("repo", "--ref", "v1", NAMES)
    cli("db", "prune", "--yes", "--before", "2099-01-01")
    assert problems(columns="behavior_name location") == [("Lost", "v1:Assets/Lost.unity")]


def test_replacing_a_release_replaces_its_causes(ingest, problems, repo, ship):
    ship("v1", **MISFIT)
    ingest("repo", "--ref", "v1")
    assert ingest("repo", "--ref", "v1", "--replace") == {"unchanged": 1}
    ship("v2")
    repo.git("tag", "--force", "v1")
    ingest("repo", "--ref", "v1")
    assert problems() == [("v1", "action-size"), ("v1", "conflict")]
    ingest("repo", "--ref", "v1", "--replace")
    assert problems() == []


def test_a_fault_is_announced_once_and_resolved_by_a_release_without_it(
    cli, ingest, monkeypatch, ship
):
    with Receiver() as receiver:
        monkeypatch.setenv("INFERENCE_EVENTS_NOTIFY", receiver.url)
        for name, assets in (("v1", MISFIT), ("v2", MISFIT), ("v3", {})):
            ship(name, **assets)
            ingest("repo", "--ref", "v*", NAMES)
            cli("notify")
    new, resolved = receiver.texts
    assert "error action-size (Kart, Runner, v1:Assets/Main.unity): Release v1: The " in new
    assert "resolved action-size (Kart, Runner, release v1" in resolved


def test_an_export_and_the_archive_keep_the_causes(cli, ingest, report, ship):
    ship("v1", **MISFIT, **LOST)
    ingest("repo", "--ref", "v1", NAMES)
    expected = report("problems")
    cli("export", "all.jsonl", NAMES)
    cli("ingest", "all.jsonl", NAMES, "--db", "copy.db")
    assert report("problems", "--db", "copy.db") == expected
    cli("db", "archive", "--before", "9000-01-01", "--to", "warehouse")
    assert len(expected) == 2
    assert report("problems") == expected


def test_a_model_that_a_script_swaps_in_is_its_findings_model(ingest, problems):
    script = """class Swap : Agent { public ModelAsset other;
        public override void CollectObservations(VectorSensor s) { Senses.Fill(s); }
        void Start() { SetModel("Runner", other); } }"""
    holder = unity.component(
        200, unity.ROOT, unity.guid("Swap.cs"), f"other: {unity.reference('B.onnx')}"
    )
    assets = {"Swap.cs": script, "B.onnx": MISFIT["A.onnx"], "A.onnx": model_bytes(1)}
    unity.write({"Main.unity": unity.agent() + holder, **assets})
    ingest("Game", "--release", "1")
    assert problems() == problems("--model", "Game/Assets/B.onnx") == [(None, "action-size")]


@pytest.mark.parametrize(
    "way", [("--ref", "v1"), ("--ref", "main", "--release", "Ann's $build"), ("--release", "7")]
)
def test_a_release_from_an_older_store_names_the_command_that_gets_its_cause(
    before, cli, db, problems, ship, sql, way
):
    ship("v1", **MISFIT, **LOST)
    before(f"cli('ingest', 'repo', *{way!r})")
    cli("db", "upgrade")
    asked = "--release", way[-1]
    stored = "SELECT release, released_at, commit_id, tree_id FROM releases"
    events = "SELECT event_id, occurred_at, recorded_at FROM events ORDER BY 1"
    as_it_was = sql(stored), sql(events)
    assert problems(*asked, columns="severity code") == [
        ("error", "cause-not-stored"),
        ("warning", "cause-not-stored"),
    ]
    assert (way[-1], "cause-not-stored") in problems()
    [(message,)] = problems(*asked, "--behavior", "Runner", columns="message")
    assert message.startswith(f"Release {way[-1]} has a mismatch, and was stored without the cause")
    with chdir("repo"):
        cli(*shlex.split(message.split("`")[1])[1:])
    assert problems(*asked) == [(way[-1], "action-size"), (way[-1], "model-missing")]
    assert (sql(stored), sql(events)) == as_it_was


def test_an_export_gives_an_older_release_its_causes(before, cli, db, problems, ship):
    ship("v1", **{"Torn.unity": "\n<<<<<<< ours\n"})
    before("cli('ingest', 'repo', '--release', 'v1')")
    cli("ingest", "repo", "--release", "v1", "--db", "new.db", status=1)
    cli("export", "new.jsonl", "--db", "new.db")
    cli("db", "upgrade")
    assert problems("--release", "v1") == [("v1", "cause-not-stored")]
    cli("ingest", "new.jsonl")
    assert problems("--release", "v1") == [("v1", "file-unreadable")]
