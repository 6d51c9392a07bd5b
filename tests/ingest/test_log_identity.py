"""Logs whose events have neither ids nor times, and which repeat one another."""

import os
import shutil

import pytest

from tests.ingest.support import append, line, lines, put

LAUNCH = lines(0, 1, 2)
BY_PATH = (".", "--log-identity", "path")


def launch(second, text=LAUNCH):
    os.utime(put("game.jsonl", text), (second, second))


@pytest.fixture
def _clients():
    for number in range(100):
        put(f"client{number:02}/events.jsonl", LAUNCH)


@pytest.mark.usefixtures("_clients")
def test_equal_logs_are_a_warning_whose_advice_stores_the_rest(ingest, event_count):
    assert ingest() == {"stored": 3, "unchanged": 99}
    warning = ingest.err.splitlines()[0]
    assert all(
        text in warning for text in ("client01", "client00", "3 lines", "--log-identity path")
    )
    assert (ingest(), ingest.err) == ({"unchanged": 100}, "")
    assert ingest(*BY_PATH) == {"stored": 297, "unchanged": 1}
    assert ingest(*BY_PATH) == ingest() == {"unchanged": 100}
    assert (event_count(), ingest.err) == (300, "")


@pytest.mark.usefixtures("_clients")
def test_by_path_equal_logs_are_all_stored_and_each_can_grow(ingest):
    assert (ingest(*BY_PATH), ingest.err) == ({"stored": 300}, "")
    for number in (3, 4):
        append(f"client0{number}/events.jsonl", line(5))
    assert ingest(*BY_PATH) == {"stored": 2, "unchanged": 98}


def test_the_warning_names_a_file_that_an_earlier_run_read(ingest):
    ingest(put("a/events.jsonl", LAUNCH))
    assert ingest(put("b/events.jsonl", LAUNCH + line(5))) == {"stored": 1}
    assert os.path.join("a", "events.jsonl") in ingest.err
    assert ingest("b", *BY_PATH[1:]) == {"stored": 3}


def test_a_log_that_is_rewritten_with_the_same_lines_is_a_warning(ingest):
    launch(1)
    ingest()
    launch(2)
    assert ingest() == {"unchanged": 1}
    assert "its own earlier lines" in ingest.err
    assert ingest(*BY_PATH) == {"stored": 3}


def test_by_path_each_launch_is_stored_once(ingest):
    for second, text in enumerate([LAUNCH, LAUNCH, "\0" * 99 + LAUNCH, lines(0, 1), LAUNCH[:-9]]):
        launch(second, text)
        assert ingest(*BY_PATH).get("stored") == [3, 3, 3, 2, None][second]
        assert "stored" not in ingest(*BY_PATH)


def test_by_path_a_log_that_was_deleted_and_comes_back_is_new(ingest):
    launch(1)
    ingest(*BY_PATH)
    os.remove("game.jsonl")
    ingest(*BY_PATH)
    launch(1)
    assert ingest(*BY_PATH) == {"stored": 3}


def test_by_path_machines_that_share_a_folder_store_a_launch_once(ingest, monkeypatch, event_count):
    for second in (1, 2):
        launch(second)
        for machine in ("one", "another"):
            monkeypatch.setattr("platform.node", lambda name=machine: name)
            ingest(*BY_PATH)
    assert event_count() == 6


@pytest.mark.parametrize("options", [(), BY_PATH])
def test_a_copy_of_a_log_with_times_is_neither_stored_nor_worth_a_warning(ingest, options):
    shutil.copy(put("a.jsonl", line(occurred_at="2026-01-01") + line()), "b.jsonl")
    assert (ingest(*options), ingest.err) == ({"stored": 2, "unchanged": 1}, "")


def test_a_log_that_only_grows_or_is_repaired_is_not_worth_a_warning(ingest):
    for text in (lines(0, "{bad}\n"), lines(0, "{bad}\n", 1), lines(0, 2, 1)):
        put("a.jsonl", text)
        assert ingest()["stored"] == 1
        assert "warning" not in ingest.err
