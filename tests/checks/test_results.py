"""What `check` says it compared, where its findings point, and what it leaves unsaid."""

import shutil
from pathlib import Path

import pytest

from inference_events import check
from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import Findings, write
from tests.conftest import SAMPLES
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.projects.test_demo import demo
from tests.projects.test_unity_scripts import nose

ALL = ("observations", "actions", "runtime")
POINTER = b"version https://git-lfs.github.com/spec/v1\n"
INFERRING = godot.sync(control_mode=2, onnx_model_path='"onnx/a.onnx"')


def unity_game(assets, sensors=((8,),), **keywords):
    model = ml_agents_model(observations=sensors, branches=(3, 2)).SerializeToString()
    return unity.write({"A.onnx": model, "B.onnx": model} | assets, **keywords)


def godot_game(obs, *nodes, files=None):
    brain = f"extends AIController3D\nfunc get_obs():\n\treturn {obs}\nfunc get_action_space():\n"
    brain += '\treturn {"move": {"size": 2, "action_type": "continuous"}}\n'
    own = {"brain.gd": brain, "onnx/a.onnx": godot_model().SerializeToString(), "onnx/b.onnx": None}
    main = godot.scene(*(nodes or (INFERRING, godot.controller())))
    return godot.write(own | {"main.tscn": main} | (files or {}))


def only(path, code=None):
    (result,) = check(path)
    found = [item for item in Findings(result.findings) if item.code == code]
    return (result, *found) if code else result


def test_a_godot_agent_is_compared_with_its_model_and_a_mismatch_points_at_get_obs():
    assert (only(godot_game(f'{{"obs": {[0] * 8}}}')).compared) == ALL
    result, finding = only(godot_game(f'{{"obs": {[0] * 9}, "log": [0]}}'), "observation-shape")
    assert (result.verdict, Path(finding.file).name, finding.line) == ("mismatch", "brain.gd", 2)
    assert finding.message == f"{finding.problem}. {finding.advice}"


def test_doubt_names_its_line_is_no_error_and_fails_only_a_complete_check(cli):
    game = godot_game('{"obs": radar.read()}')
    result, finding = only(game, "observation-unknown")
    assert (result.verdict, result.compared, finding.line) == ("unknown", ALL[1:], 3)
    assert "brain.gd:3" in cli("check", game).out
    outcome = cli("check", game, "--complete", status=1)
    assert "observations not compared" in outcome.err
    assert outcome.out.splitlines()[-1].startswith("Failed")


def test_a_key_that_the_model_does_not_read_is_an_error_whatever_its_length():
    assert only(godot_game('{"eyes": values}'), "observation-key")[1].severity == "error"


def test_sync_needs_its_own_model_even_if_each_controller_has_one():
    nodes = godot.sync(control_mode=2), godot.controller(onnx_model_path='"onnx/a.onnx"')
    lacking, own = check(godot_game(f'{{"obs": {[0] * 8}}}', *nodes))
    assert (Findings(lacking.findings).errors, own.verdict) == (["model-missing"], "fits")


@pytest.mark.parametrize(("length", "verdict"), [(8, "fits"), (9, "unknown")])
def test_a_model_that_no_scene_names_is_compared_but_never_fails(length, verdict):
    result = only(godot_game(f'{{"obs": {[0] * length}}}', godot.sync(), godot.controller()))
    assert (result.verdict, result.compared, result.failures()) == (verdict, ALL, [])


def test_a_plugin_that_was_edited_to_read_another_output_gives_no_error():
    model = godot_model()
    model.graph.output[0].name = "action"
    plugin = 'class ONNXInference { void Run() { Use("state_ins", "action", "state_outs"); } }'
    files = {"addons/godot_rl_agents/onnx/csharp/ONNXInference.cs": plugin}
    game = godot_game(
        f'{{"obs": {[0] * 8}}}', files=files | {"onnx/a.onnx": model.SerializeToString()}
    )
    assert (only(game).verdict, only(game).compared) == ("unknown", ("observations", "runtime"))


def test_no_output_for_people_says_fits_unless_both_sides_were_compared(cli):
    model = SAMPLES / "Hybrid.onnx"
    assert cli("check", model).out.startswith("no error ")
    assert cli("check", model, "--agent", SAMPLES / "Hybrid.yaml", "--complete").out[:5] == "fits "
    cli("check", model, "--agent", write("a.yaml", "behavior: A"), "--complete", status=1)


def test_a_complete_check_does_not_pass_when_nothing_was_compared(cli):
    game = unity_game({"S.unity": unity.agent("m_Model: {fileID: 0}")})
    assert "Nothing to check" in cli("check", game, "--strict").out
    cli("check", game, "--complete", status=1)


def test_a_finding_points_at_the_prefab_that_its_instances_share_it_with():
    assets = {"P.prefab": unity.agent(), "S.unity": unity.instance(5, "P.prefab")}
    _, finding = only(unity_game(assets, [(9,)]), "observation-shape")
    lines = Path(finding.file).read_text("utf-8").splitlines()
    assert (Path(finding.file).name, lines[finding.line - 1]) == ("P.prefab", "--- !u!114 &102")


def test_a_fingerprint_survives_a_move_and_unrelated_edits_but_tells_faults_apart():
    def fingerprints(root, *scenes, size=9):
        assets = {f"{n}.unity": text for n, text in enumerate(scenes)}
        results = check(unity_game(assets, [(size,)], root=Path(root)))
        return [finding.fingerprint for result in results for finding in result.failures()]

    (first,) = fingerprints("a", unity.agent())
    assert fingerprints("b/c", unity.game_object(7) + unity.agent(), unity.agent()) == [first]
    others = fingerprints("d", unity.agent(name="Other"), unity.agent(model="B.onnx"))
    assert len({first, *others, *fingerprints("e", unity.agent(), size=10)}) == 4


