"""Curves beside the reward, checkpoints' files, parents, and runs that exported nothing."""

import json
import os
import shutil
from pathlib import Path

import pytest

from inference_events import Privacy
from inference_events.records.run import Parent
from tests.ingest.support import model_bytes, put
from tests.training.support import REWARD, START, text, write_events, write_log, write_run

FOLDER = "results/run1/Runner"
FILES = "SELECT step, has_file FROM checkpoints ORDER BY step"
hashed = Privacy().hash


def place(path):
    return hashed(os.path.realpath(path))


def test_self_play_has_its_elo_group_reward_and_episode_length(read):
    curves = {
        REWARD: {10: 0, 20: 0},
        "Self-play/ELO": {10: 1300, 20: 550},
        "Environment/Group Cumulative Reward": {10: 0.5},
        "Environment/Episode Length": {20: 99},
        "Environment/Lesson Number/mass": {10: 0, 20: 0},
    }
    write_log(FOLDER, curves)
    (run,) = read()
    assert run.rewards == ((10, 0), (20, 0))
    assert run.curves == {
        "elo": ((10, 1300), (20, 550)),
        "group_reward": ((10, 0.5),),
        "episode_length": ((20, 99),),
    }


def test_the_lesson_is_the_sum_of_all_curricula_where_it_changes(read):
    lessons = {"mass": {10: 0, 20: 0, 30: 1, 40: 1, 50: 2}, "wind": {10: 0, 20: 0, 30: 1}}
    curves = {f"Environment/Lesson Number/{name}": points for name, points in lessons.items()}
    write_log(FOLDER, {REWARD: {10: 1}} | curves)
    assert read()[0].curves == {"lesson": ((10, 0), (30, 2), (50, 3))}


@pytest.mark.parametrize("tag", ["Info/lesson", "Environment/Lesson", "Environment/Lesson/mass"])
def test_early_spellings_of_tags(read, tag):
    curves = {"Info/cumulative_reward": {1: 2}, "Info/episode_length": {1: 9}, tag: {1: 1, 2: 1}}
    write_log("summaries/try_Brain", curves)
    assert read()[0].curves == {"episode_length": ((1, 9),), "lesson": ((1, 1),)}


def test_a_long_run_that_grows_stays_one_run(ingest, sql, monkeypatch):
    monkeypatch.setattr("inference_events.ingest.runs.MAX_POINTS", 10)
    for end in (25, 26):
        write_events(FOLDER, {step: step for step in range(1, end + 1)})
        ingest()
    assert sql("SELECT steps, reward FROM runs") == [(26, 26)]


def test_a_checkpoints_file_is_its_model_or_else_its_pt_or_is_gone(read):
    write_run()
    for step in (1000, 2000):
        Path(f"{FOLDER}/Runner-{step}.onnx").unlink()
    for step in (2000, 2900, 3000):
        put(f"{FOLDER}/Runner-{step}.pt", "never opened")
    (run,) = read()
    assert {c.step: (c.location_hash, c.has_file, c.reward) for c in run.checkpoints} == {
        1000: (place(f"{FOLDER}/Runner-1000.onnx"), False, None),
        2000: (place(f"{FOLDER}/Runner-2000.pt"), True, 5.5),
        2900: (place(f"{FOLDER}/Runner-2900.onnx"), True, None),
        3000: (place(f"{FOLDER}/Runner-3000.pt"), True, None),
    }
    assert not run.export_failed


def test_files_are_forgotten_when_their_folder_goes_and_found_when_it_is_back(ingest, sql):
    write_run()
    put(f"{FOLDER}/Runner-3000.pt", "")
    steps = (1000, 2000, 2900, 3000)
    assert [ingest("results"), ingest("results")][1] == {"unchanged": 4}
    for source, target, has_file in (("results/run1", "away", 0), ("away", "results/run1", 1)):
        shutil.move(source, target)
        ingest("results")
        assert sql(FILES) == [(step, has_file) for step in steps]


def test_files_under_a_folder_that_was_not_given_are_not_forgotten(ingest, sql):
    for name in "ab":
        write_events(f"{name}/{name}/Runner", {1: 1})
        put(f"{name}/{name}/Runner/Runner-1.pt", "")
    for folders in ("ab", "a", "b"):
        ingest(*folders)
        assert sql(FILES) == [(1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("init_path", "initialize_from", "run", "step"),
    [
        ("results/base/Runner/checkpoint.pt", "base", "base", None),
        (r"C:\results\base\Runner\Runner-500.pt", "null", "base", 500),
        ("Runner-500.pt", "base", "base", 500),
        ("./models/base/Runner", "null", "base", None),
        ("null", "'7'", "7", None),
        ("/home/me/downloads/good.pt", "base", None, None),
        ("null", "null", None, None),
    ],
)
def test_the_run_that_it_was_initialized_from(read, init_path, initialize_from, run, step):
    write_events(FOLDER, {1: 1})
    own = f"behaviors:\n  Runner:\n    init_path: {init_path}\n"
    shared = f"checkpoint_settings:\n  initialize_from: {initialize_from}\n"
    put("results/run1/configuration.yaml", own + shared)
    assert read()[0].parent == (run and Parent(run_hash=hashed(run), step=step))


@pytest.mark.parametrize("run", ["base", None])
def test_the_first_log_knows_the_parent_whatever_a_resumed_run_says(read, run):
    paths = (f"results/{run}/Runner/checkpoint.pt" if run else None, None)
    for start, path in enumerate(paths, START):
        logged = text("Hyperparameters/text_summary", f"\tmax_steps:\t5\n\tinit_path:\t{path}")
        write_events(FOLDER, {1: 1}, start, first=logged)
    put("results/run1/configuration.yaml", "checkpoint_settings: {initialize_from: other}")
    assert read()[0].parent == (run and Parent(run_hash=hashed(run)))


def write_unexported(torch="2.9.0+cpu"):
    write_events(FOLDER, {30000: 9})
    for name in ("Runner-30000.pt", "checkpoint.pt"):
        put(f"{FOLDER}/{name}", "never opened")
    status = {"metadata": {"mlagents_version": "1.1.0", "torch_version": torch}}
    put("results/run1/run_logs/training_status.json", json.dumps(status))


@pytest.mark.parametrize(("torch", "advice"), [("2.10.0", "torch<2.9"), ("2.2.1", "last output")])
def test_a_run_that_exported_nothing_says_so_and_under_which_pytorch(read, ingest, torch, advice):
    write_unexported(torch)
    (run,) = read()
    assert (run.export_failed, run.versions["torch"]) == (True, torch)
    assert [item.step for item in run.checkpoints] == [30000]
    assert f"under PyTorch {torch}, but exported no model" in ingest.err
    assert advice in ingest.err


@pytest.mark.parametrize(
    "change",
    [
        lambda: Path(f"{FOLDER}/Runner-30000.pt").unlink(),
        lambda: put("results/run1/Runner.onnx", model_bytes()),
        lambda: put(f"{FOLDER}/Renamed.onnx", model_bytes()),
        lambda: put("results/run1/run_logs/training_status.json", "{"),
        lambda: put(
            "results/run1/run_logs/training_status.json",
            json.dumps({"Runner": {"checkpoints": [{"steps": 30000}]}}),
        ),
    ],
    ids=["no checkpoint yet", "a final model", "a renamed one", "damaged status", "listed"],
)
def test_no_export_is_said_to_have_failed_unless_that_is_known(read, change):
    write_unexported()
    change()
    assert [run.export_failed for run in read(FOLDER)] == [False]
