"""What is mutated, and how it is read. A kind of file is a line in `TARGETS`."""

import gzip
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks import data
from benchmarks.fuzz.mutations import mutate_bytes, mutate_graph
from inference_events import EventStore, InputError, build_event, read_agent
from inference_events.checks.fit import check_model
from inference_events.ingest import Observer, ingest
from inference_events.models.builder import load_model
from inference_events.records import Runtime
from inference_events.records.rejection import Rejection
from inference_events.records.weights import Weights, kinships
from inference_events.server.body import event_texts, unpacked
from inference_events.server.clock import Clock
from inference_events.server.intake import Intake
from inference_events.server.limits import Limits
from inference_events.store.streams.live import Delivery, LiveWriter
from tests.conftest import CORPUS, SAMPLES
from tests.formats import frozen_graphs, networks
from tests.health.support import failure, summary
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.projects.test_unity_scripts import nose
from tests.training import support as training


def as_model(path: Path) -> None:
    build_event(path).model_dump_json()


def as_weights(path: Path) -> None:
    if weights := load_model(path).weights:
        save = Weights.of_save(item.tobytes() for item in networks.tensors().values())
        list(kinships([weights], [weights, save]))


def _networks() -> list[bytes]:
    return [model.SerializeToString() for model in networks.varied()]


def as_checked_model(path: Path) -> None:
    as_model(path)
    check_model(load_model(path), runtime=Runtime.parse("barracuda-1.0.4"))


def _graphs() -> list[bytes]:
    graphs = [frozen_graphs.ml_agents(continuous=2), frozen_graphs.ml_agents(branches=[2, 3])]
    graphs.append(frozen_graphs.ml_agents(branches=[4], memory=8, version=None, masks=False))
    return [*graphs, frozen_graphs.with_function(graphs[0], 1.0)]


def as_agent(path: Path) -> None:
    build_event(SAMPLES / "Barracuda.nn", agent=read_agent(path)).model_dump_json()


def as_project(path: Path) -> None:
    scan = unity.scan(Path(path.parts[0]))
    for located in scan.located_agents:
        located.agent.model_dump_json()
    if scan.errors:
        raise next(iter(scan.errors.values()))


class _Strict(Observer):
    def rejected(self, error: InputError) -> None:
        raise error


def as_log(path: Path) -> None:
    """Into one store, so that each mutant also meets the logs and ids of those before it."""
    with EventStore("events.db") as store:
        ingest(store, [path], observer=_Strict())


def as_run(path: Path) -> None:
    as_log(Path(path.parts[0]))


_MET_BEFORE = "conflict", "ambiguous"


def as_request(path: Path) -> None:
    """The collector's parser, and then the store, which must take all that the parser passes."""
    limits, clock = Limits(), Clock(time.time(), "2026-12-31", age_days=10_000)
    texts = event_texts(unpacked(path.read_bytes(), limits), limits)
    with EventStore("events.db") as store:
        store.upgrade()
        items, _ = Intake(store.privacy, limits).read(texts, clock)
        for result in LiveWriter(store).write([Delivery(items)])[0]:
            if isinstance(result, Rejection) and result.error.reason not in _MET_BEFORE:
                raise result.error


def _requests() -> list[bytes]:
    lines = list(data.fleet_lines(9))
    return [*_logs(), *encoded(lines[0], "".join(lines), f"[{','.join(lines)}]")]


def _logs() -> list[bytes]:
    own = [build_event(path).model_dump(mode="json") for path in sorted(SAMPLES.glob("[HG]*.onnx"))]
    for number, event in enumerate(own):
        event |= {"event_id": str(number), "occurred_at": "2026-01-31T09:30:00Z"}
    lines = ["".join(data.unity_lines(2, models=10, ids=ids)) for ids in (True, False)]
    lines.append("".join(data.fleet_lines(2)))
    health = summary(1, 0.4, [1, 0], not_finite=0, observation_size=21), failure(1)
    lines.append("".join(f"{json.dumps(event)}\n" for event in health))
    logs = encoded(*lines, json.dumps(own[0]), json.dumps(own, indent=1))
    return [*logs, gzip.compress(logs[0], mtime=0)]


def files(pattern: str, max_bytes: int, holding: bytes = b"") -> list[bytes]:
    paths = sorted([*SAMPLES.glob(pattern), *CORPUS.rglob(pattern)])
    contents = (path.read_bytes() for path in paths if path.stat().st_size <= max_bytes)
    return [content for content in contents if holding in content]


def encoded(*texts: str) -> list[bytes]:
    return [text.encode() for text in texts]


