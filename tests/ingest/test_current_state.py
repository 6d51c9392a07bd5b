"""A game's current state is what the latest ingest that saw the game found."""

import shutil
from pathlib import Path

import pytest

from inference_events import EventStore
from inference_events import ingest as run_ingest
from inference_events.ingest import Observer
from tests.conftest import SAMPLES
from tests.ingest.support import model_bytes, name_unity, put
from tests.projects import godot_project as godot
from tests.reports.stores import game
from tests.store.support import everything_in


def checkout(folder, model="A.onnx", name="Kart", **assets):
    return name_unity(game(model, folder, **assets), name)


@pytest.fixture
def state(sql):
    """The open locations and the standing problems, as paths from here."""

    def paths():
        rows = sql("""SELECT location FROM locations WHERE ended_at IS NULL
            UNION SELECT location FROM rejections WHERE resolved_at IS NULL
            UNION SELECT location FROM findings""")
        return {Path(path).relative_to(Path.cwd()).as_posix() for (path,) in rows}

    return paths


def files_of(folder):
    return {f"{folder}/Assets/{name}" for name in ("A.onnx", "B.onnx", "Main.unity")}


@pytest.mark.parametrize("machine", ["one", "another"])
def test_a_fresh_checkout_takes_the_place_of_a_deleted_one(
    ingest, state, sql, monkeypatch, machine
):
    monkeypatch.setattr("platform.node", lambda: "one")
    checkout("build1", **{"Bad.onnx": b"no model"})
    put("build1/results/run1/Runner/Runner-5.onnx", model_bytes(7))
    assert ingest("build1", "--keep-names") == {"stored": 4, "rejected": 1}
    shutil.rmtree("build1")
    monkeypatch.setattr("platform.node", lambda: machine)
    assert ingest(checkout("build2", "B.onnx"), "--keep-names") == {"stored": 1, "duplicate": 2}
    assert state() == files_of("build2")
    assert sql("SELECT DISTINCT game_name FROM events") == [("Kart",)]
    assert sql("SELECT is_current FROM projects ORDER BY project") == [(0,), (1,)]


def test_an_earlier_folder_becomes_current_again_though_it_is_unchanged(ingest, state):
    for folder in (checkout("main"), checkout("branch", "B.onnx"), "main"):
        ingest(folder, "--keep-names")
    assert state() == files_of("main")


def test_folders_of_one_run_are_all_current_and_other_games_are_left_alone(ingest, state):
    ingest(checkout("other", name="Soccer"), "--keep-names")
    ingest(checkout("client"), checkout("server"), "--keep-names")
    assert state() == files_of("other") | files_of("client") | files_of("server")


def test_two_machines_with_other_files_at_one_path_each_make_theirs_current(
    ingest, sql, monkeypatch
):
    current = "SELECT model_hash FROM events JOIN locations USING (event_id) WHERE is_use = 1"
    current += " AND ended_at IS NULL"
    monkeypatch.setattr("platform.node", lambda: "one")
    ingest(checkout("Game"))
    first = sql(current)
    Path("Game").rename("Aside")
    monkeypatch.setattr("platform.node", lambda: "another")
    ingest(checkout("Game", "B.onnx"))
    assert sql(current) != first
    shutil.rmtree("Game")
    Path("Aside").rename("Game")
    monkeypatch.setattr("platform.node", lambda: "one")
    ingest("Game")
    assert sql(current) == first


def test_a_run_that_stops_leaves_the_earlier_state_standing(db, ingest, state):
    class Stopping(Observer):
        def started(self, total_bytes):
            raise KeyboardInterrupt

    ingest(checkout("build1"), "--keep-names")
    with EventStore() as store, pytest.raises(KeyboardInterrupt):
        run_ingest(store, [checkout("build2")], observer=Stopping())
    assert state() == files_of("build1")


