import json
from pathlib import Path

import pytest

from tests.ingest.support import put
from tests.store.support import everything_in
from tests.training.support import START, export_bytes, save_bytes, write_events, write_experiment


@pytest.mark.parametrize("order", [("Game", "logs saved"), ("logs saved", "Game")])
def test_an_export_is_known_by_its_weights_whichever_comes_first(ingest, lineage, order):
    write_experiment()
    write_experiment("kart_2", START + 20, first_seed=11)
    put("Game/Boss.onnx", export_bytes(2))
    put("Game/Best.onnx", export_bytes(1))
    for folders in order:
        ingest(*folders.split(), "--keep-names")
    (row,), (best,) = lineage("Game/Boss.onnx"), lineage("Game/Best.onnx")
    expected = {"run_name": "kart_1", "step": 220, "reward": 3, "reward_source": "nearest"}
    expected |= {"matched_by": "weights", "best_step": 110, "best_model_hash": best["model_hash"]}
    expected |= {"trainer": "stable-baselines3", "trainer_version": "2.4.0", "algorithm": "ppo"}
    assert row.items() >= expected.items()
    assert json.loads(row["settings"]) == {
        "clip_range": 0.2,
        "gamma": 0.97,
        "n_epochs": 10,
        "policy_kwargs.activation_fn": "ReLU",
        "policy_kwargs.net_arch.0": 8,
    }


def test_nothing_is_unpickled_and_no_name_is_stored(ingest, db, sql):
    write_experiment()
    assert ingest() == {}
    assert sql("SELECT step, reward FROM run_rewards ORDER BY 1") == [(100, 7), (200, 3)]
    assert not Path("unpickled").exists()
    assert not any(word in everything_in(db) for word in ("secretuser", "kart"))


def test_a_model_of_other_weights_belongs_to_no_run(ingest, lineage):
    write_experiment()
    put("Boss.onnx", export_bytes(7))
    ingest()
    assert [row["run_hash"] for row in lineage("Boss.onnx")] == [None]


@pytest.mark.parametrize(
    ("path", "step", "reward", "matched_by"),
    [
        ("logs/sb3/kart_1/model.onnx", None, 3, "folder"),
        ("Game/Kart.onnx", None, 3, "name"),
        ("Game/kart_120_steps.onnx", 120, 7, "name"),
    ],
)
def test_an_export_without_a_saved_checkpoint_goes_by_its_place_or_name(
    ingest, lineage, path, step, reward, matched_by
):
    write_experiment()
    put(path, export_bytes(7))
    ingest()
    (row,) = lineage(path)
    assert (row["step"], row["reward"], row["matched_by"]) == (step, reward, matched_by)


def test_a_name_counts_for_nothing_beside_weights_or_a_second_run(ingest, lineage):
    write_experiment()
    write_experiment("kart_2", START + 500, first_seed=11)
    put("kart.onnx", export_bytes(7))
    put("kart_1.onnx", export_bytes(11))
    ingest(".", "--keep-names")
    assert [row["run_name"] for row in lineage("kart.onnx")] == [None]
    assert [row["run_name"] for row in lineage("kart_1.onnx")] == ["kart_2"]


def test_a_saved_checkpoint_without_a_log_gives_its_step_and_settings(cli, ingest, lineage):
    write_experiment()
    put("final.zip", save_bytes(7, 5000, START - 3600))
    put("Boss.onnx", export_bytes(7))
    ingest(".", "--keep-names")
    (row,) = lineage("Boss.onnx")
    assert (row["run_name"], row["step"], row["reward"]) == ("final", 5000, None)
    runs = cli("report", "runs", "--format", "json").json
    assert [(run["run_name"], run["checkpoints"]) for run in runs] == [("final", 1), ("kart_1", 2)]
    assert cli("report", "--format", "json").json[0]["runs"] == 2


def test_runs_that_were_started_together_each_get_their_own_checkpoint(ingest, lineage):
    for seed, name in enumerate("ab", 1):
        start = START + 2 * seed
        write_events(f"logs/{name}_1", {100: seed}, start + 3, tag="rollout/ep_rew_mean")
        put(f"{name}/model.zip", save_bytes(seed, 100, start))
        put(f"{name}/model.onnx", export_bytes(seed))
    ingest()
    assert [row["reward"] for name in "ab" for row in lineage(f"{name}/model.onnx")] == [1, 2]


def test_checkpoints_that_came_without_their_log_become_part_of_its_run(ingest, sql):
    write_experiment()
    zips = sorted(Path("saved").rglob("*.zip"))
    for paths, name in ((zips, "kart"), (["logs", *zips], "kart_1"), (zips[:1], "kart_1")):
        assert ingest(*paths, "--keep-names") == {}
        assert sql("SELECT run_name FROM checkpoints") == [(name,), (name,)]
