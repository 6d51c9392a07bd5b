"""The gate stops what breaks the built game or ends its use of a model, and only that."""

from pathlib import Path

import pytest

from tests.builds.support import (
    REQUESTER,
    RUNNER,
    godot_game,
    level,
    list_scenes,
    preset,
    runner,
    settings,
    unity_game,
)
from tests.gate.support import QUIET, Gate, delete, edit, move
from tests.gate.test_godot import model
from tests.projects.godot_project import SYNC, controller, node, scene, sync
from tests.projects.unity_project import BEHAVIOR, ROOT, component, guid, instance, stripped

STOPPED = 1, {"model-stopped"}, set()
MAIN = "repo/Assets/Main.unity"
NO_REQUESTER = runner().replace(REQUESTER, guid("Other.cs"))


@pytest.fixture
def change(repo, cli):
    def run(game, before, after, **options):
        game(before, root="repo", **options)
        repo.commit()
        after() if callable(after) else game(before | after, root="repo", **options)
        return Gate(cli, "repo")

    return run


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        ({"main.tscn": level(mode=1)}, "Sync is not in ONNX mode"),
        ({"main.tscn": level(mode=0, path="")}, "Sync is not in ONNX mode"),
        ({"main.tscn": scene(controller())}, "no Sync node"),
        ({"main.tscn": level().replace("eyes = 3", "control_mode = 1")}, "controller's own"),
        ({"main.tscn": level(mode=1).replace("eyes = 3", 'policy_name = "new"')}, "Sync is not"),
        ({"project.godot": settings("gym.tscn")}, "Sync is not in ONNX mode"),
        ({"project.godot": settings("menu.tscn")}, "no build loads the scene"),
    ],
)
def test_a_godot_game_that_stops_running_its_model_is_stopped(change, after, cause):
    gate = change(godot_game, {"gym.tscn": level(mode=1), "menu.tscn": scene()}, after)
    assert gate.alarms == STOPPED
    assert cause in gate.message("model-stopped")


def test_a_copy_of_sync_among_the_games_scripts_is_a_sync(change):
    copy = (
        'extends Node\n@export var onnx_model_path := ""\nfunc connect_to_server():\n\tpass\n'
        "func set_mode(agent):\n\tagent.control_mode = agent.ControlModes.ONNX_INFERENCE\n"
    )
    before, after = ({"main.tscn": level(mode=n).replace(SYNC, "own.gd")} for n in (2, 1))
    assert change(godot_game, before | {"own.gd": copy}, after).alarms == STOPPED


def test_a_model_that_ran_by_its_authors_absolute_path_can_stop_too(change):
    before = {"main.tscn": level(path="C:/Games/onnx/a.onnx")}
    assert change(godot_game, before, {"main.tscn": level(mode=1, path="")}).alarms == STOPPED


@pytest.mark.parametrize("after", [level(mode=1), scene(controller())], ids=["mode", "no Sync"])
def test_one_level_of_several_that_stops_is_enough(change, after):
    two = node('name="Door" type="Node" parent="."', next="<two.tscn>")
    gate = change(godot_game, {"main.tscn": level(two), "two.tscn": level()}, {"two.tscn": after})
    assert gate.alarms == STOPPED
    assert Path(gate.findings[0]["file"]).name == "two.tscn"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"test.tscn": level()}, {"test.tscn": level(mode=1)}),
        ({"main.tscn": level(mode=1), "test.tscn": level()}, {"test.tscn": level(mode=1)}),
        (
            {},
            {
                "main.tscn": level(mode=1),
                "menu.gd": "func f(s):\n\ts.control_mode = s.ONNX_INFERENCE",
            },
        ),
        ({}, {"main.tscn": level().replace("eyes = 3", 'policy_name = "new"')}),
        ({}, {"main.tscn": scene()}),
        ({}, {"main.tscn": level(mode=1), "boot.gd": "func f(s, mode):\n\ts.control_mode = mode"}),
        (
            {},
            {
                "main.tscn": scene(controller()),
                "boot.gd": "func f():\n\tSync.new().control_mode = Sync.ONNX_INFERENCE",
            },
        ),
        (
            {},
            {
                "project.godot": settings(more='[autoload]\nAI="*res://ai.tscn"\n'),
                "main.tscn": scene(controller()),
                "ai.tscn": scene(sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"')),
            },
        ),
        (
            {},
            {
                "project.godot": settings("top.tscn"),
                "main.tscn": scene(controller()),
                "top.tscn": scene(
                    node('name="Level" parent="." instance=<main.tscn>'),
                    sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"'),
                ),
            },
        ),
    ],
    ids=[
        *("a test scene", "a test scene beside a build that trains", "a script takes over"),
        *("another name", "the agent is removed", "a mode in a variable", "a Sync made in code"),
        *("Sync moves to an autoload", "Sync moves up"),
    ],
)
def test_a_godot_game_that_runs_what_it_ran_passes(change, before, after):
    assert change(godot_game, before, after).alarms == QUIET


