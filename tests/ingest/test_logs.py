"""A log's life: it grows, is rotated, replaced and repaired."""

import gzip
import shutil
from pathlib import Path

import pytest

from inference_events.ingest.logs import chunks, recognition
from tests.ingest.support import append, line, lines, put

BAD = "{not json}\n"
LOG = "events.jsonl"


@pytest.fixture(autouse=True)
def _short_commits(monkeypatch):
    monkeypatch.setattr(chunks, "LINES_PER_COMMIT", 2)
    monkeypatch.setattr("inference_events.ingest.logs.lines.LINES_IN_GROUP", 2)


def test_a_log_that_grew_is_read_from_where_it_stopped(ingest, event_count):
    put(LOG, lines(0, 0, 1))
    assert [ingest(), ingest()] == [{"stored": 3}, {"unchanged": 1}]
    append(LOG, lines(0, 1))
    assert ingest() == {"stored": 2}
    assert event_count() == 5


def test_a_renamed_or_gzipped_log_adds_only_what_is_new_in_it(ingest, event_count):
    put(LOG, lines(0, 0, 1))
    ingest()
    append(LOG, lines(2))
    Path(LOG).rename(f"{LOG}.1")
    put(LOG, lines(3))
    assert ingest() == {"stored": 2}
    put(f"{LOG}.2.gz", gzip.compress(Path(f"{LOG}.1").read_bytes()))
    Path(LOG).replace(f"{LOG}.1")
    assert ingest() == {"unchanged": 2}
    assert event_count() == 5


@pytest.mark.parametrize(
    ("models", "unsure"),
    [((5, 6, 7), 0), ((0, 1, 7, 8), 2), ((0,), 1), ((0, 9, 2), 2), ((1, 2), 2)],
)
def test_a_replaced_log_may_have_been_edited_or_written_anew(ingest, event_count, models, unsure):
    put(LOG, lines(0, 1, 2))
    ingest()
    put(LOG, lines(*models))
    counts = ingest()
    assert (counts.get("stored", 0), counts.get("rejected", 0)) == (len(models) - unsure, unsure)
    append(LOG, lines(2))
    assert ingest(".", "--log-identity", "path") == {"stored": unsure + 1}
    assert event_count() == 4 + len(models)


def test_copies_that_grow_apart_share_only_their_past(ingest):
    shutil.copy(put("a.jsonl", lines(0, 1)), "b.jsonl")
    assert ingest(".", "--log-identity", "content") == {"stored": 2, "duplicate": 2}
    append("a.jsonl", lines(2, 3))
    append("b.jsonl", lines(2, 3))
    assert ingest(".", "--log-identity", "content") == {"stored": 2, "duplicate": 2}
    append("a.jsonl", lines(5, 6))
    append("b.jsonl", lines(4))
    assert ingest() == {"stored": 3}


def test_a_half_written_last_line_waits_but_a_whole_one_needs_no_newline(ingest, event_count):
    put(LOG, lines(0) + line(1)[:100])
    assert ingest() == {"stored": 1, "waiting": 1}
    append(LOG, line(1)[100:-1])
    assert ingest() == {"stored": 1}
    append(LOG, "\n" + line(1))
    assert ingest() == {"stored": 1}
    assert event_count() == 3


def test_a_bad_line_is_named_and_fails_one_run_only(ingest, sql):
    put(LOG, lines(0, "\n", BAD, 1))
    assert ingest() == {"stored": 2, "rejected": 1}
    assert f"{LOG}:3: is not a JSON object" in ingest.err
    append(LOG, lines(2))
    assert ingest() == {"stored": 1}
    assert sql("SELECT reason, line, resolved_at FROM rejections") == [("invalid-json", 3, None)]


@pytest.mark.parametrize(
    ("before", "after", "stored", "open_rejections"),
    [
        ((0, BAD, 1, 0), (0, 0, 1, 0), 1, 0),
        ((BAD, 1, 1), (1, 1, 1, 2), 2, 0),
        ((0, BAD, 1), (0, 1), 0, 0),
        ((0, 1, BAD), (0, 1), 0, 0),
        ((0, BAD, 1, "[\n", 2), (0, 5, 6, 7, 1, "[\n", 2), 3, 1),
    ],
)
def test_a_repair_stores_the_repaired_lines_alone(
    ingest, sql, before, after, stored, open_rejections
):
    put(LOG, lines(*before))
    ingest()
    put(LOG, lines(*after))
    assert ingest() == ({"stored": stored} if stored else {"unchanged": 1})
    assert sql("SELECT count(*) - count(resolved_at) FROM rejections") == [(open_rejections,)]
    append(LOG, lines(9))
    assert ingest() == {"stored": 1}


def test_a_known_id_is_a_duplicate_or_a_conflict(ingest, sql):
    first = line(0, event_id="e1", occurred_at="2026-01-01")
    put("a.jsonl", first + first)
    assert ingest() == {"stored": 1, "duplicate": 1}
    others = [line(0, event_id="e1"), line(1, event_id="e1"), first.replace("01-01", "01-02")]
    put("b.jsonl", lines(*others, line(0, event_id=2), line(0, event_id=3), line(1, event_id=3)))
    assert ingest("b.jsonl", "--label", "a=b") == {"stored": 2, "duplicate": 1, "rejected": 3}
    assert sql("SELECT reason, line FROM rejections ORDER BY 2") == [
        ("conflict", n) for n in (2, 3, 6)
    ]


def test_an_event_without_a_time_takes_that_of_its_first_ingest(ingest, sql):
    put("a.jsonl", line(0, event_id=1))
    ingest()
    [(first, recorded)] = sql("SELECT occurred_at, recorded_at FROM events")
    put("b.jsonl", line(1) + line(0, event_id=1))
    ingest()
    assert sql("SELECT min(occurred_at), count(*) FROM events") == [(first, 2)]
    assert first == recorded


def test_pruned_lines_do_not_come_back(cli, ingest, event_count):
    put("a.jsonl", line(0, event_id=1) + line(1))
    ingest()
    cli("db", "prune", "--yes", "--before", "2999-01-01")
    put("a.jsonl.1.gz", gzip.compress(Path("a.jsonl").read_bytes()))
    put("b.jsonl", line(2) + line(0, event_id=1))
    assert ingest() == {"stored": 1, "duplicate": 1, "unchanged": 2}
    assert event_count() == 1


def test_after_a_move_to_another_store_the_same_log_adds_nothing(cli, ingest):
    put(LOG, lines(0, 0, 1))
    cli("ingest", LOG, "--db", "old.db")
    cli("export", "moved.jsonl", "--db", "old.db")
    assert [ingest("moved.jsonl"), ingest(LOG)] == [{"stored": 3}, {"duplicate": 3}]


def test_a_log_that_is_rewritten_between_the_two_passes_is_planned_again(ingest, monkeypatch):
    put(LOG, lines(0, 1))
    ingest()
    append(LOG, lines(2))
    plan, rewrites = recognition.as_that_log, [lines(4, 5, 6, 7)]

    def plan_and_rewrite(*arguments):
        if rewrites:
            put(LOG, rewrites.pop())
        return plan(*arguments)

    monkeypatch.setattr(recognition, "as_that_log", plan_and_rewrite)
    assert ingest() == {"stored": 4}
