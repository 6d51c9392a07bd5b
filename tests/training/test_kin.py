"""Which checkpoint a model is said to be, and which run a run is said to continue."""

import shutil

import pytest

from inference_events import EventStore
from tests.formats import networks
from tests.ingest.support import model_bytes, put
from tests.releases.support import hash_of
from tests.store.fixture import FIXTURES
from tests.training.support import START, write_run
from tests.training.trained import experiment, export, plain, save, turned


def said(rows):
    return [(row["run_name"], row["step"], row["matched_by"]) for row in rows]


@pytest.mark.parametrize("order", [("Game", "logs saves"), ("logs saves", "Game"), ("logs saves",)])
@pytest.mark.parametrize(
    ("make", "matched_by"),
    [
        (plain, "weights"),
        (turned, "weights"),
        (networks.halved, "derived"),
        (lambda values: networks.quantized(plain(values), "dynamic"), "derived"),
    ],
    ids=["export", "other exporter", "float16", "int8"],
)
def test_a_model_is_its_checkpoint_and_not_the_next(ingest, lineage, order, make, matched_by):
    experiment("kart_1", networks.tensors())
    save("saves/next.zip", networks.tensors(updates=1), 2304, updates=36)
    export("Game/Boss.onnx", make(networks.tensors()))
    for folders in order:
        ingest(*folders.split(), "--keep-names")
    assert said(lineage("Game/Boss.onnx")) == [("kart_1", 2048, matched_by)]


def test_a_checkpoints_biases_with_other_kernels_are_not_its_weights(cli, ingest, lineage):
    values, others = networks.tensors(), networks.tensors(1)
    experiment("kart_1", values)
    export("Boss.onnx", plain(values | {name: others[name] for name in values if name[0] == "w"}))
    ingest()
    assert said(lineage("Boss.onnx")) == [(None, None, None)]
    assert "--parent" in cli("report", "lineage", "--model", "Boss.onnx").err


def test_a_copy_of_a_checkpoint_of_ml_agents_counts_as_its_use(cli, ingest, lineage):
    write_run()
    export("results/run1/Runner/Runner-1000.onnx", plain(networks.tensors()))
    export("Small.onnx", networks.halved(networks.tensors()))
    export("Again.onnx", turned(networks.tensors()))
    ingest(".", "--keep-names")
    assert said(lineage("Small.onnx")) == [("run1", 1000, "derived")]
    assert said(lineage("Again.onnx")) == [("run1", 1000, "weights")]
    assert len(cli("report", "training", "--format", "json").json) == 3


@pytest.mark.parametrize("is_stored", [True, False])
def test_every_report_finds_the_checkpoint_of_a_copy(cli, ingest, is_stored):
    write_run()
    export("results/run1/Runner/Runner-1000.onnx", plain(networks.tensors()))
    export("Small.onnx", networks.halved(networks.tensors()))
    ingest("." if is_stored else "results", "--keep-names")
    for report in ("lineage", "runs", "training"):
        rows = cli("report", report, "--model", "Small.onnx", "--format", "json").json
        assert [(row["run_name"], row.get("step", 1000)) for row in rows] == [("run1", 1000)]


def test_a_stated_parent_leads_to_its_checkpoint_whenever_that_comes(cli, ingest, lineage):
    export("Big.onnx", plain(networks.tensors()))
    export("Pruned.onnx", plain(networks.tensors(5)))
    ingest("Pruned.onnx", "--parent", "Big.onnx")
    experiment("kart_1", networks.tensors())
    second = experiment("kart_2", networks.tensors(2), start=START + 900)
    ingest("logs", "saves", "--keep-names")
    assert said(lineage("Pruned.onnx")) == [("kart_1", 2048, "stated")]
    ingest("Pruned.onnx", "--parent", second)
    assert said(lineage("Pruned.onnx")) == [("kart_2", 2048, "stated")]
    cli("export", "all.jsonl", "--keep-names")
    cli("ingest", "all.jsonl", "--keep-names", "--db", "other.db")
    asked = "report", "lineage", "--model", "Pruned.onnx", "--format", "json"
    assert cli(*asked, "--db", "other.db").json == cli(*asked).json


def test_a_parent_may_be_a_stored_hash(ingest, lineage):
    write_run()
    ingest("results", "--keep-names")
    ingest(put("Small.onnx", model_bytes(40)), "--parent", hash_of(2)[:10])
    assert said(lineage("Small.onnx")) == [("run1", 2000, "stated")]


