import json
import shutil
from pathlib import Path

import pytest

from inference_events import EventStore, Privacy
from tests.ingest.support import model_bytes, put
from tests.releases.support import hash_of, write_game
from tests.store.support import everything_in
from tests.training.support import CONFIGURATION, START, text, write_events, write_run, write_status

REWARDS = "SELECT training_step, training_reward, training_reward_source FROM events ORDER BY 1"
CURVE = "SELECT step, reward FROM run_rewards ORDER BY step"


def settings_in(sql):
    return json.loads(sql("SELECT settings FROM runs")[0][0])


def test_a_run_has_its_trainer_versions_settings_and_curve(cli, db, sql):
    write_run()
    assert "also stored: 1 training run" in cli("ingest", ".", "--keep-names").out
    columns = "run_name, behavior_name, trainer, trainer_version, algorithm, steps, reward"
    assert sql(f"SELECT {columns} FROM runs") == [
        ("run1", "Runner", "ml-agents", "1.1.0", "ppo", 3000, 2.5)
    ]
    versions = json.loads(sql("SELECT versions FROM runs")[0][0])
    assert versions == {"ml-agents": "1.1.0", "python": "3.10.12", "torch": "2.1.1+cpu"}
    expected = {
        "hyperparameters.batch_size": 64,
        "hyperparameters.learning_rate": 0.0003,
        "network_settings.normalize": True,
        "network_settings.memory": None,
        "network_settings.goal_conditioning_type": "none",
        "behavioral_cloning.demo_path": "Demos/SecretBoss.demo",
    }
    assert settings_in(sql).items() >= expected.items()
    assert "hunter2" not in everything_in(db)
    assert sql(CURVE) == [(900, 0.25), (2000, 4), (2500, 3), (3000, 2.5)]
    assert "also stored" not in cli("ingest", ".", "--keep-names").out


def test_settings_hold_no_name_or_path_unless_names_are_kept(ingest, db, sql):
    write_run()
    ingest()
    stored = everything_in(db).lower()
    assert not any(word in stored for word in ("secret", "runner", "run1", "20261231", "hunter2"))
    settings = settings_in(sql)
    assert settings["hyperparameters.learning_rate_schedule"] == "linear"
    assert settings["checkpoint_settings.initialize_from"] == Privacy().hash("secretrun")
    ingest(".", "--keep-names")
    assert settings_in(sql)["checkpoint_settings.initialize_from"] == "secretrun"


def test_a_checkpoint_without_a_reward_gets_the_nearest_marked_as_such(cli, ingest, sql):
    write_run()
    ingest()
    assert sql(REWARDS) == [(1000, 0.25, "nearest"), (2000, 5.5, "stated"), (2900, 2.5, "nearest")]
    assert "~0.25" in cli("report", "training").out
    with EventStore() as store:
        assert {event.training.reward for event in store.events()} == {None, 5.5}


def test_a_renamed_final_model_has_the_nearest_reward_of_the_checkpoint_it_copies(ingest, sql):
    write_run()
    Path("results/run1/Runner.onnx").rename("results/run1/Best.onnx")
    ingest()
    assert set(sql(REWARDS)) >= {(None, 2.5, "nearest"), (2900, 2.5, "nearest")}


def test_a_step_that_is_listed_again_without_a_reward_keeps_it(ingest, sql):
    write_run()
    write_status("results/run1", [(1000, 1), (2000, 2), (2900, 3), (2900, None)])
    ingest()
    assert sql(REWARDS)[-1] == (2900, 3, "stated")
    assert sql("SELECT reward FROM checkpoints ORDER BY step") == [(1,), (2,), (3,)]


def test_a_run_is_followed_as_it_goes_on_and_keeps_its_deleted_checkpoints(ingest, sql, lineage):
    first = put("results/run1/Runner/Runner-1000.onnx", model_bytes(1))
    write_events(first.parent, {500: 1})
    ingest()
    assert sql(REWARDS) == [(1000, 1, "nearest")]
    first.unlink()
    write_events(first.parent, {1100: 2, 2000: 9}, START + 500)
    put("results/run1/Runner/Runner-2000.onnx", model_bytes(2))
    ingest()
    assert sql("SELECT starts, steps FROM runs") == [(2, 2000)]
    assert sql(REWARDS) == [(1000, 2, "nearest"), (2000, 9, "nearest")]
    assert lineage(hash_of(1))[0]["best_model_hash"] == hash_of(2)