def test_of_two_overlapping_runs_the_one_that_began_later_wins(db, ingest, state):
    class Overtaken(Observer):
        def started(self, total_bytes):
            ingest(checkout("later"), "--keep-names")

    with EventStore() as store:
        run_ingest(store, [checkout("earlier")], observer=Overtaken())
    assert state() == files_of("later")


def test_games_with_one_behavior_and_one_model_each_have_their_own_event(ingest, sql):
    scene = godot.scene(
        godot.sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"'), godot.controller()
    )
    files = {"main.tscn": scene, "onnx/a.onnx": (SAMPLES / "Godot.onnx").read_bytes()}
    for name in ("Ball", "Race"):
        settings = {"project.godot": f'config/name="{name}"', "onnx/b.onnx": None}
        ingest(godot.write(files | settings, Path(name.lower())), "--keep-names")
    rows = sql("SELECT game_name, behavior_name FROM events WHERE is_use = 1 ORDER BY 1")
    assert rows == [("Ball", "shared_policy"), ("Race", "shared_policy")]


def test_the_option_wins_over_the_settings_and_a_new_release_moves_nothing_that_is_in_place(
    ingest, sql
):
    options = checkout("Game"), "--keep-names", "--game", "Mine"
    assert ingest(*options, "--release", "1.0") == {"stored": 3}
    checkout("Game")
    assert ingest(*options, "--release", "1.1") == {"stored": 1, "duplicate": 3}
    in_place = "SELECT DISTINCT game_name, release FROM events JOIN locations USING (event_id)"
    assert sql(in_place) == [("Mine", "1.0")]


def test_a_file_that_was_found_alone_gets_the_game_that_it_turns_up_in(ingest, sql):
    ingest(put("loose/A.onnx", model_bytes(0)), "--label", "from=laptop")
    facts = "SELECT event_id, occurred_at, recorded_at, labels_json FROM events"
    before = sql(facts)
    ingest(checkout("Game"), "--keep-names")
    assert set(before) < set(sql(f"{facts} WHERE game_name = 'Kart'"))
    assert sql("SELECT game_name, sum(events) FROM daily_usage GROUP BY 1") == [("Kart", 3)]


def test_a_folder_inside_a_project_has_that_projects_game(ingest, sql):
    ingest(checkout("Game") / "Assets", "--keep-names")
    assert sql("SELECT game_name, count(*) FROM events GROUP BY 1") == [("Kart", 2)]


def test_a_games_name_is_stored_only_as_a_hash(db, ingest):
    ingest(checkout("Game", name="Unannounced"))
    assert "Unannounced" not in everything_in(db)


def test_what_is_in_place_survives_pruning(cli, ingest, state, sql):
    ingest(checkout("Game", **{"Bad.onnx": b"no model"}), "--keep-names")
    ingest(checkout("Game", "B.onnx"), "--keep-names")
    before = state()
    assert (
        cli("db", "prune", "--yes", "--before", "2999-01-01", "--format", "json").json["pruned"]
        == 1
    )
    assert ingest("Game", "--keep-names") == {"unchanged": 4}
    assert state() == before
    assert sql("SELECT count(*), (SELECT sum(events) FROM daily_usage) FROM events") == [(3, 3)]


def test_what_was_pruned_while_it_was_away_is_new_when_it_comes_back(cli, ingest, event_count):
    ingest(checkout("Game").parent)
    shutil.rmtree("Game")
    ingest()
    cli("db", "prune", "--yes", "--before", "2999-01-01")
    assert event_count() == 0
    checkout("Game")
    assert ingest() == {"stored": 3}


def test_a_project_that_came_with_an_export_is_ended_by_the_next_checkout(cli, ingest, state):
    cli("ingest", checkout("build1"), "--keep-names", "--db", "first.db")
    cli("export", "moved.jsonl", "--keep-names", "--db", "first.db")
    ingest("moved.jsonl", "--keep-names")
    assert ingest(checkout("build2"), "--keep-names") == {"duplicate": 3}
    assert state() == files_of("build2")
