"""A plain check with a store, and which store that is."""

import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from inference_events import EventStore, StoreError, check
from inference_events.checks.training.findings import training_worse
from inference_events.records.evidence import Compared, Evidence
from tests.checks.support import Findings, write
from tests.checks.trained import write_game, write_run
from tests.formats.networks import halved, policy, tensors
from tests.formats.support import save
from tests.ingest.support import model_bytes, put
from tests.training.support import save_bytes, zipped
from tests.training.test_saves import OTHER, SMALL, observed, wrapper

SETTINGS = "inference-events.toml"


def found(path, db=None, **options):
    with EventStore(db) as store:
        results = check(path, store=store, **options)
    return Findings([item for result in results for item in result.findings])


@pytest.fixture
def fell(cli):
    """The game has the last checkpoint of a run that fell, and `runs.db` has that run."""
    write_run("fell", 1, 9, 1)
    write_game("game", 2)
    cli("ingest", "results", "--db", "runs.db")


@pytest.fixture
def warns(cli):
    def run(*options):
        outcome = cli("check", "game", *options)
        return "training-worse" in outcome.out, outcome.err

    return run


def test_a_model_in_use_is_held_against_its_runs_best(fell, cli):
    message = found("game", "runs.db").message("training-worse")
    assert "step 1,000 of its own run (reward 1 against 9), whose file still exists." in message
    cli("check", "game", "--db", "runs.db", "--strict", status=1)
    write(SETTINGS, '[[ignore]]\ncode = "training-worse"\nreason = "Easy mode."\n')
    cli("check", "game", "--db", "runs.db", "--strict")


def test_the_best_checkpoints_file_may_be_gone(fell, cli):
    Path("results/fell/Runner/Runner-1000.onnx").unlink()
    cli("ingest", "results", "--db", "runs.db")
    assert "whose file is gone. Train again" in found("game", "runs.db").message("training-worse")


def test_the_best_is_no_finding(fell):
    write_game("game", 1)
    assert not found("game", "runs.db").warnings


def test_a_checkpoint_is_judged_alone_but_not_among_its_runs_others(fell):
    assert found("results/fell/Runner/Runner-2000.onnx", "runs.db").warnings == ["training-worse"]
    assert not found("results", "runs.db").warnings


def evidence(**fields):
    known = {"run_id": 1, "run_hash": "a", "matched_by": "weights", "is_certain": True}
    known |= {"step": 200, "score_name": "reward", "score": 1, "best_step": 100, "best_score": 9}
    return Evidence(**dict.fromkeys(Evidence.model_fields) | known | fields)


def test_an_uncertain_match_is_no_finding():
    both = Compared(old=evidence(), new=evidence(is_certain=False), trend=None)
    assert not list(training_worse(both))
    assert both.text() == "Their scores were not compared, as a match is not certain."


def test_a_continued_run_has_its_total_steps():
    (finding,) = training_worse(Compared(old=None, new=evidence(total_steps=1200), trend=None))
    assert "step 100 of its own run, which is step 1,100 in all" in finding.message


def test_many_models_take_few_statements(cli, db, monkeypatch):
    write_run("fell", 1, 9, 1)
    cli("ingest", "results")
    for seed in range(2, 252):
        put(f"models/{seed}.onnx", model_bytes(seed))
    asked, query = [], EventStore.query
    monkeypatch.setattr(EventStore, "query", lambda *given: asked.append(1) or query(*given))
    assert (found("models").warnings, len(asked)) == (["training-worse"], 2)


def write_save(norm_obs):
    storages = {f"archive/data/{n}": v.tobytes() for n, v in enumerate(tensors().values())}
    with zipfile.ZipFile(put("logs/a.zip", save_bytes(1, 100, **observed(SMALL, OTHER)))) as old:
        members = {name: old.read(name) for name in old.namelist()}
    members["policy.pth"] = zipped({"archive/data.pkl": b".", **storages})
    put("logs/a.zip", zipped(members))
    if norm_obs is not None:
        put("logs/vec_normalize.pkl", wrapper(norm_obs))


def normalizing():
    scales = tensors(5, shapes={"mean": (30,), "spread": (30,)})
    return policy(tensors() | scales, before="c = Sub(x, mean)  o = Div(c, spread)")


