"""What the gate says of a changed model, given a store."""

import json
import shutil

import pytest

from inference_events import EventStore, check_against
from tests.checks.trained import ELO, write_game, write_run
from tests.formats.networks import MATMUL, halved, policy, tensors, transposed
from tests.formats.support import save
from tests.gate.support import QUIET, Gate, delete
from tests.ingest.support import model_bytes, put
from tests.training.support import REWARD, START, export_bytes, save_bytes, write_log

MODEL = "repo/Assets/A.onnx"
WORSE = (0, set(), {"training-worse"})
GOOD, BAD, UNSEEN = 10, 20, 99


@pytest.fixture
def swap(repo, cli, monkeypatch, sqlite_db):
    """Store the runs, commit a game with one model, and put another in its place."""
    monkeypatch.setenv("INFERENCE_EVENTS_DB", sqlite_db)

    def run(old, new, *options):
        cli("ingest", "results", *(options or ["--keep-names"]))
        write_game(repo.path, old)
        repo.commit()
        put(MODEL, model_bytes(new))
        return Gate(cli, "repo")

    return run


@pytest.fixture
def shown(cli):
    return lambda *options: cli("check", "repo", "--against", "main", *options, status=None).out


def two_runs(good="good"):
    write_run(good, GOOD, 13.6)
    write_run("bad", BAD, -1.5)


def training_of(gate):
    (change,) = (item["model_change"] for item in gate.results)
    return change["training"]


def test_a_clearly_worse_model_fails_strict(repo, cli, db):
    two_runs()
    cli("ingest", "results", "--keep-names")
    write_game(repo.path, GOOD)
    repo.commit()
    put(MODEL, model_bytes(BAD))
    gate = Gate(cli, "repo", "--strict")
    assert gate.alarms == (1, set(), {"training-worse"})
    assert "(reward -1.5 against 13.6, if both runs gave rewards alike)" in gate.message(
        "training-worse"
    )
    old, new, trend = training_of(gate).values()
    assert (old["run_name"], old["step"], old["score"]) == ("good", 1000, pytest.approx(13.6))
    assert (new["run_name"], new["score_name"], trend) == ("bad", "reward", "worse")


@pytest.mark.parametrize("output", ["table", "markdown", "github", "sarif"])
def test_every_format_has_both_runs(swap, shown, output):
    two_runs()
    swap(GOOD, BAD)
    text = shown("--format", output).replace("`", "").replace("\\", "")
    assert "Old model: good, step 1,000, reward 13.6." in text
    assert "New model: bad, step 1,000, reward -1.5." in text
    assert "training-worse" in text
    if output == "sarif":
        rules = json.loads(shown("--format", output))["runs"][0]["tool"]["driver"]["rules"]
        assert "training-worse" in [rule["id"] for rule in rules]


def test_a_better_model_passes(swap, shown):
    two_runs()
    assert swap(BAD, GOOD).alarms == QUIET
    assert "the new model was clearly better than the old one, if both runs" in shown()


def test_without_a_store_nothing_is_added(swap, cli, shown, monkeypatch):
    two_runs()
    swap(GOOD, BAD)
    monkeypatch.delenv("INFERENCE_EVENTS_DB")
    gate = Gate(cli, "repo", "--strict")
    fields = "kind old_model old_hash new_hash can_replace differences"
    assert (gate.alarms, list(gate.results[0]["model_change"])) == (QUIET, fields.split())
    assert "Old model" not in shown()


def test_a_model_of_no_stored_run_is_said_to_be(swap, shown):
    two_runs()
    gate = swap(GOOD, UNSEEN)
    assert (gate.alarms, training_of(gate)["new"]) == (QUIET, None)
    assert "New model: in no stored run." in shown()


def test_a_removed_model_has_its_run(swap, shown):
    two_runs()
    swap(GOOD, GOOD)
    delete(MODEL)
    assert "Old model: good" in shown()
    assert "New model" not in shown()


def test_the_elo_of_two_runs_is_not_compared(swap, shown):
    write_run("good", GOOD, 1500, tag=ELO, more={REWARD: 1})
    write_run("bad", BAD, 600, tag=ELO, more={REWARD: -1})
    assert swap(GOOD, BAD).alarms == QUIET
    assert "ELO 1500" in shown()
    assert "Their scores do not mean the same, so they were not compared." in shown()


def test_two_kinds_of_score_are_compared_by_reward(repo, cli, shown, db):
    mean, evaluated = "rollout/ep_rew_mean", "eval/mean_reward"
    for seed, scores in enumerate(({mean: 13.6}, {mean: -1.5, evaluated: 500})):
        start, folder = START + seed * 1000, f"logs/run{seed}_1"
        write_log(folder, {tag: {100: v, 200: v} for tag, v in scores.items()}, start)
        put(f"{folder}/model.zip", save_bytes(seed, 200, start))
    cli("ingest", "logs")
    put("repo/a.onnx", export_bytes(0))
    repo.commit()
    put("repo/a.onnx", export_bytes(1))
    assert "(reward -1.5 against 13.6," in Gate(cli, "repo").message("training-worse")
    assert "evaluation reward 500" in shown()
    assert "That goes by reward -1.5 against 13.6." in shown()