@pytest.mark.parametrize(
    ("path", "parent", "cause"),
    [
        ("A.onnx", "A.onnx", "its own parent"),
        (".", "A.onnx", "is a folder"),
        ("A.onnx", "none.zip", "none.zip"),
        ("A.onnx", "abcdef", "neither a file nor"),
    ],
)
def test_a_slip_in_a_parent_stores_nothing(cli, sql, path, parent, cause):
    put("A.onnx", model_bytes(1))
    cli("db", "upgrade")
    assert cause in cli("ingest", path, "--parent", parent, status=1).err
    assert sql("SELECT * FROM events") == []


def test_a_save_is_a_model_for_reports_with_or_without_an_export(cli, ingest, lineage):
    first = experiment("kart_1", networks.tensors())
    second = experiment("kart_2", networks.tensors(2), start=START + 900)
    export("Boss.onnx", plain(networks.tensors(2)))
    ingest(".", "--keep-names")
    assert [(row["run_name"], row["model_hash"]) for row in lineage(first)] == [("kart_1", None)]
    assert lineage(second) == lineage("Boss.onnx")
    for report in ("runs", "training"):
        rows = cli("report", report, "--model", first, "--format", "json").json
        assert [row["run_name"] for row in rows] == ["kart_1"]


def test_a_resumed_run_continues_its_own_seed_and_adds_up_its_steps(cli, ingest, lineage, sql):
    experiment("ferry_3", networks.tensors(updates=4), 256, START + 2000, updates=44)
    experiment("other_1", networks.tensors(1), start=START + 100)
    export("driver.onnx", plain(networks.tensors(updates=2)))
    experiment("ferry_2", networks.tensors(updates=2), 512, START + 1000, updates=40)
    ingest(".", "--keep-names")
    assert lineage("driver.onnx")[0]["total_steps"] is None
    assert "not stored" in cli("report", "lineage", "--model", "driver.onnx").out
    experiment("ferry_1", networks.tensors())
    ingest(".", "--keep-names")
    assert sql("SELECT run_name, parent_run_name, total_steps FROM runs ORDER BY 1") == [
        ("ferry_1", None, 2048),
        ("ferry_2", "ferry_1", 2560),
        ("ferry_3", "ferry_2", 2816),
        ("other_1", None, 2048),
    ]
    assert "2,560 steps in all" in cli("report", "lineage", "--model", "driver.onnx").out


def test_a_save_that_the_next_run_wrote_over_is_gone_and_still_a_parent(ingest, sql):
    experiment("ferry_1", networks.tensors()).rename("model.zip")
    ingest(".", "--keep-names")
    experiment("ferry_2", networks.tensors(updates=2), 512, START + 900, updates=40).replace(
        "model.zip"
    )
    ingest(".", "--keep-names")
    found = sql("SELECT run_name, has_file, total_steps FROM checkpoints ORDER BY 1")
    assert found == [("ferry_1", 0, 2048), ("ferry_2", 1, 2560)]


def test_an_initialized_run_continues_the_latest_of_that_name_that_came_before(ingest, sql):
    write_run("a/results/secretrun", START - 9000, first_seed=11)
    write_run("b/results/secretrun", START + 9000, first_seed=21)
    for folder in "ab":
        put(f"{folder}/results/secretrun/configuration.yaml", "{}")
    write_run()
    put("results/run1/configuration.yaml", "checkpoint_settings: {initialize_from: secretrun}")
    ingest(".", "--keep-names")
    assert sql(
        """SELECT r.parent_step, r.total_steps FROM runs r JOIN runs p ON p.run_id = r.parent_run_id
        WHERE p.started_at < r.started_at"""
    ) == [(2900, 5900)]


def test_a_match_by_one_bias_in_an_old_store_is_kept_and_claims_no_more(cli):
    shutil.copy(FIXTURES / "0006.db", "inference-events.db")
    cli("db", "upgrade")
    with EventStore() as store:
        (row,) = store.query("SELECT * FROM checkpoints WHERE matched_by = 'weights'")
        assert all(run["score_name"] for run in store.query("SELECT * FROM runs"))
    assert row["is_certain"] == 0
    assert "shares a bias" in cli("report", "lineage", "--model", row["model_hash"]).out
