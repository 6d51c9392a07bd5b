"""A damaged or unfinished file is a rejection with its cause, and the rest of its run is kept."""

import time
from pathlib import Path

import pytest

from inference_events.ingest import sources
from tests.ingest.support import put
from tests.training.support import (
    START,
    age,
    event_bytes,
    save_bytes,
    write_experiment,
    write_run,
    zipped,
)

OPEN = "SELECT reason FROM rejections WHERE resolved_at IS NULL"
POINTER = b"version https://git-lfs.github.com/spec/v1\n"
EVENTS = f"results/run1/Runner/events.out.tfevents.{START}.host.1.0"
STATUS = "results/run1/run_logs/training_status.json"
SAVE = "saved/kart_1/kart_220_steps.zip"
CASES = {
    "changed byte": (EVENTS, lambda whole: whole[:-1] + b"?", "corrupt", "damaged record"),
    "cut log": (EVENTS, lambda whole: whole[:-9], "corrupt", "middle of a record"),
    "zeros": (EVENTS, lambda whole: whole + bytes(99), "corrupt", "middle of a record"),
    "log pointer": (EVENTS, lambda _: POINTER, "lfs-pointer", "git lfs pull"),
    "cut status": (STATUS, lambda whole: whole[:50], "invalid-json", "rewards and times"),
    "status pointer": (STATUS, lambda _: POINTER, "lfs-pointer", "git lfs pull"),
    "timers": ("results/run1/run_logs/timers.json", lambda _: "[]", "corrupt", "versions"),
    "settings": ("results/run1/configuration.yaml", lambda _: "a: [", "corrupt", "YAML"),
    "cut save": (SAVE, lambda whole: whole[:300], "corrupt", "cut short"),
    "changed save": (SAVE, lambda whole: whole.replace(b"data", b"dat?", 1), "corrupt", "damaged"),
    "save pointer": (SAVE, lambda _: POINTER, "lfs-pointer", "git lfs pull"),
    "JSON": (SAVE, lambda _: zipped({"data": "[1", "policy.pth": ""}), "invalid-json", "JSON"),
    "policy": (SAVE, lambda _: zipped({"data": "{}", "policy.pth": "PK"}), "corrupt", "damaged"),
    "bomb": (
        SAVE,
        lambda _: zipped({"data": " " * (65 << 20), "policy.pth": ""}),
        "too-large",
        "limit",
    ),
}


@pytest.mark.parametrize(("path", "spoil", "reason", "cause"), CASES.values(), ids=CASES)
def test_it_fails_one_ingest_and_stands_until_it_is_mended(
    cli, ingest, sql, path, spoil, reason, cause
):
    write_run()
    write_experiment()
    whole = Path(path).read_bytes()
    age(put(path, spoil(whole)))
    assert ingest() == {"stored": 3, "duplicate": 1, "rejected": 1}
    assert Path(path).name in ingest.err
    assert cause in ingest.err
    assert len(sql("SELECT * FROM runs")) == 2
    assert cause in cli("report", "problems", "--format", "json", status=None).out

    age(path)  # Makes the run be read again.
    assert ingest() == {"unchanged": 4}
    assert sql(OPEN) == [(reason,)]
    put(path, whole)
    assert "rejected" not in ingest()
    assert sql(OPEN) == []


@pytest.mark.parametrize("path", [EVENTS, STATUS, SAVE])
def test_a_rejection_ends_when_its_file_is_gone(ingest, sql, path):
    write_run()
    write_experiment()
    put(path, POINTER)
    assert ingest()["rejected"] == 1
    Path(path).unlink()
    ingest()
    assert sql(OPEN) == []


def test_a_log_that_ends_in_part_of_a_record_is_a_fault_only_once_nothing_writes_to_it(
    ingest, monkeypatch
):
    put(EVENTS, event_bytes({1: 1, 2: 2})[:-9])
    assert (ingest(), ingest.err) == ({}, "")
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert [ingest(), ingest()] == [{"rejected": 1}, {}]


def test_a_save_that_is_being_written_waits(read, monkeypatch):
    whole = save_bytes(1, 100)
    put("a.zip", whole[:300])
    monkeypatch.setattr(sources, "_QUIET_SECONDS", 3600)
    monkeypatch.setattr(time, "sleep", lambda _: put("a.zip", whole))
    assert (read(), read.counts) == ([], {"waiting": 1})
    assert (len(read()), read.counts) == (1, {})


def test_a_save_that_is_cut_short_has_the_same_cause_when_it_is_named(ingest):
    assert ingest(put("a.zip", save_bytes(1, 100)[:300])) == {"rejected": 1}
    assert "cut short" in ingest.err


def test_a_link_to_a_log_on_another_machine_is_passed_over(ingest):
    target = "/home/me/runs/events.out.tfevents.1.host"
    put("checked-out/events.out.tfevents.1.host", target)
    Path("events.out.tfevents.1.host").symlink_to(target)
    assert (ingest(), ingest.err) == ({}, "")


BUILD = zipped({"Game.exe": "A build", "data": ""})


@pytest.mark.parametrize("content", [BUILD, BUILD[:50], POINTER, b""])
def test_other_zips_are_passed_over_in_any_state(ingest, sql, content):
    put("builds/a.zip", content)
    assert (ingest(), ingest.err) == ({}, "")
    assert sql("SELECT * FROM runs") == []