def test_worse_than_the_old_model_and_than_its_runs_best_is_one_finding(swap):
    write_run("duel", 1, 1200, 1300, 550, tag=ELO, more={REWARD: 0})
    (finding,) = (item for item in swap(1, 3).findings if item["severity"] == "warning")
    assert "it replaces (ELO 550 against 1200), and than step 2,000" in finding["message"]
    assert "(ELO 550 against 1300), whose file still exists: duel" in finding["message"]


def test_an_added_model_is_held_against_its_runs_best(swap, repo, cli):
    write_run("fell", 1, 9, 1)
    repo.commit(tag="empty")
    swap(2, 2)
    gate = Gate(cli, "repo", ref="empty")
    assert (gate.alarms, gate.changes) == (WORSE, {("Runner", "added")})


def test_an_unchanged_models_finding_is_old(swap):
    write_run("fell", 1, 9, 1)
    gate = swap(2, 2)
    assert gate.alarms == QUIET
    assert "training-worse" in [item["code"] for item in gate.results[0]["old_findings"]]


def test_the_checkpoints_of_a_committed_run_are_no_findings(swap, cli):
    write_run("fell", 1, 9, 1, 1)
    swap(1, 1)
    shutil.copytree("results", "repo/game/results")
    assert Gate(cli, "repo/game", "--strict").alarms == QUIET


def test_the_fingerprint_is_of_one_model_and_can_be_ignored(swap, cli):
    write_run("good", GOOD, 13.6)
    write_run("bad", BAD, -1.5, -1.5)

    def fingerprint():
        found = Gate(cli, "repo").findings
        return next(item["fingerprint"] for item in found if item["code"] == "training-worse")

    swap(GOOD, BAD)
    first = fingerprint()
    write_run("bad", BAD, -1.5, -1.5, 50)
    cli("ingest", "results")
    assert fingerprint() == first
    put("inference-events.toml", f'[[ignore]]\nfingerprint = "{first}"\nreason = "Easy mode."\n')
    assert Gate(cli, "repo", "--strict").alarms == QUIET
    put(MODEL, model_bytes(BAD + 1))
    assert Gate(cli, "repo").alarms == WORSE


def test_the_settings_file_chooses_the_score(swap, shown):
    length = "Environment/Episode Length"
    write_run("good", GOOD, 13.6, more={length: 90})
    write_run("bad", BAD, -1.5, more={length: 20})
    put("inference-events.toml", '[behaviors.Runner]\nscore = "episode_length:lower"\n')
    assert swap(GOOD, BAD).alarms == QUIET
    assert "episode length 20" in shown()
    assert "clearly better" in shown()


def test_a_hashed_run_is_a_short_hash(swap, shown):
    two_runs()
    old = training_of(swap(GOOD, BAD, "--no-keep-names"))["old"]
    assert f"Old model: {old['run_hash'][:12]}, step" in shown()


def test_a_runs_name_stays_text(swap, shown):
    two_runs("[a](b) @c <i>%0A\x1b")
    swap(GOOD, BAD)
    assert r"\[a\](b) `@c` &lt;i&gt;" in shown("--format", "markdown")
    assert "%250A" in shown("--format", "github")
    assert "\x1b" not in shown()


def test_a_stated_parent_is_derived_from(swap, cli, shown):
    two_runs()
    swap(GOOD, UNSEEN)
    cli("ingest", MODEL, "--parent", "results/bad/Runner/Runner-1000.onnx")
    assert "New model: derived from bad, step 1,000" in shown()
    assert "The checkpoint that the model is derived from did clearly worse" in shown()


def test_a_staged_model_is_judged(swap, repo, cli):
    two_runs()
    swap(GOOD, BAD)
    assert Gate(cli, "repo", "--staged").alarms == QUIET
    repo.git("add", "--all")
    put(MODEL, model_bytes(GOOD))
    assert Gate(cli, "repo", "--staged").alarms == WORSE


def test_from_python(swap, sqlite_db):
    two_runs()
    swap(GOOD, BAD)
    with EventStore(sqlite_db) as store:
        (result,) = check_against("repo", "main", store=store)
    assert [item.code for item in result.failures(strict=True)] == ["training-worse"]
    assert result.model_change.training.trend == "worse"
    assert not check_against("repo", "main")[0].failures(strict=True)


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        ("plain", "turned", "same-weights", "the same weights in another graph"),
        ("plain", "halved", "derived", "derived from the old model"),
        ("halved", "plain", "derived", "the original of the old model"),
    ],
)
def test_another_export_is_not_another_network(repo, cli, shown, old, new, kind, words):
    forms = {"plain": policy(tensors()), "turned": policy(transposed(tensors()), MATMUL)}
    forms["halved"] = halved(tensors())
    save(forms[old], "repo/a.onnx")
    repo.commit()
    save(forms[new], "repo/a.onnx")
    assert Gate(cli, "repo").changes == {(None, kind)}
    assert words in shown()


def test_another_export_of_one_checkpoint_brings_no_new_finding(repo, cli, shown, db):
    write_run("fell", 1, 9, 1)
    save(policy(tensors(1)), "results/fell/Runner/Runner-1000.onnx")
    for path in ("results/fell/Runner/Runner-2000.onnx", "repo/a.onnx"):
        save(policy(tensors()), path)
    cli("ingest", "results")
    repo.commit()
    save(policy(transposed(tensors()), MATMUL), "repo/a.onnx")
    assert Gate(cli, "repo").alarms == QUIET
    assert "Both come from one checkpoint." in shown()
    save(halved(tensors()), "repo/a.onnx")
    assert "New model: derived from" in shown()
