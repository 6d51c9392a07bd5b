"""Changes to the corpus: each names the folder to check, and makes its edit."""

import re
import shutil
from pathlib import Path

import onnx

from tests.gate.support import delete, edit, move, retrain, with_crlf

U = "unity-examples/Assets/ML-Agents/Examples"
G = "godot-examples"
PUSH_BLOCK = f"{U}/PushBlock/Prefabs/PushBlockArea.prefab"
BALL = f"{U}/3DBall/Prefabs/3DBall.prefab"
BALL_MODEL = f"{U}/3DBall/TFModels/3DBall.onnx"
STRIKER_MODEL = f"{U}/Soccer/TFModels/Striker.onnx"
BIG_WALL_MODEL = f"{U}/WallJump/TFModels/BigWallJump.onnx"
CAR = f"{G}/3DCarParking/scenes/car/Car.tscn"
CAR_MODEL = f"{G}/3DCarParking/onnx/model.onnx"
CAR_SCENE = f"{G}/3DCarParking/scenes/TestingScene.tscn"
GOAL_AREA = f"{G}/DefendTheGoal/scenes/playing_area/playing_area.tscn"
GOAL_ROBOT = f"{G}/DefendTheGoal/scenes/robot/robot.tscn"


def both(*steps):
    return lambda: [step() for step in steps]


def editing(path, old, new, count=1):
    return lambda: edit(path, old, new, count)


def overwriting(target, source):
    return lambda: shutil.copyfile(source, target)


# The last item is a code that must be among the errors, or None for a file that cannot be read.
BREAKING = {
    "a ray more": (
        U,
        editing(PUSH_BLOCK, "RaysPerDirection: 3", "RaysPerDirection: 4"),
        "agent-changed",
    ),
    "a tag more": (
        U,
        editing(PUSH_BLOCK, "  - wall\n", "  - wall\n  - enemy\n"),
        "observation-shape",
    ),
    "two tags swapped": (
        U,
        editing(PUSH_BLOCK, "- block\n  - goal", "- goal\n  - block"),
        "agent-changed",
    ),
    "rays from left to right": (
        U,
        editing(PUSH_BLOCK, "AlternatingRayOrder: 1", "AlternatingRayOrder: 0"),
        "agent-changed",
    ),
    "equal sensors in another order": (
        U,
        editing(PUSH_BLOCK, "Name: OffsetRay", "Name: UpperRay"),
        "agent-changed",
    ),
    "stacks in place of values": (
        U,
        both(
            editing(BALL, "ObservationSize: 8", "ObservationSize: 4"),
            editing(BALL, "VectorObservations: 1", "VectorObservations: 2"),
        ),
        "agent-changed",
    ),
    "an action more": (
        U,
        editing(BALL, "NumContinuousActions: 2", "NumContinuousActions: 3"),
        "action-size",
    ),
    "branches in another order": (
        U,
        editing(
            f"{U}/WallJump/Prefabs/WallJumpArea.prefab",
            "BranchSizes: 03000000030000000300000002000000",
            "BranchSizes: 02000000030000000300000003000000",
        ),
        "agent-changed",
    ),
    "a body sensor's settings traded": (
        U,
        both(
            editing(
                f"{U}/Crawler/Prefabs/Crawler.prefab",
                "ModelSpaceTranslations: 1",
                "ModelSpaceTranslations: 0",
            ),
            editing(
                f"{U}/Crawler/Prefabs/Crawler.prefab",
                "LocalSpaceTranslations: 0",
                "LocalSpaceTranslations: 1",
            ),
        ),
        "agent-changed",
    ),
    "a board of unknown size grows": (
        U,
        editing(f"{U}/Match3/Prefabs/Match3VectorObs.prefab", "MaxRows: 9", "MaxRows: 10"),
        "agent-changed",
    ),
    "a model of 16 agents deleted": (U, lambda: delete(STRIKER_MODEL), "model-missing"),
    "a model deleted but for its meta file": (
        U,
        lambda: Path(STRIKER_MODEL).unlink(),
        "model-missing",
    ),
    "a model moved without its meta file": (
        U,
        lambda: shutil.move(BALL_MODEL, f"{U}/3DBall/Ball.onnx"),
        "model-missing",
    ),
    "a model given a new GUID": (
        U,
        editing(f"{BALL_MODEL}.meta", "guid: ....", "guid: 0000"),
        "model-missing",
    ),
    "a model unassigned": (
        U,
        editing(BALL, r"m_Model: \{[^}]*\}", "m_Model: {fileID: 0}"),
        "model-missing",
    ),
    "a script's model deleted": (U, lambda: delete(BIG_WALL_MODEL), "model-missing"),
    "a script's model overwritten": (
        U,
        overwriting(BIG_WALL_MODEL, BALL_MODEL),
        "observation-shape",
    ),
    "a script's model overwritten with Godot's": (
        U,
        overwriting(BIG_WALL_MODEL, CAR_MODEL),
        "tensor-missing",
    ),
    "another agent's model": (
        U,
        overwriting(STRIKER_MODEL, f"{U}/Soccer/TFModels/Goalie.onnx"),
        "observation-shape",
    ),
    "a prefab deleted that a scene places": (U, lambda: delete(BALL), "agent-missing"),
    "a model cut short": (
        U,
        lambda: Path(BALL_MODEL).write_bytes(Path(BALL_MODEL).read_bytes()[:999]),
        None,
    ),
    "a merge conflict": (
        U,
        editing(BALL, "\n  m_BehaviorName", "\n<<<<<<< ours\n  m_BehaviorName"),
        None,
    ),
    "Godot: a ray more": (
        G,
        editing(CAR, "n_rays_width = 17", "n_rays_width = 18"),
        "agent-changed",
    ),
    "Godot: rays turned upright": (
        G,
        editing(CAR, "width = 17.0\nn_rays_height = 1.0", "width = 1.0\nn_rays_height = 17.0"),
        "agent-changed",
    ),
    "Godot: rays back to their default": (
        G,
        editing(CAR, "n_rays_width = 17.0\n", ""),
        "agent-changed",
    ),
    "Godot: a ray's class added": (
        G,
        editing(CAR, "n_rays_height = 1.0", r"\g<0>\nclass_sensor = true"),
        "agent-changed",
    ),
    "Godot: rays of a spawned agent": (
        G,
        editing(f"{G}/RobotFPS/scenes/robot/robot.tscn", "n_rays_width = 17", "n_rays_width = 9"),
        "agent-changed",
    ),
    "Godot: rays of a subclass": (
        G,
        editing(
            f"{G}/HovercraftRacing/scenes/car/car.tscn", "n_rays_width = 17", "n_rays_width = 9"
        ),
        "agent-changed",
    ),
    "Godot: rays where only training names the model": (
        G,
        editing(
            f"{G}/ScoreTheGoal/scenes/robot/robot.tscn", "n_rays_width = 4", "n_rays_width = 8"
        ),
        "agent-changed",
    ),
    "Godot: observed objects swapped": (
        G,
        editing(
            GOAL_AREA,
            r'\[(NodePath\("[^"]*"\)), (NodePath\("../../../Turret/Ball"\))\]',
            r"[\2, \1]",
        ),
        "agent-changed",
    ),
    "Godot: a sensor removed": (
        G,
        editing(CAR, r'(?s)\[node name="RayCastSensor3D".*?\n\n', ""),
        "agent-changed",
    ),
    "Godot: a model deleted": (G, lambda: delete(CAR_MODEL), "model-missing"),
    "Godot: a model moved alone": (
        G,
        lambda: move(CAR_MODEL, f"{G}/3DCarParking/model.onnx"),
        "model-missing",
    ),
    "Godot: another game's model": (
        G,
        overwriting(CAR_MODEL, f"{G}/FlyBy/FlyBy.onnx"),
        "model-changed",
    ),
    "Godot: one agent's model for the other": (
        G,
        editing(
            f"{G}/MultiAgentSimple/scenes/game_scene/game_scene_onnx_inference.tscn",
            "player_onnx",
            "platform_onnx",
        ),
        "model-changed",
    ),
}


