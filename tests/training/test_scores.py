import json
import shutil
from pathlib import Path
from random import Random

import pytest

from inference_events.records.run import Checkpoint, Run
from inference_events.records.scores import Scores, ranked
from tests.ingest.support import put
from tests.releases.support import hash_of
from tests.training.support import (
    REWARD,
    START,
    export_bytes,
    write_experiment,
    write_log,
    write_status,
)
from tests.training.trained import ELO, GROUP, LENGTH, LESSON, steps, write


def best_place(values, every=1, **facts):
    curve = tuple(enumerate(values, 1))
    saved = tuple(Checkpoint(step=step) for step, _ in curve[every - 1 :: every])
    scores = Scores(Run(run_hash="0" * 64, trainer="t", rewards=curve, checkpoints=saved, **facts))
    return ranked(scores.of("reward"), scores.rivals)[1]


@pytest.fixture
def runs(cli):
    return lambda *options: cli("report", "runs", *options, "--format", "json").json


def test_self_play_goes_by_elo_and_says_whether_the_file_exists(cli, ingest, lineage, runs):
    write({REWARD: steps(0, 0, 0), GROUP: steps(0.4, 0, -0.5), ELO: steps(1300, 900, 550)})
    write_status("results/duel", [(10_000, 0), (20_000, 0), (30_000, 0)])
    ingest()
    (row,), (run,) = lineage(hash_of(3)), runs()
    expected = {"score_name": "elo", "score": 550, "best_step": 10_000, "best_score": 1300}
    expected |= {"best_model_hash": hash_of(1), "best_has_file": 1}
    assert row.items() >= expected.items()
    assert run.items() >= expected.items()
    assert "step 10,000, ELO 1300" in cli("report", "lineage", "--model", hash_of(3)).out
    assert "this one, by ELO" in cli("report", "lineage", "--model", hash_of(1)).out
    Path("results/duel/Runner/Runner-10000.onnx").unlink()
    ingest()
    assert "whose file is gone" in cli("report", "lineage", "--model", hash_of(3)).out


def test_equal_scores_name_no_best(cli, ingest, runs, sql):
    write({REWARD: steps(0, 0, 0)})
    ingest()
    assert runs()[0]["best_step"] is None
    assert sql("SELECT DISTINCT is_best FROM checkpoints") == [(0,)]
    assert "none is clearly better" in cli("report", "lineage", "--model", hash_of(3)).out


@pytest.mark.parametrize(
    ("curves", "name"),
    [
        ({REWARD: steps(1, 2, 3), LENGTH: steps(9, 8, 7)}, "reward"),
        ({REWARD: steps(1, 2, 3), GROUP: steps(3, 2, 1)}, "group_reward"),
        ({REWARD: steps(1, 2, 3), GROUP: steps(0, 0, 0)}, "reward"),
        ({REWARD: steps(1, 2, 3), ELO: steps(1200, 1200, 1200)}, "elo"),
        ({LENGTH: steps(1, 2, 3), "Policy/Entropy": steps(1)}, None),
    ],
)
def test_the_score_that_suits_the_run(ingest, runs, curves, name):
    write(curves)
    ingest()
    assert runs()[0]["score_name"] == name


@pytest.mark.parametrize("curves", [{}, {REWARD: steps(9, 5, 1), LENGTH: steps(1, 2, 3)}])
def test_self_play_without_an_elo_is_not_judged_by_its_rewards(ingest, runs, curves):
    write(curves)
    write_status("results/duel", [(10_000, 9), (20_000, 5), (30_000, 1)])
    put("results/duel/configuration.yaml", "behaviors: {Runner: {self_play: {window: 10}}}")
    ingest()
    assert [(run["score_name"], run["best_step"]) for run in runs()] == [(None, None)]


def test_the_user_names_another_score(cli, ingest, runs):
    write({REWARD: steps(1, 9, 1), LENGTH: steps(900, 500, 100)})
    ingest()

    def judged(*options):
        (run,) = runs(*options)
        return run["score_name"], run["score"], run["best_step"]

    assert judged() == ("reward", 1, 20_000)
    assert judged("--score", "Episode-Length") == ("episode_length", 100, 10_000)
    assert judged("--score", "elo") == ("elo", None, None)
    put("inference-events.toml", '[behaviors.Runner]\nscore = "episode_length:lower"')
    assert judged() == ("episode_length:lower", 100, 30_000)
    assert judged("--score", "reward") == ("reward", 1, 20_000)
    assert "eval_reward" in cli("report", "runs", "--score", "fun", status=2).err


def test_a_reward_that_falls_with_a_harder_lesson_is_no_loss(ingest, lineage):
    write({REWARD: steps(9, 1, 5), LESSON: steps(0, 1, 1)})
    ingest()
    assert [lineage(hash_of(n))[0]["best_step"] for n in (1, 2, 3)] == [None, 30_000, None]


def test_an_elo_that_began_anew_at_a_resume_is_not_held_against_the_earlier(ingest, lineage):
    write({ELO: steps(1500, 1550, 1600, 1650, 1700)}, saved=(1, 5, 6, 10))
    write({ELO: steps(1200, 1250, 1300, 1350, 1400, first=6)}, saved=(), start=START + 500)
    ingest()
    found = [lineage(hash_of(n))[0]["best_step"] for n in (1, 5, 6, 10)]
    assert found == [50_000, None, 100_000, None]


