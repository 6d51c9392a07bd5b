"""A plain `check` beside earlier releases, which are taken from this repository's history.

It has projects with 2,000 scripts, for which release 0.1 had no parser, and any that are given.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import Command, compare, judge, program_at, program_in, run
from sample_models.generate import godot_model, ml_agents_model
from tests.conftest import ROOT
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.projects.test_godot_observations import EYES
from tests.projects.test_unity_scripts import nose

_FIRST_RELEASE, _LAST_RELEASE = "7816e02", "e978ab1"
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


def main(folder: Path, projects: list[Path], commit: str) -> None:
    programs = {"now": program_in(ROOT), "before": program_at(commit, folder / "before")}
    first = program_at(_FIRST_RELEASE, folder / "first")

    def seconds(project: Path, **others: Command) -> dict[str, float]:
        print(project.name)
        sides = {name: [*p, "check", project].copy for name, p in (programs | others).items()}
        return {name: item.seconds for name, item in compare(sides, 7, (0, 1)).items()}

    for engine, write in (("Unity", _unity), ("Godot", _godot)):
        run([*programs["now"], "check", project := write(folder / engine), "--complete"])
        times = seconds(project, first=first)
        judge(f"{engine}, times as long as release 0.1", times["now"] / times["first"], at_most=2)
        judge(f"{engine}, times as long as {commit}", times["now"] / times["before"], at_most=1)
    if given := list(map(seconds, projects)):
        now, before = (sum(times[name] for times in given) for name in programs)
        judge(f"The given projects, times as long as {commit}", now / before, at_most=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", type=Path)
    parser.add_argument("--commit", default=_LAST_RELEASE)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), options.projects, options.commit)