@pytest.mark.parametrize(
    ("norm_obs", "model", "words"),
    [
        (True, policy(tensors()), "that VecNormalize had scaled"),
        (True, halved(tensors()), "that VecNormalize had scaled"),
        (None, policy(tensors()), "unless norm_obs was off"),
        (False, policy(tensors()), None),
        (True, normalizing(), None),
        (True, policy(tensors(1)), None),
    ],
    ids=["plain", "halved", "maybe", "rewards-only", "with-it", "other-run"],
)
def test_an_export_without_its_normalizer(cli, norm_obs, model, words):
    write_save(norm_obs)
    cli("ingest", "logs")
    findings = found(save(model))
    assert findings.warnings == ["normalizer-missing"] * bool(words)
    assert not words or words in findings.message("normalizer-missing")


def test_a_lost_normalizer_is_new_only_with_its_model(cli, repo, db):
    write_save(True)
    cli("ingest", "logs")
    save(normalizing(), "repo/a.onnx")
    repo.commit()
    save(policy(tensors()), "repo/a.onnx")
    gate = "check", "repo", "--against", "main", "--strict"
    assert "normalizer-missing" in cli(*gate, status=1).out
    repo.commit()
    assert "There before: 0 errors, 1 warning" in cli(*gate).out


def test_the_store_is_the_flags_the_environments_or_the_settings_files(fell, warns, monkeypatch):
    shutil.copy("runs.db", "inference-events.db")
    assert warns() == (False, "")
    assert warns("--db", "runs.db") == (True, "")
    write(SETTINGS, "")
    assert warns() == (True, "")
    write(SETTINGS, 'store = "absent.db"')
    assert warns() == (False, "")
    monkeypatch.setenv("INFERENCE_EVENTS_DB", "runs.db")
    assert warns() == (True, "")
    assert not Path("absent.db").exists()


def test_the_store_is_only_read(fell, warns):
    before = Path("runs.db").read_bytes(), sorted(Path().iterdir())
    warns("--db", "runs.db")
    assert (Path("runs.db").read_bytes(), sorted(Path().iterdir())) == before


def altered(statement):
    with closing(sqlite3.connect("runs.db", isolation_level=None)) as connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda: put("runs.db", "Some text. " * 20), "is not a SQLite database"),
        (lambda: altered("UPDATE alembic_version SET version_num = '0006'"), "db upgrade"),
        (lambda: altered("DROP TABLE store_scores"), "store_scores"),
    ],
    ids=["foreign", "old", "broken"],
)
def test_only_a_store_that_the_flag_names_can_fail_a_check(fell, cli, warns, spoil, words):
    spoil()
    before = Path("runs.db").read_bytes()
    assert words in cli("check", "game", "--db", "runs.db", status=1).err
    write(SETTINGS, 'store = "runs.db"')
    has_finding, said = warns()
    assert (has_finding, words in said, "The store was not used" in said) == (False, True, True)
    assert Path("runs.db").read_bytes() == before


def test_a_named_store_must_be_there(fell, cli):
    assert "absent.db" in cli("check", "game", "--db", "absent.db", status=1).err
    assert "is empty" in cli("check", "game", "--db", "", status=2).err
    with pytest.raises(StoreError):
        found("game", "absent.db")
    assert not Path("absent.db").exists()


def test_a_server_that_is_down_is_done_without(fell, cli, warns, monkeypatch, tmp_path):
    url = f"postgresql:///runs?host={tmp_path}"  # A folder in which no server has its socket.
    assert "is not available" in cli("check", "game", "--db", url, status=3).err
    monkeypatch.setenv("INFERENCE_EVENTS_DB", url)
    assert "is not available" in warns()[1]


def test_an_untrusted_store_is_not_opened(fell, cli, warns, monkeypatch, tmp_path):
    write(SETTINGS, f"store = 'postgresql:///runs?host={tmp_path}'")
    monkeypatch.delattr(EventStore, "__init__")
    assert "which you have not trusted" in warns()[1]
    outcome = cli("check", "game", "--format", "github")
    assert outcome.out.startswith("::warning title=inference-events::The store was not used")
    assert not outcome.err


def test_a_store_that_is_not_there_costs_no_import(fell):
    write(SETTINGS, "")
    command = [sys.executable, "-X", "importtime", "-m", "inference_events", "check", "game"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "sqlalchemy" not in imported
