from pathlib import Path
from uuid import uuid4

import pytest

from inference_events import EventStore, build_event
from inference_events.records import ActionSpec, Model, ObservationSpec
from sample_models.generate import ml_agents_model
from tests.conftest import SAMPLES
from tests.formats.support import save
from tests.reports.test_diff import HYBRID

MODEL = SAMPLES / "Hybrid.onnx"


@pytest.fixture
def diff(cli):
    return lambda a, b: cli("diff", a, b, "--format", "json").json


@pytest.fixture
def record(cli, db):
    return lambda *arguments: cli("record", *arguments, "--format", "json").json["model"]["hash"]


def add_unity_model(model_hash, shapes=((28,), (6,))):
    event = build_event(MODEL).model_copy(
        update={
            "event_id": uuid4(),
            "origin": "log",
            "model": Model(hash=f"unity:{model_hash}", framework="ml-agents", memory_size=0),
            "observation_specs": tuple(ObservationSpec(name="sensor", shape=s) for s in shapes),
            "action_spec": ActionSpec.of_sizes(2, [2, 3]),
            "spec_origin": "agent",
        }
    )
    with EventStore() as store:
        store.add(event)


def test_a_stored_model_is_found_by_a_prefix_in_any_case(record, diff):
    old, new = record(MODEL), record(save(ml_agents_model(**HYBRID, seed=1), "new.onnx"))
    result = diff(old[:8].upper(), new[:8])
    assert (result["verdict"], result["can_replace"]) == ("retrained", True)
    assert (result["a"]["hash"], result["b"]["hash"], result["tensors"]) == (old, new, None)


def test_an_agents_names_are_no_difference_from_the_graphs(record, diff):
    stored = record(MODEL, "--agent", SAMPLES / "Hybrid.yaml")
    assert diff(stored, MODEL)["differences"] == []
    wider = diff(stored, save(ml_agents_model(**HYBRID, hidden=32), "b.onnx"))
    assert wider["can_replace"] is True
    fields = [item["field"] for item in wider["differences"]]
    assert fields == ["weight_count", "weight_size_bytes", "file_size_bytes"]
    swapped = save(ml_agents_model(**HYBRID | {"branches": [3, 2]}), "c.onnx")
    assert diff(stored, swapped)["can_replace"] is False


def test_an_agent_that_does_not_fit_its_model_does_not_speak_for_it(record, diff):
    Path("wrong.yaml").write_text(
        "observations: [{shape: [9]}]\nactions: [{kind: continuous, size: 7}]", "utf-8"
    )
    stored = record(MODEL, "--agent", "wrong.yaml")
    wider = save(ml_agents_model(**HYBRID, hidden=32), "b.onnx")
    assert diff(stored, wider)["can_replace"] is None
    assert diff(stored, save(ml_agents_model(**HYBRID, seed=1), "c.onnx"))["can_replace"] is True
    record(MODEL)
    assert diff(stored, wider)["can_replace"] is True


def test_a_unity_hash_cannot_tell_weights_apart_but_its_specs_count(db, diff):
    add_unity_model("aa11")
    add_unity_model("bb22", shapes=[(9,)])
    add_unity_model("cc33", shapes=[])
    outcomes = [diff("unity:aa", other) for other in (MODEL, "aa11", "bb", "cc")]
    assert [(result["verdict"], result["can_replace"]) for result in outcomes] == [
        ("unknown", True),
        ("unknown", True),
        ("another-network", False),
        ("unknown", None),
    ]
    assert outcomes[0]["differences"] == []


def test_a_logged_model_without_its_inputs_leaves_the_answer_open(db, diff):
    event = build_event(SAMPLES / "Godot.onnx")
    with EventStore() as store:
        store.add(event.model_copy(update={"model": Model(hash="ab" * 32, framework="godot-rl")}))
    assert diff(SAMPLES / "Godot.onnx", "abab")["can_replace"] is None


def test_an_ambiguous_or_unknown_prefix_is_refused(cli, db):
    add_unity_model("1201")
    add_unity_model("1202")
    assert "2 models (unity:1201, unity:1202)" in cli("diff", "12", MODEL, status=1).err
    assert "ffff: is neither a file nor" in cli("diff", MODEL, "ffff", status=1).err


def test_a_prefix_without_a_store_creates_none(cli):
    assert "has no events yet" in cli("diff", "abcd", MODEL, status=1).err
    assert not list(Path().iterdir())