def test_lineage_leads_from_a_renamed_model_to_its_run_and_releases(cli, ingest, lineage):
    for release, seed in {"1.0": 3, "1.1": 3, "1.2": 2}.items():
        ingest(write_game("Game", seed), "--release", release, "--keep-names")
    write_run()
    ingest("results", "--keep-names")
    rows = lineage(put("Boss.onnx", model_bytes(3)))
    assert [row.pop("release") for row in rows] == ["1.0", "1.1"]
    expected = {"run_name": "run1", "step": 2900, "reward": 2.5, "reward_source": "nearest"}
    expected |= {"reward_step": 3000, "best_step": 2000, "best_model_hash": hash_of(2)}
    assert rows[0].items() >= expected.items()
    assert json.loads(rows[0]["settings"])["hyperparameters.batch_size"] == 64
    shown = " ".join(cli("report", "lineage", "--model", "Boss.onnx").out.split())
    assert "Releases 1.0, 1.1 of Kart" in shown
    assert "Reward 2.5 (the nearest on the curve, at step 3,000) Best step 2,000" in shown
    (best,) = lineage(hash_of(2)[:8])
    assert (best["release"], best["reward"], best["best_step"]) == ("1.2", 5.5, None)
    assert cli("report", "lineage", "--release", "1.2", "--format", "json").json == [best]


def test_lineage_says_what_is_not_known(cli, ingest, lineage):
    ingest(put("A.onnx", model_bytes(1)))
    assert [row["run_hash"] for row in lineage("A.onnx")] == [None]
    assert "No stored run" in cli("report", "lineage", "--model", "A.onnx").err
    assert "No such model" in cli("report", "lineage", "--model", "abcdef").err


def test_checkpoints_without_any_log_still_have_a_lineage(ingest, lineage, sql):
    put("results/run1/Runner/Runner-7.onnx", model_bytes(1))
    ingest(".", "--keep-names")
    assert [(row["run_name"], row["step"]) for row in lineage(hash_of(1))] == [("run1", 7)]
    assert sql("SELECT * FROM runs") == []


def test_runs_of_one_name_stay_apart_and_a_copy_is_the_same_run(ingest, sql, lineage):
    write_run("a/results/ppo")
    write_run("b/results/ppo", START + 9000, first_seed=11)
    put("b/results/ppo/configuration.yaml", CONFIGURATION.replace(": 64", ": 512"))
    shutil.copytree("a", "backup", ignore=shutil.ignore_patterns("*tfevents*"))
    ingest()
    assert sql("SELECT starts FROM runs") == [(1,), (1,)]
    for seed, batch_size in {1: 64, 11: 512}.items():
        (row,) = lineage(hash_of(seed))
        assert json.loads(row["settings"])["hyperparameters.batch_size"] == batch_size
        assert row["best_model_hash"] == hash_of(seed + 1)


def test_a_run_that_is_forced_over_another_does_not_take_its_checkpoints(ingest, lineage):
    write_run()
    ingest()
    next(Path("results/run1/Runner").glob("events*")).unlink()
    write_events("results/run1/Runner", {50: -1}, START + 9000)
    ingest()  # The old run's status is still there.
    write_status("results/run1", [(50, -1)])
    for name in ("Runner/Runner-50", "Runner"):
        put(f"results/run1/{name}.onnx", model_bytes(50))
    ingest()
    assert [row["reward"] for row in lineage(hash_of(1))] == [0.25]
    assert [(row["reward"], row["best_step"]) for row in lineage(hash_of(50))] == [(-1, None)]


def test_settings_come_from_the_event_file_until_training_has_ended(ingest, sql):
    logged = "\ttrainer_type:\tsac\n\thyperparameters:\t\n\t  tau:\t0.005\n\tself_play:\tNone"
    write_events("out/run1/Runner", {1: 1}, first=text("Hyperparameters/text_summary", logged))
    ingest()
    assert settings_in(sql) == {
        "trainer_type": "sac",
        "hyperparameters.tau": 0.005,
        "self_play": None,
    }


