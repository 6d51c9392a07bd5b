import json
import shutil
from pathlib import Path

import pytest

from benchmarks.data import unity_event
from inference_events import EventStore, Privacy, StoreError, build_event
from tests.conftest import SAMPLES
from tests.projects import unity_project
from tests.store.support import everything_in

MODEL = SAMPLES / "MultiBranch.onnx"


def test_the_files_bytes_do_not_hold_the_models_name(cli):
    cli("record", shutil.copy(MODEL, "SecretBoss.onnx"))
    files = list(Path().glob("inference-events.db*"))
    assert files
    assert not any(b"SecretBoss" in path.read_bytes() for path in files)


def test_no_table_holds_a_name_or_a_path_whatever_was_ingested(cli, db, sql):
    run = Path("SecretFolder/results/SecretRun/SecretBoss")
    run.mkdir(parents=True)
    shutil.copy(MODEL, run / "SecretBoss-5.onnx")
    Path("SecretFolder/SecretBad.onnx").write_bytes(b"")
    lines = [unity_event() | {"BehaviorName": "SecretClear"}, {"BehaviorName": ["SecretValue"]}]
    Path("SecretFolder/SecretLog.jsonl").write_text("\n".join(map(json.dumps, lines)), "utf-8")
    assets = {
        "SecretScene.unity": unity_project.agent(name="SecretAgent"),
        "SecretLost.unity": unity_project.agent(name="SecretAgent", model="SecretGone.onnx"),
        "SecretBinary.unity": b"\0",
        "A.onnx": (SAMPLES / "Visual.onnx").read_bytes(),
    }
    unity_project.write(assets, root=Path("SecretFolder/SecretGame"))
    cli("ingest", "SecretFolder", "SecretTypo", status=1)
    assert len(sql("SELECT DISTINCT origin FROM events")) == 4
    assert sql("SELECT 1 FROM findings")
    assert "secret" not in everything_in(db).lower()


def test_kept_names_show_in_the_views(cli, db, sql, monkeypatch):
    cli("record", MODEL, "--behavior", "Hidden")
    cli("record", MODEL, "--behavior", "Flagged?team=1", "--keep-names")
    monkeypatch.setenv("INFERENCE_EVENTS_KEEP_NAMES", "1")
    cli("record", MODEL, "--behavior", "Böss\0\udcff")
    names = {name for (name,) in sql("SELECT behavior_name FROM events")}
    assert names == {None, "Flagged", "Böss\\x00\\udcff"}


def test_under_a_secret_key_unitys_events_still_join(cli, db, sql, monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", "pepper")
    Path("log.jsonl").write_text(json.dumps(unity_event()), "utf-8")
    cli("ingest", "log.jsonl")
    cli("record", MODEL, "--behavior", "Behavior0")
    hashed = cli("hash", "Behavior0").out.strip()
    assert sql("SELECT behavior_hash FROM events") == [(hashed,)] * 2
    assert hashed != unity_event()["BehaviorName"]
    assert "pepper" not in everything_in(db)


@pytest.mark.parametrize(("first", "second"), [("a", "b"), ("a", ""), ("", "a")])
def test_a_store_refuses_a_writer_with_another_key(cli, db, sql, monkeypatch, first, second):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", first)
    cli("record", MODEL)
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", second)
    assert "INFERENCE_EVENTS_HASH_KEY" in cli("record", MODEL, status=1).err
    assert sql("SELECT count(*) FROM events") == [(1,)]


def test_an_event_that_was_built_under_another_key_is_refused(sqlite_db):
    with pytest.raises(StoreError, match="another key"):
        EventStore(sqlite_db).add(build_event(MODEL, privacy=Privacy("pepper")))
