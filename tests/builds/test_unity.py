"""Which scenes and prefabs of a Unity game count, and which devices its platforms lack."""

from pathlib import Path

import pytest

from tests.builds.support import alarms, findings, list_scenes, runner, unity_game
from tests.projects.unity_project import (
    BEHAVIOR,
    HEADER,
    component,
    game_object,
    guid,
    instance,
    reference,
)

ERROR, WARNING = ({"observation-shape"}, set()), (set(), {"observation-shape"})
WIDE = runner(name="Wide").replace("VectorObservationSize: 8", "VectorObservationSize: 9")
SIZE = "m_BrainParameters.VectorObservationSize"


def spawner(prefab):
    return game_object(500) + component(502, 500, guid("Spawner.cs"), f"what: {reference(prefab)}")


@pytest.mark.parametrize(
    ("scenes", "expected"),
    [
        (["Main.unity"], WARNING),
        (["Main.unity", "-Gym.unity"], WARNING),
        (["Main.unity", "Gym.unity"], ERROR),
        ([], ERROR),
        (["Menu.unity"], ERROR),
        (["Gone.unity"], ERROR),
    ],
)
def test_a_scene_counts_if_it_is_built_or_no_built_scene_runs_a_model(scenes, expected):
    assert alarms(unity_game({"Gym.unity": WIDE, "Menu.unity": ""}, scenes)) == expected


def test_a_listed_scene_is_found_by_its_guid_after_a_move():
    game = unity_game({"Gym.unity": WIDE}, ["Main.unity", "Gym.unity"])
    for suffix in ("", ".meta"):
        Path(f"Game/Assets/Gym.unity{suffix}").rename(f"Game/Assets/Arena.unity{suffix}")
    assert alarms(game) == ERROR


@pytest.mark.parametrize("scenes", [["Main.unity"], []])
@pytest.mark.parametrize(
    ("assets", "expected"),
    [
        ({}, WARNING),
        ({"Main.unity": runner() + instance(1000, "W.prefab")}, ERROR),
        ({"Main.unity": runner() + spawner("W.prefab")}, ERROR),
        ({"Main.unity": runner() + spawner("S.prefab"), "S.prefab": spawner("W.prefab")}, ERROR),
        ({"S.prefab": spawner("W.prefab")}, WARNING),
        ({"Resources/S.prefab": spawner("W.prefab")}, ERROR),
        ({"Intro.playable": f"prefab: {reference('W.prefab')}"}, ERROR),
        ({"Enemies.asset": f"boss: {reference('W.prefab')}"}, ERROR),
        ({"Main.unity": runner() + instance(1000, "W.prefab", (BEHAVIOR, SIZE, 8))}, WARNING),
    ],
    ids=[
        *("unused", "placed", "spawned", "spawned by a spawned one", "spawned by an unused one"),
        *("under Resources", "on a timeline", "held by an asset", "corrected where it is placed"),
    ],
)
def test_a_prefab_counts_if_the_game_can_make_it_as_it_is(assets, scenes, expected):
    game = unity_game({"W.prefab": WIDE, "Spawner.cs": "class Spawner { }"} | assets, scenes)
    assert alarms(game) == expected


@pytest.mark.parametrize(
    "assets",
    [
        {"G.asset": f"  m_SerializeEntries:\n  - m_GUID: {guid('L/Gym.unity')}\n    m_Address: x"},
        {"G.asset": f"  m_SerializeEntries:\n  - m_GUID: {'0' * 32}\n    m_Address: Assets/L\n"},
        {"P.asset": "  m_Scenes:\n  - m_enabled: 1\n    m_path: Assets/L/Gym.unity\n"},
        {"Editor/CI.cs": 'BuildPipeline.BuildPlayer(new[] {"Assets/L/Gym.unity"});'},
        {"Main.unity": runner() + spawner("L/Gym.unity"), "Spawner.cs": "class Spawner { }"},
    ],
    ids=["an Addressable", "its folder", "a build profile", "a build script", "a subscene"],
)
def test_other_ways_into_a_build_count(assets):
    assert alarms(unity_game({"L/Gym.unity": WIDE} | assets)) == ERROR


def test_a_folder_in_an_asset_bundle_counts():
    game = unity_game({"L/Gym.unity": WIDE})
    Path("Game/Assets/L.meta").write_text("  assetBundleName: \n  assetBundleVariant: \n", "utf-8")
    assert alarms(game) == WARNING
    Path("Game/Assets/L.meta").write_text("  assetBundleName: levels\n", "utf-8")
    assert alarms(game) == ERROR


def test_a_folder_of_packages_is_read_only_if_it_is_a_package():
    game = unity_game({"../Packages/Copy/Gym.unity": WIDE}, scenes=[])
    assert alarms(game) == (set(), set())
    (game / "Packages/Copy/package.json").write_text("{}", "utf-8")
    assert alarms(game) == ERROR


def test_a_missing_model_outside_the_build_is_a_warning_that_says_why():
    game = unity_game({"Gym.unity": runner("m_BehaviorType: 2", model="Gone.onnx")})
    assert alarms(game) == (set(), {"model-missing"})
    assert "No build loads this file." in findings(game).message("model-missing")


def test_ingest_notices_a_change_of_the_build_settings_alone(cli, sql):
    game = unity_game({"Gym.unity": WIDE})
    query = "select severity from findings where code = 'observation-shape'"
    cli("ingest", game, status=None)
    assert sql(query) == [("warning",)]
    list_scenes(game, "Main.unity", "Gym.unity")
    cli("ingest", game, status=None)
    assert sql(query) == [("error",)]


@pytest.mark.parametrize(
    ("version", "device", "apis", "automatic", "ids", "severity"),
    [
        ("2.0.1", 1, "0b000000", 0, "Android: a.b", "error"),
        ("2.0.1", 1, "0b00000015000000", 0, "Android: a.b", "error"),
        ("2.0.1", 1, "0b000000", 0, "Standalone: a.b", "warning"),
        ("3.0.0", 1, "0b000000", 0, "Android: a.b", "warning"),
        ("2.0.1", 1, "150000000b000000", 0, "Android: a.b", None),
        ("2.0.1", 1, "0b000000", 1, "Android: a.b", None),
        ("2.0.1", 2, "0b000000", 0, "Android: a.b", None),
        ("3.0.0", 3, "0b000000", 0, "Android: a.b", None),
    ],
)
def test_gpu_inference_needs_more_than_opengl_es(version, device, apis, automatic, ids, severity):
    game = unity_game({"Main.unity": runner(f"m_InferenceDevice: {device}")})
    manifest = game / "Packages/manifest.json"
    manifest.write_text(manifest.read_text("utf-8").replace("3.0.0", version), "utf-8")
    (game / "ProjectSettings/ProjectSettings.asset").write_text(
        f"{HEADER}PlayerSettings:\n  applicationIdentifier:\n    {ids}\n"
        "  m_BuildTargetGraphicsAPIs:\n  - m_BuildTarget: AndroidPlayer\n"
        f"    m_APIs: {apis}\n    m_Automatic: {automatic}\n",
        "utf-8",
        newline="\r\n",
    )
    found = [(i.severity, i.line) for i in findings(game) if i.code == "device-unsupported"]
    assert found == ([(severity, 7)] if severity else [])
