import os
import shutil
from pathlib import Path

import onnx
import pytest

from inference_events.ingest import model_files, sources
from tests.ingest.support import model_bytes, put
from tests.processes import modules_imported_by


def places(sql, condition="ended_at IS NULL"):
    return sorted(
        Path(path).name for (path,) in sql(f"SELECT location FROM locations WHERE {condition}")
    )


def test_models_are_found_at_any_depth_and_in_any_letter_case(ingest, sql):
    for seed, name in enumerate(["a.onnx", "é b/c/D.ONNX", ".git/e.onnx", "Old~/f.onnx"]):
        put(name, model_bytes(seed))
    put("notes.json", '{"model": "a.onnx"}')
    assert ingest(".", "é b", "--label", "team=red") == {"stored": 2}
    assert (
        sql("SELECT origin, value FROM events JOIN labels USING (event_id)")
        == [("file", "red")] * 2
    )


def test_a_second_run_adds_nothing_and_notes_that_the_file_is_still_there(ingest, sql):
    put("a.onnx", model_bytes())
    ingest()
    assert ingest() == {"unchanged": 1}
    assert sql("SELECT last_seen > first_seen FROM locations") == [(1,)]
    assert sql("SELECT status, read, stored, unchanged FROM batches ORDER BY batch_id") == [
        ("done", 1, 1, 0),
        ("done", 0, 0, 1),
    ]


def test_an_unchanged_rerun_loads_no_reader(cli):
    put("a.onnx", model_bytes())
    cli("ingest", ".")
    assert not modules_imported_by("ingest", ".") & {"onnx", "inference_events.models.formats"}


def test_a_touched_moved_or_copied_model_is_only_a_location(ingest, sql, event_count):
    path = put("a.onnx", model_bytes())
    ingest(".", "--keep-names")
    os.utime(path, (0, 0))
    assert ingest(".", "--keep-names", "--label", "night=2") == {"duplicate": 1}
    shutil.copy(path.rename("moved.onnx"), "copy.onnx")
    assert ingest(".", "--keep-names") == {"duplicate": 2}
    assert event_count() == 1
    assert places(sql) == ["copy.onnx", "moved.onnx"]
    assert places(sql, "ended_at IS NOT NULL") == ["a.onnx"]


def test_new_bytes_at_a_known_path_are_a_new_event_even_under_the_old_time(ingest, sql):
    path = put("a.onnx", model_bytes(0))
    ingest()
    before = path.stat()
    put(path, model_bytes(1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ingest() == {"stored": 1}
    assert sql("SELECT count(*), count(ended_at) FROM locations") == [(2, 1)]


def test_another_machine_adds_nothing(ingest, sql, monkeypatch):
    put("a.onnx", model_bytes())
    put("bad.onnx", b"")
    ingest()
    monkeypatch.setattr("platform.node", lambda: "another")
    assert ingest() == {"duplicate": 1, "unchanged": 1}
    assert sql("SELECT count(*) FROM locations") == [(1,)]


def test_names_are_filled_in_once_they_are_asked_for(ingest, sql):
    put("Boss-500.onnx", model_bytes())
    ingest()
    ingest(".", "--keep-names")
    assert sql("SELECT behavior_name FROM events") == [("Boss",)]


def test_a_bad_file_fails_one_run_and_is_stored_once_repaired(ingest, sql):
    put("good.onnx", model_bytes(0))
    bad = put("bad.onnx", model_bytes(1)[:500])
    assert ingest() == {"stored": 1, "rejected": 1}
    assert "bad.onnx: is cut short" in ingest.err
    os.utime(bad, (0, 0))
    assert ingest() == ingest() == {"unchanged": 2}
    assert sql("SELECT reason, resolved_at FROM rejections") == [("corrupt", None)]
    put(bad, model_bytes(1))
    assert ingest() == {"stored": 1, "unchanged": 1}
    assert sql("SELECT count(*), count(resolved_at) FROM rejections") == [(1, 1)]


def test_external_weights_count_as_part_of_the_model(ingest):
    model = onnx.load_from_string(model_bytes())
    onnx.save(model, "a.onnx", save_as_external_data=True, location="a.data", size_threshold=64)
    weights = Path("a.data").read_bytes()
    Path("a.data").unlink()
    assert [ingest(), ingest()] == [{"rejected": 1}, {"unchanged": 1}]
    put("a.data", weights)
    assert [ingest(), ingest()] == [{"stored": 1}, {"unchanged": 1}]
    put("a.data", b"\1" + weights[1:])
    assert ingest() == {"stored": 1}


def test_a_model_that_is_still_being_written_waits(ingest, monkeypatch):
    whole = model_bytes()
    put("a.onnx", whole[:500])
    monkeypatch.setattr(sources, "_QUIET_SECONDS", 3600)
    monkeypatch.setattr(sources.time, "sleep", lambda _: put("a.onnx", whole))
    assert ingest() == {"waiting": 1}
    assert ingest() == {"stored": 1}


@pytest.mark.parametrize("disturb", [Path.unlink, lambda path: put(path, model_bytes(1))])
def test_a_file_that_changes_or_vanishes_while_it_is_read_waits(ingest, monkeypatch, disturb):
    put("a.onnx", model_bytes())
    load = model_files.load_model
    monkeypatch.setattr(model_files, "load_model", lambda path: [load(path), disturb(path)][0])
    assert ingest() == {"waiting": 1}


def test_a_path_that_is_not_there_fails_every_run_and_ends_no_location(ingest, sql):
    put("drive/a.onnx", model_bytes())
    ingest("drive")
    shutil.rmtree("drive")
    assert ingest("drive") == ingest("drive") == {"rejected": 1}
    assert sql("SELECT count(*) FROM rejections") == [(1,)]
    assert sql("SELECT ended_at FROM locations") == [(None,)]


def test_wildcards_work_without_a_shell(ingest):
    put("a.onnx", model_bytes(0))
    put("b.onnx", model_bytes(1))
    assert ingest("*.onnx") == {"stored": 2}


def test_processes_give_the_same_result(ingest):
    for seed in range(20):
        put(f"{seed}.onnx", model_bytes(seed % 18))
    put("bad.onnx", b"<html>")
    assert ingest(".", "--jobs", 2) == {"stored": 18, "duplicate": 2, "rejected": 1}
    assert "bad.onnx: is an HTML page" in ingest.err
