"""What things are called, on the pages and in the terminal, and finding them by that."""

import shutil
from pathlib import Path

import pytest

from inference_events import EventStore, Privacy
from inference_events.reports.names import Names
from inference_events.reports.names_from import names_from
from tests.conftest import SAMPLES
from tests.ingest.support import model_bytes, put
from tests.pages.support import Visitor
from tests.projects import unity_project as unity
from tests.reports.stores import game, hash_of, model, train

HINT = "--names-from PATH"


def shared_game():
    """A.onnx is the model of Runner and of Walker. B.onnx is unused."""
    game(**{"Other.unity": unity.agent(name="Walker", model="A.onnx")})
    return hash_of("Game/Assets/A.onnx")[:12], hash_of("Game/Assets/B.onnx")[:12]


def found(visitor, text, table="models"):
    address = f"/search?q={text}"
    return [r[0] for r in visitor.rows(address, table)] if table in visitor.part(address) else []


def test_a_model_goes_by_the_file_that_its_project_uses_and_a_short_hash(cli, db):
    used, _ = shared_game()
    train({100: 1})
    cli("ingest", ".", "--keep-names")
    for report in ("models", "behaviors", "history", "training", "usage --by model", "files"):
        assert f"A.onnx {used}" in cli("report", *report.split()).out, report
    assert f"A.onnx {used}" in cli("report", "lineage", "--model", used).out
    assert HINT not in Visitor().text("/models")


def test_a_renamed_file_gives_its_new_name_and_is_found_by_both(cli, db):
    short = model("models/Old.onnx")[:12]
    cli("ingest", "models", "--keep-names")
    Path("models/Old.onnx").rename("models/Zebra.onnx")
    cli("ingest", "models", "--keep-names")
    assert found(Visitor(), "zebra") == found(Visitor(), "old.onnx") == [f"Zebra.onnx {short}"]


def test_a_model_that_was_only_recorded_or_read_from_git_has_its_name_too(cli, db, repo):
    cli("record", SAMPLES / "Hybrid.onnx", "--behavior", "Driver", "--keep-names")
    game(root="repo")
    repo.commit(tag="v1")
    cli("ingest", "repo", "--ref", "v1")
    assert "A.onnx" not in cli("report", "releases").out
    cli("ingest", "repo", "--ref", "v1", "--keep-names")
    assert "A.onnx" in cli("report", "releases").out
    cli("export", "all.jsonl", "--keep-names")
    cli("ingest", "all.jsonl", "--keep-names", "--db", "copy.db")
    for store in (db, "copy.db"):
        out = cli("report", "models", "--db", store).out
        assert "Hybrid.onnx" in out
        assert "A.onnx" in out


def test_search_finds_each_behavior_of_a_shared_model_and_nothing_that_is_not_shown(cli, db):
    used, unused = shared_game()
    cli("ingest", "Game", "--keep-names")
    visitor = Visitor()
    for text in ("runner", "WALK", "a.onnx+walker", used[:6].upper()):
        assert found(visitor, text) == [f"A.onnx {used}"], text
    assert found(visitor, "walk", "behaviors") == ["Walker"]
    assert found(visitor, ".onnx") == [f"A.onnx {used}", f"B.onnx {unused}"]
    for hidden in ("VectorSensor", "Assets", "ml-agents", used[3:], "%25", "_"):
        assert "Nothing matches" in visitor.text(f"/search?q={hidden}"), hidden


@pytest.mark.parametrize("key", ["", "secret"])
def test_without_names_hashes_are_labelled_and_a_whole_name_is_found(cli, db, monkeypatch, key):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", key)
    used, unused = shared_game()
    cli("ingest", "Game")
    visitor, walker = Visitor(), Privacy(key or None).hash("Walker")[:12]
    assert visitor.text("/behaviors").count(HINT) == 1
    assert [f"behavior {walker}", f"model {used}"] in [
        row[:2] for row in visitor.rows("/behaviors", "behaviors")
    ]
    assert found(visitor, "walker", "behaviors") == ["Walker"]
    assert found(visitor, "Walker") == [f"model {used}"]
    assert found(visitor, "B.onnx") == found(visitor, "b") == [f"B.onnx {unused}"]
    assert "whole spelling" in visitor.text("/search?q=Walk")
    assert "Walker" not in visitor.text("/behaviors")  # A search teaches no other page.