_UNITY_SCENE = (
    unity.instance(
        5,
        "P.prefab",
        (unity.BEHAVIOR, "m_Model", "B.onnx"),
        (unity.BEHAVIOR, "m_BrainParameters.m_ActionSpec.BranchSizes.Array.size", 3),
        removed=("m_RemovedComponents", 103),
    )
    + unity.stripped(1, 50, 5, unity.ROOT)
    + unity.component(60, 50, unity.CAMERA, "m_ObservationStacks: 2", "m_Width: 20")
    + unity.component(61, 50, unity.guid("Nose.cs"))
)
_GODOT_SCENE = godot.scene(
    godot.sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"'),
    godot.node('name="P" parent="." instance=<player.tscn>', robot="<player.tscn>"),
    godot.node('name="Brain" parent="P"', gears=4, policy_name='"player"'),
)
_NOSE = nose(
    "var all = new List<ISensor>(); for (int i = 0; i < m_Size; i++) { switch (i) { case 0: "
    'all.Add(new Smell(k_Extra)); break; default: all.Add(new VectorSensor(i, $"S{i}")); break; } '
    "} return all.ToArray();",
    more="enum Kind { A, B = 2 } [Observable] public int[] Sizes { get; set; } = { 1, 2 };",
)
_BRAIN = f"""{godot.CONTROLLER}
enum Kind {{A, B}}
var history := [[0.0]]
func get_obs() -> Dictionary:
\tvar obs := PackedFloat32Array([position.x, 2 * gears ** 2])
\tfor i in range(Kind.size()):
\t\tobs.append_array(history[0] if not i == 1 else [1].map(func(v): return v))
\tmatch gears:
\t\t1, 2: obs.resize(9)
\t\t_: await $Eyes.ready
\treturn {{"obs": obs}}
"""
_CSHARP = (
    "public partial class Brain : AIControllerSharp3D { Dictionary get_action_space() { return "
    'new() { { "a", new Dictionary { ["size"] = 2, ["action_type"] = "discrete" } } }; } }'
)
_JSON = '{"behavior": "A", "runtime": "sentis-2.1.0", "observations": [{"shape": [3, 8, 8]}]}'
_MANIFEST = '{"dependencies": {"com.unity.ml-agents": "file:../ml", "com.unity.sentis": "2.1.0"}}'


class Target(NamedTuple):
    name: str
    path: str
    read: Callable[[Path], None]
    seeds: Callable[[], list[bytes]]
    mutate: Callable[[bytes, Random], bytes] = mutate_bytes


# fmt: off
TARGETS = [
    Target("Barracuda", "a.nn", as_model, partial(files, "*.nn", 110_000)),
    Target("ONNX bytes", "a.onnx", as_model, partial(files, "*.onnx", 30_000)),
    Target("ONNX graph", "a.onnx", as_model, partial(files, "*.onnx", 110_000), mutate_graph),
    Target("ONNX weights", "a.onnx", as_weights,
           lambda: _networks() + files("*.onnx", 30_000), mutate_graph),
    Target("TensorFlow", "a.pb", as_checked_model, _graphs),
    Target("demo", "a.demo", as_agent, lambda: [d[:1500] for d in files("*.demo", 3_000_000)]),
    Target("YAML spec", "a.yaml", as_agent, partial(files, "*.yaml", 10_000)),
    Target("JSON spec", "a.json", as_agent, partial(encoded, _JSON)),
    Target("Unity prefab", "U/Assets/P.prefab", as_project,
           partial(files, "*.prefab", 25_000, unity.PARAMETERS.encode())),
    Target("Unity scene", "U/Assets/S.unity", as_project,
           partial(encoded, unity.HEADER + _UNITY_SCENE)),
    Target("Unity script", "U/Assets/Nose.cs", as_project, partial(encoded, _NOSE)),
    Target("Unity manifest", "U/Packages/manifest.json", as_project, partial(encoded, _MANIFEST)),
    Target("Godot scene", "G/main.tscn", as_project,
           lambda: encoded(_GODOT_SCENE) * 5 + files("*.tscn", 6_000, b"onnx_model_path")),
    Target("GDScript", "G/brain.gd", as_project, partial(encoded, _BRAIN)),
    Target("Godot C#", "a.cs", as_agent, partial(encoded, _CSHARP)),
    Target("event file", "R/results/run1/Runner/events.out.tfevents.1.a", as_run,
           lambda: [training.event_bytes({1: 1}, first=training.text("Hyperparameters", "a: 1"))]),
    Target("run's settings", "R/results/run1/configuration.yaml", as_run,
           partial(encoded, training.CONFIGURATION)),
    Target("saved policy", "R/a.zip", as_run, lambda: [training.save_bytes(1, 100)]),
    Target("log", "a.jsonl", as_log, _logs),
    Target("HTTP body", "a.json", as_request, _requests),
    Target("engine's log", "Player.log", as_log,
           lambda: [b"Initialize engine version: 6000.0\n" + log for log in _logs()[:3]]),
]
# fmt: on


def prepare() -> None:
    """The sound projects that a mutated file is a part of."""
    assets = {"P.prefab": unity.agent(), "S.unity": _UNITY_SCENE, "Nose.cs": _NOSE}
    unity.write(assets, root=Path("U"))
    scenes = {"main.tscn": _GODOT_SCENE, "player.tscn": godot.scene(godot.controller())}
    godot.write(scenes, root=Path("G"))
    training.write_events("R/results/run1/Runner", {})
    training.write_status("R/results/run1", [(1, None)])