@pytest.mark.parametrize(
    ("before", "after", "warning"),
    [
        ({}, {"play.tscn": level(mode=0, path="res://old.onnx")}, "model-missing"),
        ({}, {"test.tscn": level(path="res://old.onnx")}, "model-missing"),
        ({"test.tscn": level()}, {"test.tscn": level(eyes=4)}, "agent-changed"),
        ({"main.tscn": level(mode=1)}, {"main.tscn": level(mode=1, eyes=4)}, "agent-changed"),
    ],
)
def test_a_break_in_a_scene_that_the_game_does_not_run_only_warns(change, before, after, warning):
    gate = change(godot_game, before, after)
    assert (gate.status, gate.codes("error")) == (0, set())
    assert warning in gate.codes("warning")


def test_a_broken_scene_is_stopped_when_it_joins_the_build(change):
    door = node('name="Door" type="Node" parent="."', next="<two.tscn>")
    gate = change(godot_game, {"two.tscn": level(eyes=4)}, {"main.tscn": level(door)})
    assert gate.alarms == (1, {"observation-shape"}, set())


def test_a_preset_that_loses_its_filter_is_stopped(change):
    before, after = ({"export_presets.cfg": preset(include=item)} for item in ("*.onnx", ""))
    assert change(godot_game, before, after).alarms == (1, {"model-not-exported"}, set())


@pytest.mark.parametrize(
    ("others", "deleted", "status"),
    [
        ({}, "red", 1),
        ({"bots/blue.onnx": model(3, weight=2)}, "red", 1),
        ({"bots/old.onnx": model(9)}, "old", 0),
    ],
    ids=["the last", "one of two", "one that never fitted"],
)
def test_deleting_a_model_that_a_script_completes_is_stopped(change, others, deleted, status):
    brain = controller(onnx_model_path='"res://bots/"')
    before = {
        "main.tscn": scene(brain, sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"')),
        "team.gd": 'func join(bot, team):\n\tbot.onnx_model_path += team + ".onnx"\n',
        "bots/red.onnx": model(3),
        "onnx/a.onnx": model(7),
    }
    gate = change(godot_game, before | others, lambda: delete(f"repo/bots/{deleted}.onnx"))
    assert gate.alarms == ((1, {"model-missing"}, set()) if status else QUIET)


@pytest.mark.parametrize("scenes", [["Main.unity"], []])
@pytest.mark.parametrize(
    ("after", "cause"),
    [(NO_REQUESTER, "nothing asks"), (runner("m_BehaviorType: 1"), "Heuristic Only")],
    ids=["no requester", "heuristic"],
)
def test_a_unity_game_that_stops_running_its_model_is_stopped(change, scenes, after, cause):
    before = {"Other.cs": "class Other : MonoBehaviour { }"}
    gate = change(unity_game, before, {"Main.unity": after}, scenes=scenes)
    assert (gate.alarms, gate.changes) == (STOPPED, set())
    assert cause in gate.message("model-stopped")


def test_a_requester_that_is_removed_from_an_instance_is_missed_too(change):
    before = {"R.prefab": runner(), "Main.unity": instance(1000, "R.prefab")}
    after = instance(1000, "R.prefab", removed=("m_RemovedComponents", 104))
    assert change(unity_game, before, {"Main.unity": after}).alarms == STOPPED


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"Runner.cs": RUNNER.replace("{", "{ void Turn() { RequestDecision(); }", 1)}, QUIET),
        ({"Turns.cs": "class Turns { void Go(Runner it) { it.RequestDecision(); } }"}, QUIET),
        ({"Turns.cs": "class Turns { void Go(Runner it) { it?.RequestDecision(); } }"}, QUIET),
        ({"Turns.cs": "class Turns { void Go() { team.First().RequestDecision(); } }"}, QUIET),
        ({"Other.cs": "class Other : DecisionRequester { }"}, QUIET),
        ({"Turns.cs": "class Turns { Agent it; void Go() { it.RequestDecision(); } }"}, QUIET),
        (
            {"Setup.cs": "class Setup { void Go() { it.AddComponent<DecisionRequester>(); } }"},
            QUIET,
        ),
        (
            {"Runner.cs": RUNNER.replace("{", "{ /* RequestDecision(); */", 1)},
            STOPPED,
        ),
        ({"Chess.cs": "class Chess : Agent { void Turn() { RequestDecision(); } }"}, STOPPED),
        ({"Turns.cs": "class Turns { void Go(Chess it) { it.RequestDecision(); } }"}, STOPPED),
    ],
)
def test_a_script_can_take_the_requesters_place(change, scripts, expected):
    before = {"Other.cs": "class Other : MonoBehaviour { }", "Chess.cs": "class Chess : Agent { }"}
    assert change(unity_game, before, scripts | {"Main.unity": NO_REQUESTER}).alarms == expected


