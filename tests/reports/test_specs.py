"""A model's own specs, and those of the agents that run it."""

import json
from pathlib import Path

import pytest

from inference_events import Agent, EventStore, build_event
from inference_events.models.builder import load_model
from inference_events.records import ActionSpec
from inference_events.reports import answers, specs
from inference_events.reports.display import shape
from inference_events.reports.request import Request
from inference_events.store.filters import Filters
from tests.conftest import SAMPLES
from tests.ingest.conftest import _no_wait_for_writers, ingest  # noqa: F401
from tests.ingest.support import line, model_bytes, name_unity, put
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.releases.support import hash_of, write_game
from tests.reports.stores import hash_of as hash_of_file

OTHER = unity.agent("m_BrainParameters:", "  VectorObservationSize: 5", name="Putter")


def rows(statement):
    with EventStore() as store:
        return list(answers.rows(store, statement))


def facts(model_hash):
    [row] = rows(specs.facts(Request(Filters(model=model_hash))))
    return row


def brief(items):
    return [
        f"{item['kind']} {item['size']}{' in all' * item.get('is_total', 0)}"
        if item["part"] == "action"
        else shape(item["shape"])
        for item in items
    ]


def own(model_hash):
    with EventStore() as store:
        return brief(specs.own_items(store, facts(model_hash)))


def agents(model_hash, columns="game_name behavior_name in_place release verdict is_compared"):
    found = rows(specs.agents(Request(Filters(model=model_hash))))
    return [tuple(row[name] for name in columns.split()) for row in found]


def golf(root="Golf"):
    assets = {"A.onnx": model_bytes(1), "B.onnx": model_bytes(99), "Main.unity": OTHER}
    return name_unity(unity.write(assets, root=Path(root)), "Golf")


def test_another_games_agent_is_beside_the_models_specs_and_not_in_their_place(cli, ingest):  # noqa: F811
    ingest(write_game("Kart", 1), "--keep-names")
    ingest(golf(), "--keep-names")
    assert own(hash_of(1)) == ["8", "discrete 3", "discrete 2"]
    assert specs.why_no_actions(facts(hash_of(1))) is None
    assert agents(hash_of(1)) == [
        ("Golf", "Putter", 1, None, "mismatch", 1),
        ("Kart", "Runner", 1, None, "fits", 1),
    ]
    sizes = [brief(rows(specs.specs(ids)))[0] for ids in agents(hash_of(1), "spec_id")]
    assert sizes == ["5", "8"]
    found = cli("report", "problems", "--model", hash_of(1), "--format", "json").json
    assert {(row["game_name"], row["severity"]) for row in found} == {("Golf", "error")}


def test_a_model_that_only_tags_have_is_told_by_its_inputs_and_outputs(ingest, repo):  # noqa: F811
    for day, tag in enumerate(("v1.9", "v1.10"), 1):
        golf(repo.path)
        repo.commit(tag, f"2026-01-0{day}")
    ingest("repo", "--ref", "v*", "--keep-names")
    assert facts(hash_of(1))["spec_id"] is None
    assert own(hash_of(1)) == ["8", "discrete 5 in all"]
    assert agents(hash_of(1)) == [("Golf", "Putter", 0, "v1.10", "mismatch", 1)]


def test_an_agent_that_has_changed_keeps_its_row(ingest):  # noqa: F811
    ingest(golf(), "--keep-names", "--release", "1")
    put("Golf/Assets/Main.unity", unity.HEADER + unity.agent(name="Putter"))
    ingest("Golf", "--keep-names")
    assert agents(hash_of(1)) == [
        ("Golf", "Putter", 1, None, "fits", 1),
        ("Golf", "Putter", 0, "1", "mismatch", 1),
    ]
    assert agents(hash_of(99)) == []


def test_a_godot_model_says_why_it_has_no_actions(ingest, sql):  # noqa: F811
    scene = godot.scene(
        godot.sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"'), godot.controller()
    )
    content = (SAMPLES / "Godot.onnx").read_bytes()
    root = godot.write({"main.tscn": scene, "onnx/a.onnx": content, "onnx/b.onnx": None})
    ingest(root, "--release", "1")
    model_hash = hash_of_file(SAMPLES / "Godot.onnx")
    assert own(model_hash) == ["8"]
    assert specs.why_no_actions(facts(model_hash)) == (
        "A Godot RL model does not state its actions. It outputs 2 values, and the agent's code "
        "decides what they mean."
    )
    checked = sql("SELECT verdict, is_compared FROM release_agents")
    assert agents(model_hash, "verdict is_compared") == checked == [("mismatch", 0)]


def test_unitys_event_tells_only_of_its_agent(ingest):  # noqa: F811
    ingest(put("log.jsonl", line(0)))
    model_hash = f"unity:{json.loads(line(0))['ModelHash']}"
    assert own(model_hash) == []
    assert "No scan has read" in specs.why_no_actions(facts(model_hash))
    assert agents(model_hash, "in_place release verdict") == [(0, None, None)]


@pytest.mark.parametrize("folder", ["samples", "corpus"])
def test_what_is_derived_agrees_with_the_graph(request, folder):
    root = SAMPLES if folder == "samples" else request.getfixturevalue("corpus")
    wrong = Agent(observation_specs=[{"shape": [977]}], action_spec=ActionSpec.of_sizes(41, [43]))
    paths = sorted(path for path in root.rglob("*") if path.suffix in (".onnx", ".nn"))
    assert paths
    for path in paths:
        with EventStore() as store:
            store.add(event := build_event(path, agent=wrong))
        graph, found = load_model(path).interface, own(event.model.hash)
        actions = graph.action_spec
        seen = [shape(json.dumps(item.shape or [])) for item in graph.observation_specs]
        assert found[: len(seen)] == seen, path
        true = {f"discrete {actions.total_branch_size} in all"}
        if actions.num_continuous_actions:
            true |= {f"continuous {actions.num_continuous_actions}", "continuous None"}
        assert set(found[len(seen) :]) <= true, path
        assert found[len(seen) :] or specs.why_no_actions(facts(event.model.hash)), path
