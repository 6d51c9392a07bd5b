"""`diff` against `check`, and stored models against their files."""

from itertools import permutations

import numpy as np
import pytest
from onnx import TensorProto

from inference_events import EventStore, build_event, diff
from inference_events.checks.diff.sides import from_store
from inference_events.checks.fit import check_model
from inference_events.checks.replacement import objections
from inference_events.files.folders import walk
from inference_events.models.builder import load_model
from inference_events.projects import scan_project
from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import stating
from tests.conftest import SAMPLES
from tests.formats import frozen_graphs as tf
from tests.formats.support import save
from tests.reports.test_diff import answer, generic


def answers(a, b):
    return {item.answer for item in objections(a, b)} - {"note"}


def errors(model, agent):
    # Which runtime loads a file is `check --runtime`'s to say.
    runtime = agent.runtime if agent.framework == "godot-rl" else None
    found = check_model(model, agent.model_copy(update={"runtime": runtime}))
    return [item.code for item in found if item.severity == "error"]


@pytest.fixture(scope="module")
def models(corpus):
    paths = [*corpus.rglob("*.onnx"), *corpus.rglob("*.nn")]
    return {path.resolve(): load_model(path) for path in paths}


def test_diff_agrees_with_check_given_the_real_agent_of_a(corpus, models):
    scans = map(scan_project, walk(corpus).projects)
    located = [item for scan in scans for item in scan.located_agents if item.model_path]
    agents = {item.model_path.resolve(): item.agent for item in located}
    outcomes = set()
    for path, agent in agents.items():
        a = models[path]
        if errors(a, agent):
            continue
        for b in models.values():
            said, found = answers(a, b), errors(b, agent)
            assert said or not found, (path, b.file.path, found)
            # An agent whose scripts are not read leaves `check` unable to tell.
            is_whole = (
                agent.observation_specs is not None
                and all(item.shape for item in agent.observation_specs)
                and not (agent.may_have_more_sensors or agent.may_have_more_actions)
            )
            assert found or "no" not in said or not is_whole, (path, b.file.path)
            outcomes.add(("no" in said, bool(found), is_whole))
    assert {(True, True, True), (False, False, True)} <= outcomes


def test_a_stored_model_gets_the_answer_of_its_file(corpus, sqlite_db):
    paths = [*(corpus / "ml-agents-tests").glob("*.*nn*"), *SAMPLES.glob("*.*nn*")]
    paths += [save(tf.ml_agents(continuous=2, version=v), f"{v}.pb") for v in (None, 1, 2)]
    paths = [path for path in paths if path.suffix != ".meta"]
    with EventStore(sqlite_db) as store:
        sides = []
        for path in paths:
            store.add(event := build_event(path))
            sides.append((load_model(path), from_store(store, event.model.hash).loaded))
    for (a, stored_a), (b, stored_b) in permutations(sides, 2):
        expected = answers(a, b)
        assert answers(stored_a, b) == answers(a, stored_b) == expected, (a.file.path, b.file.path)


def spoiled(model):
    weight = model.graph.initializer[-3 if model.graph.input[0].name == "obs_0" else -1]
    weight.raw_data = np.full(len(weight.raw_data) // 4, np.nan, np.float32).tobytes()
    return model


@pytest.mark.parametrize("make", [lambda: ml_agents_model(continuous=2), godot_model])
def test_a_diverged_checkpoint_cannot_replace_a_sound_one(make):
    sound, broken = save(make(), "a.onnx"), save(spoiled(make()), "b.onnx")
    result = diff(sound, broken)
    assert (result["verdict"], answer(result)) == ("retrained", (False, ["weights"]))
    assert diff(broken, sound)["can_replace"] is True


def test_what_check_finds_in_b_alone_rules_it_out():
    a = save(ml_agents_model(continuous=2, memory=4), "a.onnx")
    b = save(stating(ml_agents_model(continuous=2, memory=4), memory_size=8), "b.onnx")
    assert answer(diff(a, b)) == (False, ["inputs"])
    doubles = godot_model()
    doubles.graph.output[0].type.tensor_type.elem_type = TensorProto.DOUBLE
    assert answer(diff(SAMPLES / "Godot.onnx", save(doubles))) == (False, ["outputs"])


def test_a_godot_model_that_only_a_newer_pin_loads_leaves_the_answer_open():
    newer = godot_model(seed=1)
    newer.ir_version = 10
    assert answer(diff(SAMPLES / "Godot.onnx", save(newer))) == (None, ["runtime"])


def test_two_graphs_are_compared_down_to_their_tensors():
    a, b = (save(tf.ml_agents(continuous=2, scale=n), f"{n}.pb") for n in (1, 2))
    result = diff(a, b)
    assert (result["verdict"], result["can_replace"]) == ("retrained", True)
    assert [item["a"]["name"] for item in result["tensors"]["changes"]] == ["hidden/kernel/read"]
    other = diff(a, SAMPLES / "Barracuda.nn")
    assert other["can_replace"] is True
    assert "B is a Barracuda .nn file" in other["objections"][-1]["message"]


def test_a_generic_model_with_a_fixed_batch_can_be_retrained():
    a, b = (generic({"x": [8, 4]}, {"y": [8, 4]}, name) for name in ("Relu", "Tanh"))
    assert diff(save(a, "a.onnx"), save(b, "b.onnx"))["can_replace"] is True
