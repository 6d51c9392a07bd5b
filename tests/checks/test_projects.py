import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from inference_events import InputError
from inference_events.checks.located import outcome_of
from inference_events.checks.paths import check
from inference_events.checks.results import Location
from inference_events.files.folders import walk
from inference_events.models.builder import load_model
from inference_events.projects import scan_project
from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import (
    Findings,
    godot_project,
    plain_model,
    unity_agent,
    unity_project,
    unity_scene,
    write,
)
from tests.formats.support import save

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


@pytest.fixture
def game():
    project = unity_project(ml_agents_model(continuous=2))
    unity_scene(project / "Assets/Good/Main.unity", count=3)
    unity_scene(project / "Assets/Good/Agent.prefab")
    unity_scene(project / "Assets/Wide/Wide.unity", size=9, behavior="Wide")
    return project


def verdicts(results):
    return [(result.behavior, result.verdict) for result in results]


def test_the_official_unity_examples_have_no_error(corpus):
    results = check(corpus / "unity-examples")
    assert not any(result.failures() for result in results)
    assert {code for r in results for code in Findings(r.findings).warnings} == {"model-missing"}
    assert {r.behavior for r in results if r.verdict == "fits"} == {
        *("3DBall", "Visual3DBall", "GridFoodCollector", "VisualFoodCollector", "GridWorld"),
        *("Hallway", "PushBlock", "Pyramids", "SoccerTwos", "Goalie", "Striker", "Walker"),
        *("SmallWallJump", "Worm", "Crawler", "DungeonEscape", "PushBlockCollab", "Sorter"),
        "3DBallHard",  # Its script is not in the corpus, but a demonstration is.
    }


def test_the_official_godot_examples_have_only_their_one_broken_path(corpus):
    (broken,) = (
        result for result in check(corpus / "godot-examples") if result.failures(strict=True)
    )
    assert "MultiLevelRobot" in broken.subject
    assert "res://" in Findings(broken.findings).message("model-missing")


def test_volleyball_fits(corpus):
    (result,) = check(corpus / "unity-volleyball")
    assert (result.behavior, result.verdict) == ("Volleyball", "fits")
    assert not result.failures(strict=True)


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        (b"ObservationSize: 11", b"ObservationSize: 12", "observation-shape", "12 values"),
        (b"BranchSizes: 03", b"BranchSizes: 04", "action-size", "[4, 3, 3, 2]"),
    ],
)
def test_a_changed_copy_of_volleyball_is_caught(corpus, old, new, code, words):
    shutil.copytree(corpus / "unity-volleyball", "copy", copy_function=shutil.copyfile)
    prefab = Path("copy/Assets/Prefabs/2PVolleyballArea.prefab")
    prefab.write_bytes(prefab.read_bytes().replace(old, new))
    (result,) = check("copy")
    assert (result.verdict, Findings(result.findings).errors) == ("mismatch", [code])
    assert words in Findings(result.findings).message(code)


def test_equal_agents_are_one_result_and_errors_come_first(game):
    wide, good = check(game)
    assert verdicts([wide, good]) == [("Wide", "mismatch"), ("Secret", "fits")]
    assert good.places == (
        Location(location=str(game / "Assets/Good/Main.unity"), agent_count=3),
        Location(location=str(game / "Assets/Good/Agent.prefab"), agent_count=1),
    )
    assert (good.subject, good.model) == (good.places[0].location, str(game / "Assets/Secret.onnx"))


@pytest.mark.parametrize(
    "part", ["Assets/Good", "Assets/Good/Main.unity", "Assets/Good/Agent.prefab"]
)
def test_a_part_of_a_project_is_checked_with_the_rest_as_context(game, part):
    write(game / "Assets/Wide/Pointer.unity", LFS_POINTER)
    assert verdicts(check(game / part)) == [("Secret", "fits")]


def test_equal_agents_stay_one_result_when_the_model_is_run(game):
    (result,) = check(game, behavior="Secret", run=True)
    assert (len(result.places), result.findings[-1].code) == (2, "run-time")


def test_the_assets_folder_stands_for_its_project(game):
    assert check(game / "Assets") == check(game)


def test_a_behavior_picks_its_agents_and_a_wrong_one_lists_the_others(game):
    assert verdicts(check(game, behavior="Secret")) == [("Secret", "fits")]
    with pytest.raises(InputError, match="Secret and Wide"):
        check(game, behavior="secret")


def test_a_runtime_of_the_other_engine_leaves_a_project_its_own():
    model = godot_model()
    model.ir_version = 10
    (result,) = check(godot_project(model), runtime="sentis-2.1.0")
    assert Findings(result.findings).errors == ["ir-version"]