def test_a_checkpoint_far_beyond_the_log_has_no_score(ingest, lineage):
    write({REWARD: steps(5, 3, 1)}, saved=(1, 50))
    ingest()
    assert [(row["score"], row["best_step"]) for row in lineage(hash_of(50))] == [(None, None)]


def test_a_lucky_stated_reward_is_no_best(ingest, runs):
    random = Random(0)
    write({REWARD: steps(*(5 + random.gauss(0, 0.1) for _ in range(30)))}, saved=(10, 20, 30))
    write_status("results/duel", [(100_000, 5), (200_000, 12), (300_000, 5)])
    ingest()
    assert runs()[0]["best_step"] is None


@pytest.mark.parametrize(("points", "every"), [(10, 2), (30, 1), (50, 10), (500, 10)])
def test_noise_alone_seldom_has_a_best_and_a_collapse_nearly_always(points, every):
    random, trials = Random(points), range(200)

    def noise():
        return [10 + random.gauss(0, 1) for _ in range(points)]

    def collapse():
        return [value - 15 * (n >= 0.7 * points) for n, value in enumerate(noise())]

    assert sum(best_place(noise(), every) is not None for _ in trials) < 10
    assert sum(best_place(collapse(), every) is not None for _ in trials) > 170


def test_the_last_is_best_only_if_it_stands_out_from_all_others():
    assert best_place([1, 2, 3, 4, 5, 6, 7, 8]) == 7
    assert best_place([1, 2, 3, 4, 5, 6, 7, 7]) is None


@pytest.mark.parametrize(
    ("values", "place"),
    [([0.03, -0.02], None), ([10.1, 9.8, 10.2, 10], None), ([1, 9, 1], 1), ([1, 9, 9, 9, 9, 1], 4)],
)
def test_a_short_curve(values, place):
    assert best_place(values) == place


def test_five_stated_rewards_without_a_curve_are_mostly_noise(ingest, runs):
    write({}, saved=range(1, 6))
    write_status("results/duel", steps(0.2, 0.0, -0.9, 0.1, -0.6).items())
    ingest()
    assert [(run["score"], run["best_step"]) for run in runs()] == [(-0.6, None)]


def test_without_a_curve_a_checkpoint_does_not_borrow_anothers_reward(ingest, lineage):
    write({})
    write_status("results/duel", [(10_000, 4), (20_000, None), (30_000, 5)])
    ingest()
    assert [lineage(hash_of(n))[0]["score"] for n in (1, 2, 3)] == [4, None, 5]


def test_elo_has_a_scale_of_its_own(ingest, runs):
    write({ELO: steps(1300, 1000)}, "results/falls", (1, 2))
    write({ELO: steps(1204, 1200, 1195, first=4)}, "results/drifts", (4, 5, 6), START + 900)
    ingest()
    assert [run["best_step"] for run in runs()] == [10_000, None]


def test_an_untrained_checkpoint_does_not_borrow_the_first_point(ingest, lineage):
    write({REWARD: steps(9, 5, 1)}, saved=(0, 3))
    ingest()
    assert [lineage(hash_of(n))[0]["score"] for n in (0, 3)] == [None, 1]
    assert lineage(hash_of(3))[0]["best_step"] is None


def test_a_file_exists_while_any_copy_does_and_under_a_new_name(ingest, lineage):
    write({REWARD: steps(9, 5, 1)})
    ingest("results")
    shutil.copytree("results", "backup/results")
    ingest("backup")
    shutil.rmtree("backup/results")
    ingest("backup")
    assert [row["best_has_file"] for row in lineage(hash_of(3))] == [1]
    Path("results/duel").rename("results/final")
    ingest("results")
    assert [row["best_has_file"] for row in lineage(hash_of(3))] == [1, 0]


def test_a_behaviors_score_holds_for_the_whole_run_that_made_its_model(cli, ingest, lineage, runs):
    write_experiment()
    write_log("logs/sb3/kart_1", {"eval/mean_reward": {100: 1, 200: 9}}, START + 100)
    put("Driver.onnx", export_bytes(2))
    put("other/Early.onnx", export_bytes(1))
    ingest()
    assert runs()[0]["score_name"] == "eval_reward"
    put("inference-events.toml", '[behaviors.Driver]\nscore = "reward"')
    found = [*runs(), *lineage("Driver.onnx"), *lineage("other/Early.onnx")]
    assert {row["score_name"] for row in found} == {"reward"}


def test_a_run_moves_to_another_store_with_its_scores(cli, ingest, sql):
    write({REWARD: steps(0, 0, 0), ELO: steps(1300, 900, 550)})
    ingest(".", "--keep-names")
    cli("export", "all.jsonl", "--keep-names")
    assert "1 training run" in cli("ingest", "all.jsonl", "--keep-names", "--db", "other.db").out
    for view in ("runs", "checkpoints", "run_curves"):
        ours, theirs = (
            sorted(
                map(json.dumps, cli("query", f"SELECT * FROM {view}", "--format", "json", *db).json)
            )
            for db in ((), ("--db", "other.db"))
        )
        assert ours == theirs != []