def test_the_layout_of_early_trainers(ingest, lineage):
    table = text("Hyperparameters", "trainer", "ppo", "summary_path", "./secret", "beta", "0.005")
    write_events("summaries/try_2_My_Brain", {10: 1, 20: 2}, first=table)
    put("models/try_2-0/My_Brain.onnx", model_bytes(1))
    ingest(".", "--keep-names")
    (row,) = lineage(hash_of(1))
    assert (row["run_name"], row["behavior_name"], row["algorithm"]) == (
        "try_2-0",
        "My_Brain",
        "ppo",
    )
    assert (row["step"], row["reward"], row["reward_step"]) == (None, 2, 20)

    write_events("summaries/try_2_My_Brain", {30: 3}, START + 500)
    put("models/try_2-0/My_Brain.onnx", model_bytes(2))
    ingest()
    assert [(row["step"], row["reward"]) for row in lineage(hash_of(1))] == [(20, 2)]
    assert [(row["step"], row["reward"]) for row in lineage(hash_of(2))] == [(None, 3)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_configuration_as_windows_saves_it(ingest, sql, encoding):
    write_run()
    put("results/run1/configuration.yaml", CONFIGURATION.replace("\n", "\r\n").encode(encoding))
    ingest()
    assert settings_in(sql)["hyperparameters.batch_size"] == 64


BOMB = "a: &a [x, x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1 or ''}, *a{n - 1 or ''}]\n" for n in range(1, 29)
)


@pytest.mark.parametrize(
    ("name", "content", "is_rejected"),
    [
        ("configuration.yaml", "behaviors: [", True),
        ("configuration.yaml", "behaviors: !!python/object/apply:os.mkdir [unpickled]", False),
        ("configuration.yaml", BOMB + "behaviors: {Runner: {x: *a28}}", False),
        ("configuration.yaml", 'behaviors: {Runner: {"": 1e999, "\\0": "\\0", 5: [[]]}}', False),
        ("run_logs/timers.json", "[]", True),
        ("run_logs/timers.json", '{"metadata": {"start_time_seconds": "1e99"}}', False),
    ],
)
def test_a_bad_file_costs_only_what_it_would_have_told(ingest, sql, name, content, is_rejected):
    write_run()
    put(f"results/run1/{name}", content)
    counts = ingest(".", "--keep-names")
    assert (counts.pop("rejected", 0), counts) == (is_rejected, {"stored": 3, "duplicate": 1})
    assert (name.rpartition("/")[2] in ingest.err) == is_rejected
    assert len(sql(CURVE)) == 4
    assert not Path("unpickled").exists()


def test_a_long_curve_is_thinned_and_keeps_its_end(ingest, sql, monkeypatch):
    monkeypatch.setattr("inference_events.ingest.runs.MAX_POINTS", 10)
    write_events("results/run1/Runner", {step: step for step in range(1, 26)})
    ingest()
    assert [step for step, _ in sql(CURVE)] == list(range(1, 26, 3))


def test_a_forced_run_does_not_keep_the_rewards_of_the_run_before_it(ingest, sql, lineage):
    write_run()
    ingest()
    next(Path("results/run1/Runner").glob("events*")).unlink()
    write_events("results/run1/Runner", {2000: -1}, START + 9000)
    put("results/run1/Runner/Runner-2000.onnx", model_bytes(50))
    ingest()
    assert [(row["reward"], row["best_step"]) for row in lineage(hash_of(50))] == [(-1, None)]
    write_status("results/run1", [(2000, -2)])
    put("results/run1/Runner.onnx", model_bytes(50))
    ingest()
    assert sql(f"SELECT training_reward FROM events WHERE model_hash = '{hash_of(50)}'") == [(-2,)]
    assert sql("SELECT steps FROM runs ORDER BY started_at") == [(3000,), (2000,)]


def test_a_renamed_copy_in_the_runs_folder_is_no_behavior(ingest, lineage):
    write_run()
    put("results/run1/Fast.onnx", model_bytes(3))
    ingest(".", "--keep-names")
    assert [row["behavior_name"] for row in lineage(hash_of(3))] == ["Runner"]