def test_a_given_runtime_wins_over_the_projects(game):
    save(plain_model("Erf"), game / "Assets/Secret.onnx")
    (result,) = check(game / "Assets/Good/Main.unity", runtime="barracuda-2.0.0")
    assert "operator-unsupported" in Findings(result.findings).errors


def test_a_folder_gives_its_projects_and_loose_models_but_no_unused_checkpoints(game):
    save(godot_model(), "loose/Godot.ONNX")
    save(b"damaged", game / "results/old.onnx")
    save(b"damaged", game / "Assets/old.onnx")
    assert [Path(result.subject).name for result in check(".")] == [
        "Wide.unity",
        "Main.unity",
        "Godot.ONNX",
    ]


def test_a_project_without_agents_has_its_models_checked_alone():
    assert verdicts(check(unity_project(ml_agents_model(continuous=2)))) == [(None, "fits")]


def test_an_agent_is_checked_against_every_model_in_a_folder():
    save(ml_agents_model(continuous=2), "run/a.onnx")
    save(ml_agents_model(continuous=3), "run/b.onnx")
    results = check("run", agent=unity_agent(continuous=2))
    assert [(Path(r.subject).stem, r.verdict) for r in results] == [
        ("b", "mismatch"),
        ("a", "fits"),
    ]


@pytest.mark.parametrize(("is_inference_only", "verdict"), [(True, "mismatch"), (False, "unknown")])
def test_a_missing_model_fails_only_a_scene_that_cannot_run_without_it(is_inference_only, verdict):
    project = unity_project(None)
    unity_scene(project / "Assets/Main.unity", is_inference_only=is_inference_only)
    (result,) = check(project)
    assert (result.verdict, bool(result.failures())) == (verdict, is_inference_only)
    assert result.failures(strict=True)
    assert "Assets/Secret.onnx" in Findings(result.findings).message("model-missing")


@pytest.mark.parametrize(
    ("name", "code"), [("Secret.onnx", "model-unreadable"), ("Other.unity", "file-unreadable")]
)
def test_what_cannot_be_read_is_unknown_and_fails_with_its_cause(name, code):
    project = unity_project(ml_agents_model(continuous=2))
    unity_scene(project / "Assets/Main.unity")
    write(project / "Assets" / name, LFS_POINTER)
    result = check(project)[0]
    assert (result.verdict, bool(result.failures())) == ("unknown", True)
    assert "git lfs pull" in Findings(result.findings).message(code)


def test_a_fixed_batch_of_1_is_a_warning_once_several_agents_share_the_model():
    model = ml_agents_model(continuous=2)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    project = unity_project(model)
    unity_scene(project / "Assets/One.unity")
    unity_scene(project / "Assets/Many.unity", count=4)
    assert [Findings(r.findings).warnings for r in check(project)] == [["fixed-batch"], []]


def test_a_stale_model_in_a_training_scene_does_not_fail():
    (result,) = check(godot_project(godot_model(outputs=3), mode=1))
    assert (result.verdict, bool(result.failures())) == ("unknown", False)
    assert Findings(result.findings).warnings == ["action-size"]


def test_a_godot_projects_own_runtime_decides_the_limit():
    model = godot_model()
    model.ir_version = 10
    project = godot_project(model, pin="1.20.1")
    for path in (project, project / "project.godot", project / "main.tscn"):
        assert verdicts(check(path)) == [("shared_policy", "fits")]


@pytest.mark.parametrize(
    "model", [None, b"damaged", plain_model("If"), ml_agents_model(branches=[2])]
)
def test_no_finding_for_the_store_holds_a_name_or_a_path(model):
    project = unity_project(model)
    unity_scene(project / "Assets/Secret.unity", size=9)
    (located,) = scan_project(walk(project).projects[0]).located_agents
    loaded = load_model(located.model_path) if model not in (None, b"damaged") else None
    found = Findings(outcome_of(located, loaded, None, run=False).findings)
    assert found
    assert not any("Secret" in item.model_dump_json() for item in found)


@pytest.mark.parametrize(
    ("path", "words"),
    [("absent", "cannot be read"), ("empty", "no model and no project"), ("a.prefab", "--agent")],
)
def test_a_path_with_nothing_to_check_is_refused(path, words):
    Path("empty").mkdir()
    unity_scene("a.prefab")
    with pytest.raises(InputError, match=words):
        check(path)


def test_importing_the_checks_loads_nothing_heavy():
    code = "import sys, inference_events.checks.paths; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"onnx", "numpy", "onnxruntime", "sqlalchemy", "rich", "typer"} & set(modules)