def resave_unity(path):
    """Unity may write a file's documents in any order."""
    head, *documents = re.split(rb"(?m)^(?=--- !u!)", Path(path).read_bytes())
    Path(path).write_bytes(head + b"".join(reversed(documents)))


def resave_godot(path):
    """With other ids for its resources, and whole numbers as Godot 3 wrote them."""
    edit(path, r'(id=|ExtResource\()"(\w+)"', r'\1"\2_new"', 0)
    edit(path, r"(n_rays_\w+ = \d+)\.0", r"\1", 0)


def stamp(path):
    model = onnx.load(path)
    model.producer_version, model.doc_string = "9.9", "exported again"
    onnx.save(model, path)


def copy_asset(source, target):
    shutil.copyfile(source, target)
    Path(f"{target}.meta").write_text(f"fileFormatVersion: 2\nguid: {'7' * 32}\n")


# No scene of these games runs the model.
IN_TRAINING = {
    "Godot: rays where no scene names the model": (
        G,
        editing(f"{G}/JumperHard/Player.tscn", "n_rays_width = 12", "n_rays_width = 8"),
        "agent-changed",
    ),
    "Godot: 2D rays": (
        G,
        editing(
            f"{G}/BallChase/BallChase.tscn", "collide_with_areas = true", r"n_rays = 24\n\g<0>"
        ),
        "agent-changed",
    ),
    "Godot: a grid's layer more": (
        G,
        editing(f"{G}/Ships/player.tscn", "detection_mask = 28", "detection_mask = 30"),
        "agent-changed",
    ),
}