def test_names_from_another_checkout_show_everywhere_and_are_not_stored(cli, db, sql):
    used, _ = shared_game()
    train({100: 1})
    cli("ingest", "Game", "results")
    shutil.copytree("Game", "elsewhere/Game")
    given = "--names-from", "elsewhere", "--names-from", "results"
    table = cli("report", "behaviors", *given)
    assert f"Walker    A.onnx {used}" in table.out
    assert HINT not in table.err
    [row] = cli("report", "training", *given, "--format", "json").json
    assert (row["run_name"], row["behavior_name"]) == ("run1", "Runner")
    assert row.keys() == cli("report", "training", "--format", "json").json[0].keys()
    cli("report", "--html", "page.html", *given)
    assert "Walker" in Path("page.html").read_text("utf-8")
    visitor = Visitor(names=names_from(["elsewhere"], Privacy()))
    assert found(visitor, "walk") == [f"A.onnx {used}"]
    assert "Walker" in {row["behavior_name"] for row in visitor.csv("/behaviors?csv=behaviors")}
    assert sql("SELECT count(behavior_name) FROM events") == [(0,)]
    assert sql("SELECT count(file_name) FROM file_names") == [(0,)]


def test_names_from_the_same_folder_give_paths_and_the_missing_models_name(cli):
    game(**{"Lost.unity": unity.agent(name="Coach", model="Gone.onnx")})
    cli("ingest", "Game", status=None)
    assert "GUID" not in cli("report", "problems").out
    out = cli("report", "problems", "--names-from", "Game").out
    assert "Lost.unity" in out
    assert "is not in the project: GUID" in out


@pytest.mark.parametrize("command", ["report", "serve"])
def test_a_path_for_names_that_is_not_there_is_an_error(cli, command):
    cli("record", SAMPLES / "Hybrid.onnx")
    assert "nowhere: cannot be read" in cli(command, "--names-from", "nowhere", status=1).err


def test_a_files_stem_is_no_behavior_where_its_project_names_others(stores):
    shared_game()
    put("loose/Copy.onnx", model_bytes(0))
    put("loose/Boss.onnx", model_bytes(5))
    stores.ingest("Game", "loose", at="2026-01-01")
    assert stores.values("behavior_name", "behaviors") == [("Runner",), ("Walker",), ("Boss",)]
    assert stores.values("behaviors", "overview") == [(3,)]
    assert stores.values("behaviors", "games") == [(2,)]
    rows = stores.values("behavior_name behaviors status", "models")
    assert rows[0][1:] == (2, "current")
    assert set(rows[1:]) == {(None, 0, "unused"), ("Boss", 1, "on disk")}


def test_pruning_a_model_forgets_its_files_name(cli, db):
    cli("record", SAMPLES / "Visual.onnx", "--at", "2020-01-01", "--keep-names")
    cli("db", "prune", "--before", "2021-01-01")
    with EventStore() as store:
        assert store.query("SELECT * FROM file_names") == []


@pytest.mark.parametrize("source", ["tag", "replaced", "deleted"])
def test_a_released_model_goes_by_the_games_file_and_not_by_the_trainers(cli, db, repo, source):
    train({100: 1, 200: 2})
    game("Zebra.onnx", root="repo", **{"Zebra.onnx": model_bytes(0), "A.onnx": model_bytes(7)})
    repo.commit(tag="v1")
    short = hash_of("repo/Assets/Zebra.onnx")[:12]
    cli("ingest", "results", "--keep-names")
    cli("ingest", "repo", "--ref" if source == "tag" else "--release", "v1", "--keep-names")
    if source == "replaced":
        put("repo/Assets/Zebra.onnx", model_bytes(8))
    elif source == "deleted":
        Path("repo/Assets/Zebra.onnx").unlink()
    if source != "tag":
        cli("ingest", "repo", "--keep-names", status=None)
    assert f"Zebra.onnx {short}" in cli("report", "releases").out
    assert f"Zebra.onnx {short}" in Visitor().text("/models")
    assert found(Visitor(), "runner-100") == [f"Zebra.onnx {short}"]


def test_names_that_are_fetched_as_needed_are_those_of_all_at_once(studio):
    with EventStore(studio) as store:
        whole = Names().with_files_of(store)
        assert len(whole.files) > 10
        for key in [*whole.files, "sha256:unknown"]:
            assert Names().asking(store).of_files(key) == whole.of_files(key)


def test_names_take_few_queries_whether_or_not_their_models_were_expected(cli, db, monkeypatch):
    train(dict.fromkeys(range(100, 2100, 100), 1))
    cli("ingest", "results", "--keep-names")
    rows, asked = cli("report", "models", "--format", "json").json, []
    with EventStore() as store:
        stream = store.stream
        monkeypatch.setattr(store, "stream", lambda *a, **k: asked.append(a) or stream(*a, **k))
        for expected, most in ((rows, 1), ((), 4)):
            asked.clear()
            names = Names().asking(store)
            names.expect(expected)
            assert not asked
            assert len({names.of_model(row["model_hash"]) for row in rows}) == 20
            assert len(asked) <= most
