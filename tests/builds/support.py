"""A small game for each engine, whose main scene runs a model."""

from pathlib import Path

from inference_events import check
from sample_models.generate import ml_agents_model
from tests.checks.support import Findings
from tests.gate.test_godot import model as godot_model
from tests.projects import godot_project, unity_project
from tests.projects.godot_project import controller, scene, sync
from tests.projects.unity_project import HEADER, ROOT, agent, component, guid

REQUESTER = "3a5c9d521e5ef4759a8246a07d52221e"
RUNNER = """public class Runner : Agent {
    public override void CollectObservations(VectorSensor sensor) { Senses.Fill(sensor); }
}
"""
BRAIN = """extends AIController3D
@export var eyes := 3

func get_obs():
\tvar obs = []
\tobs.resize(eyes)
\tobs.fill(0.0)
\treturn {"obs": obs}

func get_action_space():
\treturn {"move": {"size": 2, "action_type": "continuous"}}
"""


def settings(main="main.tscn", more=""):
    return f'config_version=5\n[application]\nrun/main_scene="res://{main}"\n{more}'


def level(*more, eyes=3, mode=2, path="res://onnx/a.onnx"):
    running = sync(control_mode=mode, onnx_model_path=f'"{path}"')
    return scene(controller(eyes=eyes), running, *more)


def preset(name="Windows", include="", exclude="", mode="all_resources", more="", index=0):
    return (
        f'[preset.{index}]\n\nname="{name}"\nplatform="Linux"\nexport_filter="{mode}"\n'
        f'include_filter="{include}"\nexclude_filter="{exclude}"\n{more}\n'
        f"[preset.{index}.options]\n\n"
    )


def godot_game(files=(), root="Game"):
    usual = {"project.godot": settings(), "brain.gd": BRAIN, "main.tscn": level()}
    usual |= {"onnx/a.onnx": godot_model(3), "onnx/b.onnx": None}
    return godot_project.write(usual | dict(files), Path(root))


def runner(*lines, **names):
    script = component(103, ROOT, guid("Runner.cs"))
    return agent(*lines, **names) + script + component(104, ROOT, REQUESTER)


def unity_game(assets=(), scenes=("Main.unity",), root="Game"):
    usual = {"Main.unity": runner(), "Runner.cs": RUNNER}
    usual["A.onnx"] = ml_agents_model(observations=[[8]], branches=[3, 2]).SerializeToString()
    root = unity_project.write(usual | dict(assets), root=Path(root))
    list_scenes(root, *scenes)
    return root


def list_scenes(root, *names):
    """A name that starts with `-` is listed and not ticked."""
    rows = (
        f"  - enabled: {int(name[0] != '-')}\n    path: Assets/{name.lstrip('-')}\n"
        f"    guid: {guid(name.lstrip('-'))}\n"
        for name in names
    )
    path = Path(root, "ProjectSettings", "EditorBuildSettings.asset")
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"{HEADER}EditorBuildSettings:\n  m_Scenes:\n{''.join(rows)}", "utf-8")


def findings(path, **options):
    return Findings(item for result in check(path, **options) for item in result.findings)


def alarms(path, **options):
    found = findings(path, **options)
    return set(found.errors), set(found.warnings)
