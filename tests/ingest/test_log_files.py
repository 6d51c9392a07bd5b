"""Logs as people and programs write them."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.data import unity_event
from inference_events import InputError, Privacy, build_event
from inference_events.ingest.logs import lines as log_lines
from inference_events.records.times import format_time, now
from inference_events.wire.decoder import Decoder
from tests.conftest import SAMPLES
from tests.ingest.support import line, lines, put, short

TWO = [unity_event(0), unity_event(1)]
SPELLINGS = {
    "windows": ("\ufeff" + lines("\n", 0, " \n", 1, "\n")).replace("\n", "\r\n").encode(),
    "joined": ("\ufeff" + line(0) + "\ufeff" + line(1)).encode(),
    "gzip": gzip.compress(line(0).encode()) + gzip.compress(line(1).encode()),
    "array": json.dumps(TWO).encode(),
    "indented array": ("\ufeff" + json.dumps(TWO, indent=2).replace("\n", "\r\n")).encode(),
    "lower case": re.sub(r'"\w+":', lambda key: key[0].lower(), lines(0, 1)).encode(),
    "NaN": (line(0, Note='"NaN', Loss=float("nan")) + line(1, Max=[-float("inf")])).encode(),
    "NaN in an array": json.dumps([item | {"Loss": float("nan")} for item in TWO]).encode(),
    "numbers with a point": re.sub(r'(?<=: )"?(\d)"?(?=,)', r"\1.0", lines(0, 1)).encode(),
    "extra fields": (line(0, labels=[1], Session={"a": None}) + line(1, names=5)).encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_events(cli, ingest, sql, spelling):
    put("clean.txt", lines(0, 1))
    cli("ingest", "clean.txt", "--db", "clean.db")
    put("a é/Events.JSON", SPELLINGS[spelling])
    assert ingest("a é")["stored"] == 2
    stored = "SELECT setup_id, labels_json FROM events ORDER BY 1, 2"
    assert sql(stored) == sql(stored, "--db", "clean.db")


def test_what_inspect_prints_is_an_event(cli, ingest, sql):
    printed = cli("inspect", SAMPLES / "Hybrid.onnx", "--format", "json", "--label", "a=own")
    put("event.json", printed.out)
    assert ingest(".", "--label", "a=batch", "--label", "b=batch") == {"stored": 1}
    assert sql("SELECT event_id, origin FROM events") == [(printed.json["event_id"], "record")]
    assert sql("SELECT key, value FROM labels ORDER BY 1") == [("a", "own"), ("b", "batch")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_is_a_log_whose_last_line_cannot_wait(ingest, monkeypatch, pack):
    def feed(text, *options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pack(text.encode()))))
        return ingest("-", *options)

    assert feed(lines(0, 0, '{"Behav')) == {"stored": 2, "rejected": 1}
    assert "standard input:3" in ingest.err
    assert feed(lines(0, 0, 1)) == {"stored": 1, "rejected": 2}
    assert feed(lines(0, 0, 1), "--log-identity", "path") == {"stored": 2}


def test_in_a_folder_other_json_is_passed_over_but_by_name_it_is_refused(ingest):
    put("package.json", '{\n  "name": "game"\n}')
    put("metrics.jsonl", '{"step": 1}\n')
    put("broken.json", "{")
    put("Player.log", "Sending nothing\n")
    assert ingest() == {}
    assert ingest("package.json") == {"rejected": 1}
    assert "is no event" in ingest.err


@pytest.mark.parametrize(
    ("content", "reason", "cause"),
    [
        (line().encode("utf-16"), "encoding", "UTF-16"),
        (line().encode("utf-16-be"), "encoding", "UTF-16"),
        (line().replace("ONNX", "Créé à").encode("cp1252"), "encoding", "UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "lfs-pointer", "git lfs pull"),
        (json.dumps(TWO, indent=1)[:-9].encode(), "invalid-json", "not valid JSON"),
        (lines(0, 1).replace("\n", "\r").encode(), "invalid-json", "line feed"),
        (b"\x1f\x8bnonsense", "corrupt", "gzip"),
        (gzip.compress(b"\n" * 40_000_000), "too-large", "inflates"),
        (line(Pad="x" * 3_000_000).encode(), "too-large", "limit of 1 MiB"),
        (line(Deep=0).replace("0}\n", "[" * 100_000 + "\n").encode(), "too-large", "nested"),
        (line(MemorySize=10**30).encode(), "invalid-value", "memory_size"),
        (line(BarracudaModelSource="a\0").encode(), "invalid-value", "NUL"),
        (line(occurred_at="03/04/2026").encode(), "invalid-value", "ambiguous"),
        (line(event_id=[1]).encode(), "invalid-value", "event_id"),
        (b'{"schema_version": 2, "behavior_hash": 0, "model": 0}', "unsupported-format", "newer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named_once(ingest, sql, content, reason, cause):
    path = put("events.jsonl", content)
    assert ingest(path) == {"rejected": 1}
    assert cause in ingest.err
    assert sql("SELECT reason FROM rejections") == [(reason,)]
    os.utime(path, (0, 0))
    assert ingest(path) == {"unchanged": 1}


def test_nan_in_a_text_stays(ingest, sql):
    ingest(put("events.jsonl", line(BarracudaModelSource='a\\" NaN', MemorySize=float("nan"))))
    assert sql("SELECT model_source, memory_size FROM events") == [('a\\" NaN', None)]


def test_utf16_is_noticed_in_a_folder(ingest):
    put("events.json", line().encode("utf-16"))
    assert ingest() == {"rejected": 1}


@pytest.mark.parametrize(
    ("name", "pack", "cause"),
    [
        ("Player.log", lambda text: text.encode("utf-16"), "UTF-16"),
        ("Player.log", lambda text: text.encode("utf-16-le"), "UTF-16"),
        ("Player.log", lambda text: b"Unity 6\n" + text.encode("utf-16"), "not a JSON object"),
        ("events.jsonl", lambda text: text.encode("utf-16"), "UTF-16"),
        ("events.jsonl.1.xz", lambda text: lzma.compress(text.encode()), "not with gzip"),
        ("Player.log.bz2", lambda text: bz2.compress(text.encode()), "not with gzip"),
        ("Player.log.1.gz", lambda text: gzip.compress(text.encode())[:200], "cut short"),
    ],
)
def test_a_log_in_a_folder_that_cannot_be_read_is_rejected(ingest, name, pack, cause):
    put(name, pack("".join(f"Loading asset {n}\n" for n in range(9000)) + line()))
    assert ingest()["rejected"] == 1
    assert cause in ingest.err


@pytest.mark.parametrize(
    "name",
    [
        "a.jsonl",
        "a.json",
        "output_log.txt",
        "logcat.txt",
        "a.log.old",
        "a.log.prev",
        "a.log.2026-01-31T10-00-00",
    ],
)
def test_a_first_event_is_found_however_late_it_comes(ingest, name):
    put(name, "".join(f'{{"frame": {n}, "pad": "{"x" * 9000}"}}\n' for n in range(150)) + line())
    assert ingest()["stored"] == 1


@pytest.mark.parametrize("name", ["events.csv", "events.parquet"])
def test_an_export_that_cannot_be_read_back_names_the_one_that_can(cli, ingest, name):
    ingest(put("a.jsonl", line()))
    cli("export", name)
    assert ingest(name) == {"rejected": 1}
    assert "JSON Lines" in ingest.err


@pytest.mark.parametrize("count", [1, 20])
def test_another_kind_is_rejected_and_unknown_keys_are_named(cli, ingest, sql, count):
    def events(name, **fields):
        return put(name, "".join(short(event_id=f"{name}{n}", **fields) for n in range(count)))

    assert ingest(events("a.jsonl", kind="load_failure")) == {"rejected": count}
    assert "kind" in ingest.err
    assert ingest(put("b.jsonl", line(kind="summary"))) == {"rejected": 1}
    assert ingest(events("c.jsonl", Kind="Use")) == {"stored": count}
    extra = events("d.jsonl", latency_ms=4.2, model="a.onnx")
    assert ingest(extra) == {"stored": count, "ignored_keys": ["latency_ms", "model"]}
    assert "keys ignored: a\\x1b" in cli("ingest", events("e.jsonl", **{"a\x1b": 1})).out


def test_a_time_in_the_future_is_rejected_unless_a_zone_explains_it(cli, ingest, sql):
    soon = format_time(now() + timedelta(hours=14))
    whole = build_event(SAMPLES / "Hybrid.onnx", occurred_at=datetime(2099, 1, 1, tzinfo=UTC))
    ahead = short(occurred_at="2099-01-01") + line(occurred_at="2099-01-01")
    put("a.jsonl", ahead + whole.model_dump_json())
    assert ingest(put("b.jsonl", short(occurred_at=soon)), "a.jsonl") == {
        "stored": 1,
        "rejected": 3,
    }
    assert "in the future" in ingest.err
    cli("record", SAMPLES / "Hybrid.onnx", "--at", "2099-01-01", status=2)
    assert sql("SELECT occurred_at FROM events") == [(soon,)]


def test_a_document_past_the_limit_is_refused(ingest, monkeypatch):
    monkeypatch.setattr(log_lines, "MAX_DOCUMENT_BYTES", 2**20)
    put("events.json", json.dumps(TWO * 2000))
    assert ingest() == {"rejected": 1}


def test_a_gzip_file_that_is_cut_short_gives_its_lines_now_and_the_rest_later(ingest, event_count):
    packed = gzip.compress(lines(*range(300)).encode())
    put("events.jsonl.gz", packed[: len(packed) // 2])
    counts = ingest()
    assert counts["rejected"] == 1
    assert 0 < counts["stored"] < 300
    put("events.jsonl.gz", packed)
    assert ingest() == {"stored": 300 - counts["stored"]}


def test_a_flood_of_bad_lines_is_kept_whole_but_not_printed_whole(ingest):
    assert ingest(put("events.jsonl", "x\n" * 500)) == {"rejected": 500}
    assert len(ingest.err.splitlines()) == 51


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-01T10:00:00Z",
        "2026-03-01 11:00+01:00",
        "2026-03-01T10:00:00.0000000Z",
        "1 March 2026 10:00",
        1772359200,
        1772359200000,
    ],
)
def test_times_in_other_spellings_mean_the_same(time):
    read = Decoder(Privacy(), {}).read(line(occurred_at=time).encode())
    assert read[0].occurred_at == "2026-03-01T10:00:00.000000Z"


def _replace_somewhere(value, new, chance):
    if not isinstance(value, dict | list) or not value or chance.random() < 0.15:
        return new
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed = value.copy()
    changed[key] = _replace_somewhere(value[key], new, chance)
    return changed


_OWN = build_event(SAMPLES / "Hybrid.onnx").model_dump(mode="json")
_JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists)


@given(st.sampled_from([_OWN, TWO[0] | {"event_id": 1, "occurred_at": 1}]), _JSON, st.integers())
def test_any_value_anywhere_gives_an_event_or_a_named_refusal(event, value, seed):
    changed = json.dumps(_replace_somewhere(event, value, random.Random(seed))).encode()
    try:
        outcome = Decoder(Privacy(), {}).read(changed)[0].content.id
    except InputError as error:
        outcome = error.advice
    assert outcome