def test_a_base_prefab_may_lack_the_model_that_each_instance_sets():
    scene = unity.instance(5, "P.prefab", (unity.BEHAVIOR, "m_Model", "B.onnx"))
    result = only(unity_game({"P.prefab": unity.agent(model="Gone.onnx"), "S.unity": scene}))
    assert (result.verdict, result.findings) == ("fits", ())


def test_a_base_prefab_that_a_script_spawns_needs_its_own_model():
    scene = unity.instance(5, "P.prefab", (unity.BEHAVIOR, "m_Model", "B.onnx"))
    held = f"prefab: {{fileID: 1100820983183543527, guid: {unity.guid('P.prefab')}, type: 3}}"
    scene += unity.game_object(7) + unity.component(9, 7, unity.guid("Spawner.cs"), held)
    results = check(unity_game({"P.prefab": unity.agent(model="Gone.onnx"), "S.unity": scene}))
    assert [Findings(result.findings).warnings for result in results] == [["model-missing"], []]


def test_two_behavior_parameters_on_one_object_are_ambiguous():
    second = unity.agent(name="Other").replace(unity.game_object(unity.ROOT), "")
    results = check(unity_game({"P.prefab": unity.agent() + second.replace("&102", "&103")}))
    assert [(r.verdict, Findings(r.findings).warnings) for r in results] == [
        ("unknown", ["agent-ambiguous"])
    ] * 2


def test_a_script_that_resizes_the_agent_turns_a_mismatch_into_a_doubt():
    source = "class Nose : Agent {\nvoid Awake() { p.BrainParameters.VectorObservationSize = 9; } }"
    prefab = unity.agent() + unity.component(1, unity.ROOT, unity.guid("Nose.cs"))
    result, doubt = only(
        unity_game({"P.prefab": prefab, "Nose.cs": source}, [(9,)]), "observation-unknown"
    )
    assert (result.failures(), result.compared, doubt.line) == ([], ALL[1:], 2)


def test_a_sensor_whose_name_is_not_known_may_feed_any_input():
    source = nose().replace("return nameof(Smell)", "return name")
    prefab = unity.agent() + unity.component(1, unity.ROOT, unity.guid("Nose.cs"))
    assets = {"P.prefab": prefab, "Nose.cs": source}
    assert only(unity_game(assets, [(8,), (2,)])).verdict == "fits"
    assert only(unity_game(assets, [(8,), (3,)])).verdict == "mismatch"


@pytest.mark.parametrize(("recorded", "verdict"), [((20,), "fits"), ((21,), "unknown")])
def test_a_demo_of_the_behavior_settles_what_is_left_but_gives_no_error(recorded, verdict):
    prefab = unity.agent("m_BrainParameters:", "  VectorObservationSize: 0", name="Seeker")
    prefab = prefab.replace(
        "Size: 0\n", "Size: 0\n    m_ActionSpec: {BranchSizes: 0300000002000000}\n"
    )
    prefab += unity.component(1, unity.ROOT, unity.guid("Nose.cs"))
    assets = {"P.prefab": prefab, "Nose.cs": "class Nose : SensorComponent {}"}
    result = only(unity_game(assets | {"R.demo": demo(shape=recorded)}, [(20,)]))
    assert (result.verdict, result.is_complete) == (verdict, verdict == "fits")


def test_a_project_with_its_own_early_sdk_gets_no_rule_of_a_later_version():
    old = ml_agents_model(continuous=2, memory=8)
    version = next(item for item in old.graph.initializer if item.name.startswith("version_number"))
    version.raw_data = b"\0\0\0\x40"  # 2.0
    assets = {
        f"{name}.cs": f"namespace MLAgents {{ class {name} {{}} }}" for name in ("Academy", "Agent")
    }
    game = unity.write(
        assets | dict.fromkeys(("A.onnx", "B.onnx"), old.SerializeToString()), {"manifest.json": {}}
    )
    assert "api-version" in [item.code for item in check(game / "Assets/A.onnx")[0].findings]
    assert "api-version" not in [item.code for result in check(game) for item in result.findings]


def test_a_repository_of_the_inside_of_assets_is_a_project():
    shutil.copytree(unity_game({"Scenes/S.unity": unity.agent()}, [(9,)]) / "Assets", "repository")
    write("repository/Scenes.meta", "")
    for path in ("repository", "repository/Scenes", "repository/Scenes/S.unity"):
        assert only(path).verdict == "mismatch"
    assert [result.verdict for result in check(".")] == ["mismatch"] * 2


def test_each_sentis_file_is_named_as_a_format_that_is_not_read(cli):
    for name in "ab":
        write(f"models/{name}.sentis", "binary")
    assert [Path(result.model).name for result in check("models")] == ["a.sentis", "b.sentis"]
    assert cli("check", "models", status=1).out.count("serialized Sentis model") == 1


def test_many_lfs_pointers_are_one_finding():
    game = unity_game(
        {f"{n}.prefab": POINTER for n in range(17)} | {"A.onnx": POINTER, "S.unity": unity.agent()}
    )
    result, finding = only(game, "file-unreadable")
    assert (len(result.places), result.failures()) == (18, [finding])
    assert finding.message.startswith("18 files are Git LFS pointers")
