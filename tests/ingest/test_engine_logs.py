"""Events between an engine's own lines, and logs that were truncated under their writer."""

import gzip

import pytest

from tests.ingest.support import append, line, put, short

ENGINE = "Mono path[0] = 'C:/Kart'\r\n[Physics::Module] Initialized\r\n{0} of {1}\r\n"
OTHER_JSON = '{"level": "info", "message": "no event"}\n'


@pytest.mark.parametrize("argument", [".", "Player.log"])
def test_the_events_are_stored_and_the_text_is_counted(ingest, sql, argument):
    put("Player.log", (ENGINE + line() + OTHER_JSON + short()).encode() + b"caf\xe9\n")
    assert ingest(argument) == {"stored": 2, "text_lines": 5}
    assert sql("SELECT read, text_lines FROM batches") == [(2, 5)]


@pytest.mark.parametrize(("name", "pack"), [("a.log", bytes), ("a.log.1.gz", gzip.compress)])
def test_an_event_is_found_after_megabytes_of_text(ingest, name, pack):
    text = "".join(f"Loading asset {number}\n" for number in range(100_000))
    put(name, pack((text + short()).encode()))
    assert ingest() == {"stored": 1, "text_lines": 100_000}


def test_a_log_is_taken_up_once_it_has_an_event_and_then_grows(ingest, monkeypatch):
    put("Player.log", ENGINE * 2000)
    assert ingest() == {}
    with monkeypatch.context() as patch:
        patch.setattr("inference_events.ingest.logs.files.holds_events", pytest.fail)
        assert ingest() == {}
    append("Player.log", short() + "Unloading")
    assert ingest() == {"stored": 1, "text_lines": 6000}
    append("Player.log", " 3 assets\n" + short())
    assert ingest() == {"stored": 1, "text_lines": 1}


def test_logs_that_begin_with_the_same_text_are_told_apart(ingest):
    for model in range(3):
        put(f"{model}/Player.log", ENGINE + line(model))
    assert (ingest(), ingest.err) == ({"stored": 3, "text_lines": 9}, "")


@pytest.mark.parametrize("damaged", [short()[:9] + "\n", short()[1:], "12:00 I Unity " + line()])
def test_what_may_be_a_damaged_event_is_rejected_and_not_taken_for_text(ingest, damaged):
    put("Player.log", ENGINE + damaged + short())
    assert ingest() == {"stored": 1, "rejected": 1, "text_lines": 3}


def test_a_log_whose_events_all_follow_other_text_is_not_passed_over_in_silence(ingest):
    put("logcat.log", ENGINE + "12:00 I Unity " + line())
    assert ingest() == {"rejected": 1, "text_lines": 3}
    assert "logcat.log:4" in ingest.err
    assert "no text before it" in ingest.err


def test_text_in_json_lines_is_still_rejected(ingest):
    assert ingest(put("a.jsonl", "Loading\n" + short())) == {"stored": 1, "rejected": 1}


@pytest.mark.parametrize("name", ["a.jsonl", "a.log"])
@pytest.mark.parametrize("nul_count", [1, 70_000, 3_000_000])
def test_a_log_that_starts_with_nuls_loses_no_event(ingest, name, nul_count):
    put(name, "\0" * nul_count + line(0) + "\0" * nul_count + line(1))
    assert ingest() == {"stored": 2}
