import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from tensorboardX.proto.graph_pb2 import GraphDef

from inference_events import build_event
from inference_events.models.recognition import is_model_file
from inference_events.records.errors import Reason
from tests.conftest import ROOT, SAMPLES
from tests.formats import frozen_graphs as tf
from tests.formats.support import event_of, refusal, save

GRAPH = tf.ml_agents(continuous=2)
X = tf.placeholder("x", -1, 2)
# A game's own protobuf, which starts as a graph does: a list of items with an id and a name.
ITEM_TABLE = b"\n\x11\n\x08sword_01\x12\x05Sword" * 20


def hashes(content):
    model = event_of(content, "a.pb").model
    return model.hash, model.architecture_hash


def edited(change):
    proto = GraphDef.FromString(GRAPH)
    change(proto.node)
    return proto


def test_a_graph_gives_an_event_with_its_specs():
    event = event_of(tf.ml_agents(branches=[2, 3], image=(20, 24, 3), memory=8), "Ball.bytes")
    model = event.model
    assert (model.source, model.framework, model.api_version) == ("TensorFlow", "ml-agents", 2)
    assert (model.memory_size, model.opset, model.operators["MatMul"]) == (8, None, 2)
    assert [item.shape for item in event.observation_specs] == [(8,), (3, 20, 24)]
    assert (event.action_spec.num_continuous_actions, event.action_spec.branch_sizes) == (0, (2, 3))
    assert {"action", "recurrent_out", "version_number"} <= {port.name for port in model.outputs}


@pytest.mark.parametrize(
    ("options", "actions"),
    [
        ({"continuous": 3}, (3, ())),
        ({"branches": [5], "masks": False}, (0, (5,))),
        ({"branches": [3, 2]}, (0, (3, 2))),
    ],
)
def test_a_graph_from_before_the_constants_has_its_actions_read_off_its_layers(options, actions):
    event = event_of(tf.ml_agents(version=None, **options))
    assert (event.model.framework, event.model.api_version) == ("ml-agents", None)
    assert (event.action_spec.num_continuous_actions, event.action_spec.branch_sizes) == actions


def test_a_foreign_graph_is_generic():
    event = event_of(tf.graph(tf.placeholder("image", -1, 8, 6, 3), tf.node("y", "Relu", "image")))
    assert event.model.framework == "generic"
    assert [item.shape for item in event.observation_specs] == [(3, 8, 6)]
    assert [port.name for port in event.model.outputs] == ["y"]


def test_the_hashes_are_pinned():
    assert hashes(tf.with_function(tf.ml_agents(branches=[2, 3], memory=8), 1.0)) == (
        "99a118cd11db4491b0704c0f8b08e774948910863302048a29115aa5e3be641a",
        "f447e6b963273a93b9a96fd8d4096b476a094e902b6f3391d139aa57c4eedbc7",
    )


def test_other_weights_change_only_the_hash_even_in_a_function():
    pairs = [(GRAPH, tf.ml_agents(continuous=2, scale=2))]
    pairs.append((tf.with_function(GRAPH, 1.0), tf.with_function(GRAPH, 2.0)))
    for a, b in (map(hashes, pair) for pair in pairs):
        assert (a[0] == b[0], a[1] == b[1]) == (False, True)


def test_order_devices_inner_names_and_the_form_of_a_constant_change_no_hash():
    def disguise(nodes):
        nodes[1].CopyFrom(tf.filled("hidden/kernel", [8, 4], [0.5]))
        for item in nodes:
            item.device = "/device:GPU:0"
            item.attr["_class"].s = b"loc:@hidden"
            item.name = item.name.replace("hidden", "layer")
            item.input[:] = [name.replace("hidden", "layer") + ":0" for name in item.input]
        nodes.reverse()

    assert hashes(edited(disguise)) == hashes(GRAPH)


def test_an_attribute_and_the_choice_of_a_nodes_output_change_the_architecture():
    def transpose(nodes):
        nodes[3].attr["transpose_a"].b = True

    assert hashes(edited(transpose))[1] != hashes(GRAPH)[1]
    split = [tf.graph(X, tf.node("s", "Split", "x"), tf.node("y", "Neg", f"s:{n}")) for n in "012"]
    assert len({hashes(content)[1] for content in split}) == 3


