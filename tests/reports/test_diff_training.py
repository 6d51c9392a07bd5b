"""`diff` of one policy in two forms, and what a store adds."""

import pytest

from tests.checks.trained import write_run
from tests.formats.networks import MATMUL, halved, policy, quantized, tensors, transposed
from tests.formats.support import save
from tests.ingest.support import model_bytes, put, short

BEST, LAST = (f"results/fell/Runner/Runner-{step}.onnx" for step in (1000, 2000))
FORMS = {
    "plain": lambda: policy(tensors()),
    "turned": lambda: policy(transposed(tensors()), MATMUL),
    "halved": lambda: halved(tensors()),
    "int8": lambda: quantized(policy(tensors()), "dynamic"),
    "later": lambda: policy(tensors(updates=1)),
}


@pytest.fixture
def diff(cli):
    return lambda *arguments: cli("diff", *arguments, "--format", "json").json


@pytest.mark.parametrize(
    ("a", "b", "verdict", "words"),
    [
        ("plain", "turned", ("same-weights", None), "Same weights: "),
        ("turned", "halved", ("derived", "a"), "Derived: B is a"),
        ("int8", "plain", ("derived", "b"), "Derived: A is a"),
        ("later", "halved", ("another-network", None), "Another network: "),
        ("plain", "later", ("retrained", None), "Retrained: "),
    ],
)
def test_the_verdict_is_the_same_for_files_and_stored_models(cli, diff, a, b, verdict, words):
    files = [save(FORMS[name](), f"{name}.onnx") for name in (a, b)]
    alone = diff(*files)
    assert not alone.keys() & {"training", "players"}
    assert cli("diff", *files).out.startswith(words)
    cli("ingest", *files)
    hashes = [alone[key]["hash"] for key in "ab"]
    for result in (alone, diff(*hashes), diff(hashes[0], files[1])):
        assert (result["verdict"], result.get("original")) == verdict


def test_a_stated_parent_makes_a_stored_model_derived(cli, diff, db):
    files = put("a.onnx", model_bytes(1)), put("b.onnx", model_bytes(2))
    cli("ingest", files[0])
    cli("ingest", files[1], "--parent", files[0])
    result = diff(*(diff(*files)[key]["hash"] for key in "ab"))
    assert (result["verdict"], result["original"]) == ("derived", "a")


def test_a_store_adds_training_and_what_players_saw(cli, diff, db):
    write_run("fell", 1, 9, 1)
    fields = {"kind": "summary", "session_id": "s", "decisions": 5, "outcomes": {"won": [1, 1]}}
    put("play.jsonl", short(model_bytes(2), **fields))
    cli("ingest", "results", "play.jsonl", "--keep-names")
    result = diff(BEST, LAST)
    a, b, trend, _ = result["training"].values()
    assert (a["step"], a["score"], b["best_step"], trend) == (1000, 9, 1000, "worse")
    assert (result["players"]["a"], result["players"]["b"][0]["sessions"]) == ([], 1)
    assert diff(result["a"]["hash"], result["b"]["hash"])["training"] == result["training"]
    text = " ".join(cli("diff", BEST, LAST).out.split())
    assert "A trained fell, step 1,000, reward 9 B trained fell, step 2,000, reward 1 " in text
    assert "its run's best step 1,000, reward 9, whose file still exists" in text
    assert "Driver: 1 session, won 1 In training, B was clearly worse than A." in text
    assert "in no stored run" in cli("diff", BEST, put("new.onnx", model_bytes(9))).out


def test_files_need_no_store_unless_one_is_named(cli):
    write_run("fell", 1, 9, 1)
    assert "absent.db" in cli("diff", BEST, LAST, "--db", "absent.db", status=1).err
    put("inference-events.toml", "")
    assert not cli("diff", BEST, LAST).err
    put("inference-events.db", "Some text. " * 20)
    assert "The store was not used" in cli("diff", BEST, LAST).err