def test_a_requester_may_move_from_the_prefab_to_its_instance(change):
    before = {
        "R.prefab": runner(),
        "Main.unity": instance(1000, "R.prefab"),
        "Other.cs": "class O{}",
    }
    added = stripped(1, 1100, 1000, ROOT) + component(1101, 1100, REQUESTER)
    after = {"R.prefab": NO_REQUESTER, "Main.unity": before["Main.unity"] + added}
    assert change(unity_game, before, after).alarms == QUIET


def test_a_scene_that_leaves_the_build_with_the_last_model_is_stopped(change):
    gate = change(unity_game, {"Menu.unity": ""}, lambda: list_scenes("repo", "Menu.unity"))
    assert gate.alarms == STOPPED


def test_a_first_list_of_scenes_and_a_moved_scene_stop_nothing(change, repo, cli):
    gate = change(
        unity_game, {"Menu.unity": ""}, lambda: list_scenes("repo", "Menu.unity"), scenes=[]
    )
    assert gate.alarms == QUIET
    list_scenes("repo", "Main.unity")
    repo.commit()
    move(MAIN, "repo/Assets/Levels/One.unity")
    assert Gate(cli, "repo").alarms == QUIET


def test_a_scene_outside_the_build_may_stop_or_lose_its_model(change, cli):
    before = {"Gym.unity": runner(name="Gym", model="B.onnx"), "B.onnx": b""}
    gate = change(unity_game, before, lambda: delete("repo/Assets/B.onnx"))
    assert gate.alarms == (0, set(), {"model-missing"})
    edit("repo/Assets/Gym.unity", "m_BehaviorName", "m_BehaviorType: 1\n  m_BehaviorName")
    assert Gate(cli, "repo").status == 0


def test_an_unused_sample_with_a_missing_model_only_warns(change):
    sample = {"Samples/Spare.prefab": runner(name="Sample", model="Gone.onnx")}
    gate = change(unity_game, {}, sample, scenes=[])
    assert gate.alarms == (0, set(), {"model-missing"})


@pytest.mark.parametrize("count", [1, 3])
def test_a_model_that_is_unassigned_beside_an_agent_without_one_is_missed(change, count):
    def main(assigned):
        having = (instance(1000 + i, "R.prefab", (BEHAVIOR, "m_Model", "A.onnx")) for i in range(9))
        lacking = (instance(2000 + i, "R.prefab") for i in range(count + 1 - assigned))
        return "".join((*list(having)[:assigned], *lacking))

    prefab = runner().replace(f"guid: {guid('A.onnx')},", "")
    before = {"R.prefab": prefab, "Main.unity": main(count)}
    gate = change(unity_game, before, {"Main.unity": main(count - 1)})
    assert gate.alarms == (1, {"model-missing"}, set())
