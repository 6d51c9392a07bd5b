"""`check` of projects with 2,000 scripts, beside release 0.1, which had no parser for them.

That release is taken from this repository's history.
"""

import tempfile
from pathlib import Path

from benchmarks.measure import compare, judge, program_at, program_in
from sample_models.generate import godot_model, ml_agents_model
from tests.conftest import ROOT
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.projects.test_godot_observations import EYES
from tests.projects.test_unity_scripts import nose

_RELEASE = "7816e02"
_SCRIPTS, _FUNCTIONS = 2000, 20

_CSHARP_METHOD = """
    // Moves toward the target, and slows down near it.
    public float Step{0}(Transform target, float speed) {{
        var offset = target.position - transform.position;
        if (offset.magnitude < {0}f) {{ other.count = size * 2; }}
        return Mathf.Clamp(speed * offset.magnitude, 0, size);
    }}
"""
_GDSCRIPT_FUNCTION = """
# Moves toward the target, and slows down near it.
func step_{0}(target: Node3D, speed: float) -> float:
\tvar offset = target.position - position
\tif offset.length() < {0}:
\t\tother.speed = size * 2
\treturn clampf(speed * offset.length(), 0, size)
"""
_GET_OBS = """
func get_obs():
\tvar obs = [position.x, position.z]
\tobs.append_array($Eyes.get_observation())
\treturn {"obs": obs}
func get_action_space():
\treturn {"move": {"size": 2, "action_type": "continuous"}}
"""


def _unity(root: Path) -> Path:
    """The agent has a custom sensor, and a scene uses each of the other scripts."""
    methods = "".join(map(_CSHARP_METHOD.format, range(_FUNCTIONS)))
    names = [f"Prop{number}" for number in range(_SCRIPTS)]
    assets = {f"{n}.cs": f"public class {n} : MonoBehaviour {{ {methods} }}" for n in names}
    props = "".join(
        unity.game_object(i) + unity.component(i + 2, i, unity.guid(f"{name}.cs"))
        for i, name in zip(range(1000, 10**6, 10), names, strict=False)
    )
    agent = unity.agent() + unity.component(1, unity.ROOT, unity.guid("Nose.cs"), "m_Size: 5")
    model = ml_agents_model(observations=[(5,), (8,)], branches=(3, 2)).SerializeToString()
    sensor = (
        "public class Nose : " + nose().partition("Sensors.")[2]
    )  # As release 0.1 could read it.
    own = {"Nose.cs": sensor, "Level.unity": agent + props, "A.onnx": model, "B.onnx": model}
    return unity.write(assets | own, root=root)


def _godot(root: Path) -> Path:
    functions = "".join(map(_GDSCRIPT_FUNCTION.format, range(_FUNCTIONS)))
    names = [f"prop_{number}" for number in range(_SCRIPTS)]
    files = {f"{n}.gd": f"class_name {n.title()} extends Node3D\n{functions}" for n in names}
    props = (godot.node(f'name="{n}" type="Node3D" parent="."', script=f"<{n}.gd>") for n in names)
    eyes = godot.node('name="Eyes" type="Node3D" parent="Brain"', script="<eyes.gd>", count=6)
    inferring = godot.sync(control_mode=2, onnx_model_path='"onnx/a.onnx"')
    files |= {
        "main.tscn": godot.scene(inferring, godot.controller(), eyes, *props),
        "brain.gd": f"extends AIController3D\n{_GET_OBS}",
        "eyes.gd": EYES,
    }
    return godot.write(files | {"onnx/a.onnx": godot_model().SerializeToString()}, root=root)


def main(folder: Path) -> None:
    release = program_at(_RELEASE, folder / "release")
    for engine, write in (("Unity", _unity), ("Godot", _godot)):
        command = ["check", write(folder / engine)]
        now = [*program_in(ROOT), *command, "--complete"]
        before = [*release, *command]
        times = compare({"now": now.copy, "release 0.1": before.copy}, rounds=7)
        ratio = times["now"].seconds / times["release 0.1"].seconds
        judge(f"{engine}, times as long as release 0.1", ratio, at_most=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
