"""Any folder of event files is a run, and its tags tell whose."""

import json

import pytest

from inference_events import Privacy
from tests.ingest.support import put
from tests.store.support import everything_in
from tests.training.support import REWARD, export_bytes, text, write_events, write_log

CLEANRL = "runs/kart__1__1700000000"
RETURN = "charts/episodic_return"


@pytest.mark.parametrize(
    ("folder", "tag", "name", "trainer"),
    [
        (CLEANRL, RETURN, "kart__1__1700000000", "cleanrl"),
        ("summaries/kart", RETURN, "kart", "cleanrl"),
        ("logs/best try", "rollout/ep_rew_mean", "best try", "stable-baselines3"),
        ("PPO_a_0", "ray/tune/env_runners/episode_return_mean", "PPO_a_0", "rllib"),
        ("PPO_a_0", "ray/tune/episode_reward_mean", "PPO_a_0", "rllib"),
        ("copied/0", "reward/reward", "0", "sample-factory"),
        ("copied/run1/Player_2", REWARD, "run1", "ml-agents"),
    ],
)
def test_the_trainer_goes_by_the_tags_and_not_by_the_folders_name(read, folder, tag, name, trainer):
    write_log(folder, {tag: {10: 1, 20: 2}})
    (run,) = read()
    assert (run.run_hash, run.trainer) == (Privacy().hash(name), trainer)
    assert run.rewards == ((10, 1), (20, 2))


def test_another_programs_log_is_a_run_without_a_score_and_an_empty_one_is_none(read):
    write_log("lightning/version_0", {"loss": {1: 1, 7: 0}, "train/learning_rate": {1: 1}})
    write_events("lightning/version_1", {})
    (run,) = read()
    assert (run.trainer, run.steps, run.rewards, run.curves) == ("tensorboard", 7, (), {})


def test_only_the_log_that_has_changed_is_read_again(read):
    for name in "ab":
        write_log(name, {RETURN: {1: 1}})
    assert len(read()) == 2
    write_log("b", {RETURN: {1: 1, 2: 2}})
    assert len(read()) == 1


def test_cleanrl_has_its_settings_without_secrets_and_its_export(read, db):
    rows = {"gamma": 0.99, "anneal_lr": True, "env_id": "Kart-v0", "wandb_entity": "hunter1"}
    rows |= {"hf_token": "hunter2", "server": "https://me:hunter3@host", "password": 31337777}
    table = "|param|value|\n|-|-|\n" + "\n".join(f"|{k}|{v}|" for k, v in rows.items())
    curves = {RETURN: {1: 1}, "charts/episodic_length": {1: 50}}
    write_log(CLEANRL, curves, first=text("hyperparameters/text_summary", table))
    put("Game/Kart.onnx", export_bytes(1))
    (run,) = read(".", "--keep-names")
    assert run.settings == {"anneal_lr": True, "env_id": Privacy().hash("Kart-v0"), "gamma": 0.99}
    assert run.curves == {"episode_length": ((1, 50),)}
    assert [item.matched_by for item in run.checkpoints] == ["name"]
    assert not any(word in everything_in(db) for word in ("hunter", "31337777"))


@pytest.mark.parametrize("path", [".", "train_dir/kart", "train_dir/kart/.summary/0"])
def test_sample_factory_has_its_hidden_log_settings_and_checkpoints(read, db, path):
    config = {"algo": "APPO", "gamma": 0.99, "command_line": "--key=hunter2"}
    put("train_dir/kart/config.json", json.dumps(config | {"cli_args": {"pin": 31337777}}))
    write_log("train_dir/kart/.summary/0", {"reward/reward": {10: 1}, "len/len": {10: 9}})
    write_log("train_dir/kart/.summary/1", {"reward/reward": {10: 2}})
    for name in ("checkpoint_000000008_4096", "best_000000004_2048_reward_-1.500", "other"):
        put(f"train_dir/kart/checkpoint_p0/{name}.pth", "never opened")
    runs = read(path, "--keep-names")
    run = runs.named("kart")
    assert (run.trainer, run.algorithm) == ("sample-factory", "appo")
    assert run.settings == {"algo": "APPO", "gamma": 0.99}
    assert [(c.step, c.reward) for c in run.checkpoints] == [(2048, -1.5), (4096, None)]
    assert (runs.named("kart_p1").rewards, runs.named("kart_p1").checkpoints) == (((10, 2),), ())
    assert not any(word in everything_in(db) for word in ("hunter", "31337777"))
    assert read(path, "--keep-names") == []
