"""What a Stable-Baselines3 save tells: its weights, algorithm, parent and normalizer."""

import os
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest

from inference_events import Privacy
from inference_events.records.errors import InputError
from inference_events.records.run import Parent
from inference_events.training import weights_of_save
from tests.ingest.support import put
from tests.training.support import (
    START,
    pickled_field,
    save_bytes,
    write_experiment,
    write_log,
    zipped,
)

PPO = {"n_steps": 128, "n_envs": 2, "n_epochs": 4}
A2C = {"n_steps": 5, "n_envs": 2, "without": ["n_epochs"]}
SAC = A2C | {"n_steps": 1, "learning_starts": 100, "gradient_steps": 1}
SAC |= {"train_freq": pickled_field((4, "step"))}
ENDED = {"_total_timesteps": 512, "_current_progress_remaining": 0.0}
HALFWAY = {"_total_timesteps": 1024, "_current_progress_remaining": 0.5}


def test_a_save_has_its_weights_updates_and_file(read):
    put("a.zip", save_bytes(1, 100, _n_updates=8))
    ((checkpoint,),) = (run.checkpoints for run in read())
    assert checkpoint.weights == weights_of_save("a.zip")
    assert checkpoint.weights != weights_of_save(put("b.zip", save_bytes(2, 100)))
    assert (checkpoint.updates, checkpoint.has_file) == (8, True)
    assert checkpoint.location_hash == Privacy().hash(os.path.realpath("a.zip"))


