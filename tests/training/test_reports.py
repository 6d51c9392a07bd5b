import pickle
import shutil
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

from tests.formats import networks
from tests.health.support import log, summary
from tests.ingest.support import model_bytes, put
from tests.pages.support import Visitor
from tests.releases.support import hash_of, write_game
from tests.training.support import (
    REWARD,
    START,
    pickled_field,
    write_events,
    write_experiment,
    write_run,
)
from tests.training.trained import ELO, experiment, export, plain, steps, turned, write


@pytest.fixture
def report(cli):
    return lambda *asked: cli("report", *asked, "--format", "json").json


def test_the_overview_runs_and_training_agree(ingest, report):
    write_run("a/results/ppo")
    write_run("b/results/ppo", START + 9000, first_seed=11)
    put("a/results/ppo/Fast.onnx", model_bytes(3))
    Path("a/results/ppo/Runner/Runner-2000.onnx").unlink()
    put("results/bare/Runner/Runner-7.onnx", model_bytes(30))
    write_experiment()
    ingest(".", "--keep-names")
    runs, saved = report("runs"), report("training")
    counts = sorted((run["run_name"], run["checkpoints"]) for run in runs)
    assert counts == [("bare", 1), ("kart_1", 2), ("ppo", 3), ("ppo", 3)]
    assert report("overview")[0]["runs"] == len(runs)
    for run in runs:
        assert sum(row["run_id"] == run["run_id"] for row in saved) == run["checkpoints"]


def test_a_run_that_exported_nothing_is_a_problem_until_it_has_a_model(cli, ingest, report):
    write_events("results/walk/Courier", {100: 1})
    put("results/walk/Courier/Courier-100.pt", "x")
    put("results/walk/run_logs/training_status.json", '{"metadata": {"torch_version": "2.9.0"}}')
    assert "under PyTorch 2.9.0" in cli("check", "results", status=1).err
    ingest()
    (problem,) = report("problems")
    assert problem["code"] == "export-failed"
    assert "under PyTorch 2.9.0" in problem["message"]
    put("results/walk/Courier/Courier-100.onnx", model_bytes(1))
    ingest()
    assert report("problems") == []


@pytest.mark.parametrize(("norm_obs", "is_lost"), [(True, True), (False, False)])
def test_an_export_that_lost_its_normalizer_is_a_problem_while_it_is_there(
    ingest, report, norm_obs, is_lost
):

    seen = {
        key: pickled_field(np.float32([n, 0.3])) for key, n in (("obs", 0.1), ("original_obs", 0.2))
    }
    experiment("ferry_1", networks.tensors(), **{f"_last_{key}": v for key, v in seen.items()})
    put("saves/vecnormalize.pkl", pickle.dumps({"norm_obs": norm_obs, "norm_reward": True}))
    export("Game/plain.onnx", plain(networks.tensors()))
    scaling = {"mean": np.linspace(0, 1, 30, dtype=np.float32)}
    export(
        "Game/scaled.onnx", networks.policy(networks.tensors() | scaling, before="o = Sub(x, mean)")
    )
    ingest()
    assert [row["code"] for row in report("problems")] == ["normalizer-missing"] * is_lost
    Path("Game/plain.onnx").unlink()
    ingest()
    assert report("problems") == []


def _two_releases(ingest, tag, first, second):
    write({tag: steps(*first)}, "results/good")
    write({tag: steps(*second, first=4)}, "results/bad", (4, 5, 6), START + 9000)
    for release, seed in (("v1.0", 3), ("v1.1", 6)):
        ingest(write_game("Game", seed), "--release", release, "--keep-names")
    ingest("results", "--keep-names")


def test_releases_and_changes_show_training_beside_what_players_saw(cli, ingest, report):
    _two_releases(ingest, REWARD, (5, 9, 13.6), (-3, -2, -1.5))
    for number, (release, seed, won) in enumerate((("1.0", 3, 1), ("1.1", 6, 0))):
        file = {"file_sha256": sha256(model_bytes(seed)).hexdigest()}
        played = summary(number, outcomes={"won": [won]}, game="Kart", behavior="Runner", **file)
        ingest(log(played | {"release": release}))
    (row,) = report("changes")
    expected = {"from_run_name": "good", "to_run_name": "bad", "from_step": 30_000}
    expected |= {"from_score": 13.6, "to_score": -1.5, "training": "worse"}
    assert row.items() >= expected.items()
    shown = cli("report", "changes").out
    assert "good, step 30,000, reward ~13.6 -> bad, step 60,000, reward ~-1.5: worse" in shown
    assert "1 session, won 1 -> 1 session, won 0" in shown
    assert [row["score"] for row in report("releases")] == [13.6, -1.5]
    assert "1 session, won 0" in cli("report", "releases").out


def test_the_elo_of_two_runs_is_shown_and_never_compared(cli, ingest, report):
    _two_releases(ingest, ELO, (1300, 1500, 1900), (1200, 1210, 1220))
    (row,) = report("changes")
    assert (row["from_score"], row["to_score"], row["training"]) == (1900, 1220, None)


def test_the_pages_show_the_score_and_the_best(cli):
    write({REWARD: steps(0, 0, 0), ELO: steps(1300, 900, 550)})
    cli("ingest", "results", "--keep-names")
    shown = Visitor().text(f"/models/{hash_of(3)}", "scores1")
    assert all(part in shown for part in ("ELO 550", "step 10,000, ELO 1300", "ELO by step"))
    both = Visitor().text(f"/models/{hash_of(3)}?with={hash_of(1)}", "differences")
    assert "B was clearly worse than A" in both


@pytest.mark.parametrize(
    ("make", "change"), [(turned, "same weights"), (networks.halved, "derived")]
)
def test_changes_knows_a_model_that_was_only_written_again(ingest, report, make, change):
    for release, form in (("1", plain), ("2", make)):
        write_game("Game", 1, **{"A.onnx": form(networks.tensors()).SerializeToString()})
        ingest("Game", "--release", release)
        shutil.rmtree("Game")
    assert [row["change"] for row in report("changes")] == [change]