@pytest.mark.parametrize(
    ("content", "reason", "words"),
    [
        (GRAPH[:300], Reason.CORRUPT, "cut short"),
        (tf.unfrozen(), Reason.UNSUPPORTED_FORMAT, "not frozen"),
        (ITEM_TABLE, Reason.UNSUPPORTED_FORMAT, "or the frozen TensorFlow graph"),
        (tf.graph(X), Reason.CORRUPT, "computes nothing"),
        (tf.graph(X, X), Reason.CORRUPT, "same name"),
        (tf.graph(X, tf.node("y", "Relu", "z")), Reason.CORRUPT, "not there"),
        (tf.graph(X, tf.filled("w", [1], [1, 2])), Reason.CORRUPT, "do not fill"),
        (tf.graph(X, tf.filled("w", [2**20] * 2, [1])), Reason.TOO_LARGE, "256 MiB"),
        (tf.graph(X, tf.node("y", "Relu", "x:999999999")), Reason.TOO_LARGE, "nodes"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_bad_graph_is_refused_with_its_cause(content, reason, words):
    error = refusal(save(content, "a.pb"))
    assert (error.reason, words in str(error)) == (reason, True)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("Ball.BYTES", GRAPH, True),
        ("cut.pb", GRAPH[:300], True),
        ("frozen_graph_def.pb", b"", True),
        ("a.onnx", b"", True),
        ("raw_graph_def.pb", tf.unfrozen(), False),
        ("saved_model.pb", b"\x08\x01\x12\x02\x0a\x00", False),
        ("items.bytes", ITEM_TABLE, False),
        ("empty.bytes", b"", False),
        ("graph.txt", GRAPH, False),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_in_a_folder_the_first_bytes_say_what_is_a_graph(name, content, expected):
    assert is_model_file(str(save(content, name))) is expected


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_or_a_missing_file_is_no_graph():
    os.mkfifo("pipe.pb")
    assert not is_model_file("pipe.pb")
    assert not is_model_file("gone.pb")


def test_the_trainers_graph_is_named_after_its_folder():
    path = save(GRAPH, "run/Ball/frozen_graph_def.pb")
    assert build_event(path).behavior_hash == build_event(path, behavior="Ball").behavior_hash


def test_reading_onnx_does_not_import_the_graph_classes():
    program = (
        "import sys; from inference_events import build_event; build_event(sys.argv[1]); "
        "print('tensorboardX' in sys.modules)"
    )
    command = [sys.executable, "-c", program, str(SAMPLES / "Hybrid.onnx")]
    assert subprocess.check_output(command, text=True, cwd=ROOT).strip() == "False"


def test_ingest_takes_a_runs_graphs_and_passes_over_the_rest(cli, sqlite_db, monkeypatch, sql):
    monkeypatch.setenv("INFERENCE_EVENTS_DB", sqlite_db)
    status = {"Ball": {"final_checkpoint": {"steps": 500, "reward": 1.5}}}
    save(json.dumps(status).encode(), "all/new/run_logs/training_status.json")
    save(GRAPH, "all/new/Ball/frozen_graph_def.pb")
    save(tf.ml_agents(continuous=3, version=1), "all/old/Walker.bytes")
    save(tf.ml_agents(continuous=4), "all/game/Assets/Kart.bytes")
    save(b"{}", "all/game/Packages/manifest.json")
    save(ITEM_TABLE, "all/game/Assets/items.bytes")
    for folder in ("new/Ball", "old/Walker"):
        save(tf.unfrozen(), f"all/{folder}/raw_graph_def.pb")
    assert not cli("ingest", "all", "--keep-names").err
    query = "SELECT behavior_name, origin, training_step, model_source FROM events ORDER BY 1"
    assert sql(query) == [
        ("Ball", "training", 500, "TensorFlow"),
        ("Kart", "file", None, "TensorFlow"),
        ("Walker", "training", None, "TensorFlow"),
    ]


def test_ingest_names_what_it_cannot_read(cli):
    save(GRAPH[:300], "all/cut.pb")
    for name in "ab":
        save(b"\x54\x03\0\0\x10\0\0\0STU1", f"all/{name}.sentis")
    for path in Path("all").iterdir():
        os.utime(path, (0, 0))
    err = cli("ingest", "all", status=1).err
    assert "cut.pb: is cut short" in err
    assert all(f"{name}.sentis: is a serialized Sentis model" in err for name in "ab")
    assert "items.bytes: is neither" in cli("ingest", save(ITEM_TABLE, "items.bytes"), status=1).err


def test_a_graph_keeps_its_source_through_unitys_spelling(cli):
    cli("record", save(tf.ml_agents(continuous=2, image=(20, 24, 3)), "a.pb"), "--device", "cpu")
    cli("export", "out.jsonl", "--unity")
    line = json.loads(Path("out.jsonl").read_text("utf-8"))
    assert line["BarracudaModelSource"] == "TensorFlow"
    assert [item["Size"] for item in line["ObservationSpecs"][1]["DimensionInfos"]] == [20, 24, 3]