def test_a_deleted_save_has_no_file(ingest, sql):
    write_experiment()
    ingest()
    Path("saved/kart_1/kart_110_steps.zip").unlink()
    ingest()
    assert sql("SELECT step, has_file FROM checkpoints ORDER BY 1") == [(110, 0), (220, 1)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (save_bytes(1, 1)[:300], "cut short"),
        (zipped({"Game.exe": ""}), "no policy.pth"),
        (zipped({"data": "{}", "policy.pth": b"\x80\x02."}), "PyTorch 1.6"),
        (zipped({"policy.pth": zipped({f"a/data/{n}": "" for n in range(10_001)})}), "tensors"),
        (zipped({"policy.pth": "x"}, zipfile.ZIP_BZIP2), "Deflate"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=["missing", "cut", "build", "old", "vast", "bzip2", "pointer"],
)
def test_weights_that_cannot_be_had_name_the_file_and_the_cause(content, cause):
    if content:
        put("a.zip", content)
    with pytest.raises(InputError, match=rf"^a\.zip: .*{cause}"):
        weights_of_save("a.zip")


@pytest.mark.parametrize(
    ("algorithm", "fields"),
    [
        ("a2c", {"vf_coef": 0.5}),
        ("trpo", {"vf_coef": 0.0, "cg_max_steps": 15}),
        ("ppo", {"vf_coef": 0.5, "n_epochs": 1}),
        (
            "recurrent-ppo",
            {
                "n_epochs": 1,
                "policy_class": {"__module__": "sb3_contrib.common.recurrent.policies"},
            },
        ),
        (
            "maskable-ppo",
            {"n_epochs": 1, "policy_class": {"__module__": "sb3_contrib.common.maskable.policies"}},
        ),
        ("td3", {"policy_delay": 1, "target_noise_clip": 0.5}),
        ("ddpg", {"policy_delay": 1, "target_noise_clip": 0.0}),
        ("sac", {"target_entropy": -2}),
        ("tqc", {"target_entropy": -2, "top_quantiles_to_drop_per_net": 2}),
        ("crossq", {"target_entropy": -2, "policy_delay": 3}),
        ("dqn", {"exploration_fraction": 0.1}),
        ("qr-dqn", {"exploration_fraction": 0.1, "n_quantiles": 200}),
        ("ars", {"n_delta": 8}),
        (None, {}),
    ],
)
def test_a_saves_algorithm(read, algorithm, fields):
    put("a.zip", save_bytes(1, 1, without={"n_epochs"} - fields.keys(), **fields))
    assert read()[0].algorithm == algorithm


@pytest.mark.parametrize(
    ("folder", "tag", "algorithm"),
    [
        ("PPO_1", "train/clip_range", "ppo"),
        ("RecurrentPPO_2", "train/clip_range", "recurrent-ppo"),
        ("kart_1", "train/clip_range", None),
        ("TQC_1", "train/ent_coef", "tqc"),
        ("PPO_1", "train/ent_coef", None),
        ("kart_1", "train/is_line_search_success", "trpo"),
    ],
)
def test_a_log_alone_names_its_algorithm_or_none(read, folder, tag, algorithm):
    write_log(folder, {"time/fps": {1: 1}, tag: {1: 1}})
    assert read()[0].algorithm == algorithm


def test_a_log_has_its_evaluations_and_episode_lengths(read):
    tags = ("rollout/ep_rew_mean", "rollout/ep_len_mean", "eval/mean_reward")
    write_log("renamed", {tag: {10: value} for value, tag in enumerate(tags)})
    (run,) = read()
    assert (run.trainer, run.rewards) == ("stable-baselines3", ((10, 0),))
    assert run.curves == {"episode_length": ((10, 1),), "eval_reward": ((10, 2),)}


@pytest.mark.parametrize(
    ("step", "updates", "fields", "counts"),
    [
        (512, 8, PPO | ENDED, None),
        (512, 40, PPO | ENDED, (32,)),
        # Saved by a callback: at a rollout's last step, and within a rollout.
        (512, 4, PPO, None),
        (512, 36, PPO, (28, 32)),
        (512, 36, PPO | ENDED | {"_current_progress_remaining": 0.5}, (32,)),
        (512, 4, PPO | ENDED | {"_current_progress_remaining": 0.5}, None),
        # Interrupted while it updated.
        (512, 38, PPO | HALFWAY, (30, 31, 32, 33, 34)),
        (512, 6, PPO | HALFWAY, None),
        (600, 8, PPO, None),
        (600, 40, PPO, (32,)),
        (512, 5, PPO | ENDED | {"target_kl": 0.01}, None),
        (512, 37, PPO | ENDED | {"target_kl": 0.01}, tuple(range(29, 36))),
        (512, 40, PPO | {"_last_obs": None}, None),
        (512, 51, A2C, None),
        (512, 60, A2C | {"target_kl": 0.01}, (9,)),
        (512, 52, SAC | ENDED, None),
        (512, 152, SAC | ENDED, (100,)),
        (512, 416, SAC | ENDED | {"gradient_steps": -1}, None),
        (512, 999, SAC | {"train_freq": pickled_field((1, "episode"))}, None),
        (512, 999, {}, None),
    ],
)
def test_only_a_run_with_more_updates_than_it_can_have_made_has_a_parent(
    read, step, updates, fields, counts
):
    put("a.zip", save_bytes(1, step, _n_updates=updates, **fields))
    assert read()[0].parent == (counts and Parent(updates=counts))


@pytest.mark.parametrize(
    ("folder", "parent"), [("kart_1", None), ("more_0", Parent(updates=(8,), keeps_counting=True))]
)
def test_a_run_that_counts_on_has_a_parent_only_in_another_folder(read, folder, parent):
    write_log("kart_1", {"rollout/ep_rew_mean": {512: 1}})
    write_log(folder, {"rollout/ep_rew_mean": {768: 1}}, START + 500)
    later = PPO | {"_num_timesteps_at_start": 512, "_n_updates": 12}
    put("a.zip", save_bytes(1, 800, START + 500, **later))
    assert read().named(folder).parent == parent


def observed(seen, given, given_type="f4", seen_type="f4"):
    pairs = {"_last_obs": (seen, seen_type), "_last_original_obs": (given, given_type)}
    return {key: pickled_field(OrderedDict(obs=np.array([v], t))) for key, (v, t) in pairs.items()}


def wrapper(norm_obs):
    return pickle.dumps({"norm_obs_keys": None, "norm_obs": norm_obs, "norm_reward": True})


SMALL, OTHER, LARGE = [0.3, -0.7, 0.1, 2.5], [0.2, 0.4, 0.0, 0.6], [534, 582, 369, 446]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"_last_original_obs": None}, None),
        (observed(SMALL, OTHER), "maybe"),
        (observed(SMALL, LARGE), "yes"),
        (observed(SMALL, OTHER, "f8"), "yes"),
        (observed(SMALL, OTHER, "f8", "f8"), None),
        (observed(LARGE, LARGE), None),
        (observed([0.3, 1, 0.2, 0.1], OTHER), None),
        # An off-policy algorithm has both observations without any wrapper.
        (observed(SMALL, OTHER) | SAC, None),
        (observed(SMALL, OTHER, "f8") | SAC, "yes"),
        ({"_last_original_obs": {":serialized:": "Y29zCm1rZGlyCihWdW5waWNrbGVkCnRSLg=="}}, "maybe"),
    ],
)
def test_what_the_last_observations_tell_of_a_normalizer(read, fields, expected):
    put("a.zip", save_bytes(1, 100, **fields))
    assert read()[0].normalizer == expected
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(("norm_obs", "expected"), [(True, "yes"), (False, None)])
@pytest.mark.parametrize(
    ("save", "beside"),
    [
        ("ferry.zip", "vec_normalize.pkl"),
        ("ferry_100_steps.zip", "ferry_vecnormalize_100_steps.pkl"),
        ("Ferry-v0.zip", "Ferry-v0/vecnormalize.pkl"),
    ],
)
def test_a_saved_wrapper_settles_it(read, save, beside, norm_obs, expected):
    put(save, save_bytes(1, 100, **observed(SMALL, OTHER)))
    assert read()[0].normalizer == "maybe"
    put(beside, wrapper(norm_obs))
    assert read()[0].normalizer == expected


def test_a_saved_wrapper_counts_for_more_than_a_value_past_the_default_clip(read):
    put("a.zip", save_bytes(1, 100, **observed([0.1, 40, 0.2, 0.3], OTHER)))
    put("vecnormalize.pkl", wrapper(True))
    assert read()[0].normalizer == "yes"


def test_a_wrapper_that_may_be_another_runs_settles_nothing(read):
    for start, name in enumerate(("a.zip", "b.zip"), START):
        put(name, save_bytes(start, 100, start, **observed(SMALL, OTHER)))
    put("vecnormalize.pkl", wrapper(True))
    assert [run.normalizer for run in read()] == ["maybe", "maybe"]


def test_a_wrapper_is_never_unpickled(read):
    put("a.zip", save_bytes(1, 100, **observed(SMALL, OTHER)))
    put("vecnormalize.pkl", b"cos\nmkdir\n(Vunpickled\ntR.")
    assert read()[0].normalizer == "maybe"
    assert not Path("unpickled").exists()