HARMLESS = {
    "nothing": (".", lambda: None),
    "a readme": (".", lambda: Path("README.md").write_text("Games")),
    "a moved prefab": (U, lambda: move(BALL, f"{U}/Shared/Ball.prefab")),
    "a renamed scene": (
        U,
        lambda: move(f"{U}/Soccer/Scenes/SoccerTwos.unity", f"{U}/Soccer/Scenes/Two.unity"),
    ),
    "a moved scene with old warnings": (
        U,
        lambda: move(f"{U}/Match3/Scenes/Match3.unity", f"{U}/M.unity"),
    ),
    "a renamed model": (U, lambda: move(STRIKER_MODEL, f"{U}/Soccer/Forward.onnx")),
    "a renamed model of a script": (U, lambda: move(BIG_WALL_MODEL, f"{U}/WallJump/High.onnx")),
    "every example moved": ("unity-examples", lambda: move(U, "unity-examples/Assets/Games")),
    "a moved Unity project": ("client", lambda: move("unity-examples", "client")),
    "a retrained model": (U, lambda: retrain(STRIKER_MODEL)),
    "a retrained model of a script": (U, lambda: retrain(BIG_WALL_MODEL)),
    "tags swapped and the model retrained": (
        U,
        both(
            BREAKING["two tags swapped"][1],
            lambda: retrain(f"{U}/PushBlock/TFModels/PushBlock.onnx"),
        ),
    ),
    "a model exported again": (U, lambda: stamp(BALL_MODEL)),
    "a re-saved prefab": (U, lambda: resave_unity(PUSH_BLOCK)),
    "a re-saved scene": (U, lambda: resave_unity(f"{U}/Soccer/Scenes/StrikersVsGoalie.unity")),
    "a setting that a newer release saves": (
        U,
        editing(
            f"{U}/Hallway/Prefabs/HallwayArea.prefab",
            r"  m_ObservationStacks: 3\n",
            r"\g<0>  m_AlternatingRayOrder: 1\n",
        ),
    ),
    "CRLF in Unity": (U, lambda: with_crlf(U, ".prefab", ".unity", ".meta")),
    "a renamed behavior": (U, editing(BALL, "BehaviorName: 3DBall", "BehaviorName: Balance")),
    "a renamed sensor that keeps its place": (
        U,
        editing(PUSH_BLOCK, "Name: OffsetRay", "Name: HighRay"),
    ),
    "another device": (U, editing(BALL, r"InferenceDevice: \d", "InferenceDevice: 1")),
    "a moved object": (U, editing(BALL, r"m_LocalPosition: \{x: 0", "m_LocalPosition: {x: 5", 0)),
    "a copied scene": (U, lambda: copy_asset(f"{U}/Match3/Scenes/Match3.unity", f"{U}/Copy.unity")),
    "a scene deleted": (U, lambda: delete(f"{U}/3DBall/Scenes/3DBall.unity")),
    "an example deleted": ("unity-examples", lambda: shutil.rmtree(f"{U}/Pyramids")),
    "an unused checkpoint deleted": (U, lambda: delete(f"{U}/GridFoodCollector.onnx")),
    "a checkpoint added": (U, lambda: copy_asset(STRIKER_MODEL, f"{U}/3DBall/TFModels/Old.onnx")),
    "Godot: a retrained model": (G, lambda: retrain(CAR_MODEL)),
    "Godot: longer rays and the model retrained": (
        G,
        both(
            editing(CAR, "cone_width = 360.0", r"ray_length = 30.0\n\g<0>"),
            lambda: retrain(CAR_MODEL),
        ),
    ),
    "Godot: a model moved with its path": (
        G,
        both(
            BREAKING["Godot: a model moved alone"][1],
            editing(CAR_SCENE, "onnx/model.onnx", "res://model.onnx"),
        ),
    ),
    "Godot: a scene that its uid finds": (G, lambda: move(CAR, f"{G}/3DCarParking/car.tscn")),
    "Godot: a renamed scene with an old error": (
        G,
        lambda: move(
            f"{G}/MultiLevelRobot/testing_scene/testing_scene.tscn",
            f"{G}/MultiLevelRobot/play.tscn",
        ),
    ),
    "Godot: a moved project with an old error": (
        ".",
        lambda: move(f"{G}/MultiLevelRobot", "robot"),
    ),
    "Godot: an old error mended": (
        G,
        editing(
            f"{G}/MultiLevelRobot/testing_scene/testing_scene.tscn",
            '"C:.*',
            '"res://onnx/robot.onnx"',
        ),
    ),
    "Godot: a re-saved scene": (G, lambda: resave_godot(CAR)),
    "Godot: CRLF": (G, lambda: with_crlf(G, ".tscn", ".godot")),
    "Godot: a renamed sensor": (G, editing(CAR, "RayCastSensor3D", "Eyes", 0)),
    "Godot: a light added": (
        G,
        editing(CAR, r"\Z", '\n[node name="Lamp" type="OmniLight3D" parent="."]\n'),
    ),
    "Godot: a longer episode": (G, editing(GOAL_ROBOT, "reset_after = 90", "reset_after = 900")),
    "Godot: debug lines": (G, editing(GOAL_ROBOT, "debug_lines = false\n", "")),
    "Godot: a game deleted": (G, lambda: shutil.rmtree(f"{G}/FlyBy")),
}
