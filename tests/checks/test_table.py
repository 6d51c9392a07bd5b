"""The table stays short, however many files have the same to say."""

from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import godot_project, unity_project, unity_scene, write
from tests.formats.support import save


def test_models_that_no_scene_names_take_a_line_for_all_that_fit_and_all_that_do_not(cli):
    godot_project(godot_model(), mode=1, reference="")
    for n in range(16):
        save(godot_model(outputs=5 + n), f"game/old{n:02}.onnx")
        save(godot_model(seed=n), f"game/new{n:02}.onnx")
    out = cli("check", "game").out
    assert out.count("16 models that no scene names do not fit") == out.count("warning ") == 1
    assert "model.onnx, new00.onnx, new01.onnx and 14 more" in out
    assert len(out.splitlines()) < 16
    assert "Failed" in cli("check", "game", "--strict", status=1).out
    assert len(cli("check", "game", "--format", "json").json) == 33


def test_each_binary_scene_is_named_once(cli):
    unity_project(ml_agents_model(continuous=2))
    unity_scene("game/Assets/A.unity")
    names = [write(f"game/Assets/B{n}.unity", "\0").name for n in range(5)]
    out = cli("check", "game", status=1).out
    assert [out.count(name) for name in names] == [1] * 5
    assert "unknown   5 files that cannot be read" in out
