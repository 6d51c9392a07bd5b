"""What `POST /v1/events` stores, and what it answers."""

import codecs
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.utils import format_datetime

import pytest

from benchmarks.data import unity_event
from inference_events import EventStore, Privacy, build_event
from inference_events.records.times import format_time, now, parse_time
from tests.conftest import SAMPLES
from tests.ingest.support import put
from tests.server.support import RECORD_KEY, SHA256, Server, event, lines
from tests.store.support import everything_in, execute

MODEL = SAMPLES / "Hybrid.onnx"


def test_a_short_event_is_stored_whole_as_a_live_use(each_server, sql):
    time = format_time(now() - timedelta(days=3))
    launch = {"game": "Kart", "release": "1.4", "platform": "android", "session_id": "c41e"}
    sent = event(**launch, occurred_at=time, agent_count=7, inference_device="Burst")
    answer = each_server.post(sent | {"labels": {"track": "bay"}})
    assert answer.json == {"stored": 1, "duplicate": 0, "rejected": 0, "rejections": []}
    columns = """event_id, occurred_at, origin, is_use, game_hash, behavior_hash, release, platform,
        session_id, agent_count, inference_device, model_hash, labels_json"""
    assert sql(f"SELECT {columns} FROM events") == [
        (
            *(sent["event_id"], time, "live", 1, Privacy().hash("Kart"), Privacy().hash("Driver")),
            *("1.4", "android", "c41e", 7, "burst", f"sha256:{SHA256}", '{"track": "bay"}'),
        )
    ]


def test_every_shape_of_a_body_gives_the_same_events(server):
    events = [event(labels={"note": "é\n[{"}, agent_count=float("nan")) for _ in range(9)]
    plain = lines(*events)
    assert server.post(plain).counts == (9, 0, 0)
    shapes = [
        json.dumps(events).encode(),
        json.dumps(events, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + plain.replace(b"\n", b"\r\n\r\n"),
        plain.replace(b"event_id", b"EventId").replace(b"file_sha256", b"fileSHA256"),
        plain.strip(),
    ]
    for body in [*shapes, *map(gzip.compress, shapes), iter([plain[:99], plain[99:]])]:
        assert server.post(body).counts == (0, 9, 0)
    assert server.post(json.dumps(events[0], indent=2).encode()).counts == (0, 1, 0)
    assert server.post([]).counts == (0, 0, 0)


def test_every_spelling_of_a_log_is_taken(each_server, sql):
    own = build_event(MODEL)
    answer = each_server.post(lines(own.model_dump_json(), unity_event(0), event()), RECORD_KEY)
    assert answer.counts == (3, 0, 0)
    assert sorted(sql("SELECT origin FROM events")) == [("live",), ("live",), ("record",)]
    with EventStore() as store:
        assert store.get(own.event_id) == own


@pytest.mark.parametrize("good_count", [2, 20])
def test_bad_events_are_rejected_alone_and_kept_once(each_server, sql, good_count):
    first, *others = (event() for _ in range(good_count))
    bad = ["{cut", event(file_sha256="9b"), "5", event(release="a\0"), '{"behavior": "\\ud800"}']
    body = lines(first, "", *bad, first | {"behavior": "Other"}, *others)
    reasons = [
        "invalid-json",
        "invalid-value",
        "invalid-json",
        "invalid-value",
        "invalid-json",
        "conflict",
    ]
    for counts in [(good_count, 0, 6), (0, good_count, 6)]:
        answer = each_server.post(body)
        assert (answer.counts, answer.rejections) == (counts, list(enumerate(reasons, 1)))
    assert "file_sha256" in answer.json["rejections"][1]["detail"]
    kept = sql("SELECT reason, batch_id, resolved_at FROM rejections ORDER BY 1")
    assert kept == [(reason, None, None) for reason in sorted(reasons)]


def test_an_item_that_is_no_event_or_no_json_leaves_its_array_whole(server):
    assert server.post([event(), 5, None, [], event()]).counts == (2, 0, 3)
    for bad in (
        b'{"behavior": "\\ud800"}',
        b'{"behavior": "\xff"}',
        b"{a: 1}",
        b"[" * 5000 + b"]" * 5000,
    ):
        body = b"[%b, %b,\n%b]" % (lines(event(release='",]')), bad, lines(event()))
        answer = server.post(body)
        assert (answer.counts, answer.rejections[0][0]) == ((2, 0, 1), 1)


def test_a_body_without_events_is_refused_with_its_cause(server, sql):
    whole = lines(event())
    causes = {
        b"": "empty",
        b"hello\nworld": "holds no events",
        b"5": "single value",
        whole[:-5]: "truncated",
        b"[\n" + whole[:-1] + b",\n" + whole: "truncated",
        whole.decode().encode("utf-16"): "UTF-8",
        gzip.compress(whole)[:-9]: "gzip",
        b"[" * 100_000: "nested",
    }
    for body, cause in causes.items():
        answer = server.post(body)
        assert (answer.status, cause in answer.json["detail"]) == (400, True), answer
    assert sql("SELECT count(*) FROM events") == [(0,)]


def test_an_event_without_an_id_is_told_by_its_text_if_that_can_tell(server):
    timed, bare = event(event_id=None, occurred_at=format_time(now())), event(event_id=None)
    assert server.post([timed, timed, bare]).counts == (3, 0, 0)
    assert server.post([bare, timed, timed]).counts == (1, 2, 0)


def test_players_who_say_the_same_in_one_second_are_asked_for_ids(each_server, sql):
    same = event(event_id=None, occurred_at=int(now().timestamp()))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(each_server.post, [same] * 20))
    assert sorted(answer.counts for answer in answers) == [(0, 0, 1)] * 19 + [(1, 0, 0)]
    assert "event_id" in each_server.post(same).json["rejections"][0]["detail"]
    assert sql("SELECT reason FROM rejections") == [("ambiguous",)]
    assert each_server.post([same | {"session_id": n} for n in range(20)]).counts == (20, 0, 0)


@pytest.mark.parametrize("is_posted_first", [True, False])
@pytest.mark.parametrize(
    "spell", [lambda **f: event(event_id=None, **f), lambda **f: unity_event() | f]
)
def test_events_that_are_both_logged_and_posted_are_stored_once(
    each_server, cli, sql, is_posted_first, spell
):
    events = [spell(occurred_at=int(now().timestamp()) - n) for n in range(1000)]
    fast_clock = {"Sent-At": format_time(now() + timedelta(hours=2))}

    def post():
        assert each_server.post(events, RECORD_KEY, fast_clock).counts[2] == 0

    steps = [lambda: cli("ingest", put("a.jsonl", lines(*events))), post]
    for step in reversed(steps) if is_posted_first else steps:
        step()
    assert sql("SELECT count(*) FROM events") == [(1000,)]


@pytest.mark.parametrize("count", [1, 20])
def test_another_kind_is_rejected_and_the_receipt_names_unknown_keys(each_server, count):
    def post(**fields):
        return each_server.post([event(**fields) for _ in range(count)])

    assert post(kind="load_failure").counts == (0, 0, count)
    for _ in range(2):
        assert post(latency_ms=4.2, model="a").json["ignored_keys"] == ["latency_ms", "model"]
        assert post(kind="use").json.keys() == {"stored", "duplicate", "rejected", "rejections"}


@pytest.mark.parametrize("skew", [timedelta(days=-20_000), timedelta(hours=3), timedelta(4000)])
def test_a_wrong_clock_is_corrected_and_its_retry_is_a_duplicate(server, sql, skew):
    start = now()
    sent = event(occurred_at=format_time(start + skew - timedelta(hours=5)))
    assert server.post(sent, headers={"Sent-At": format_time(start + skew)}).counts == (1, 0, 0)
    [(stored,)] = sql("SELECT occurred_at FROM events")
    assert start <= parse_time(stored) + timedelta(hours=5) <= now()
    for retry in ({"Date": format_datetime(start + skew + timedelta(minutes=9))}, {}):
        assert server.post(sent, headers=retry).counts == (0, 1, 0)
    assert sql("SELECT occurred_at FROM events") == [(stored,)]


def test_a_right_clock_is_left_alone_and_an_impossible_time_becomes_the_arrival(server, sql):
    start, right = now(), format_time(now() - timedelta(days=30))
    times = [right, "1970-01-01", "0001-01-01", "9999-12-31", format_time(start + timedelta(0.1))]
    sent_at = {"Sent-At": format_time(start - timedelta(seconds=5))}
    assert server.post([event(occurred_at=t) for t in times], headers=sent_at).counts == (5, 0, 0)
    assert server.post(event(occurred_at="9999-12-31"), headers={"Sent-At": "0001-01-01"}).counts[0]
    first, *others = (time for (time,) in sql("SELECT occurred_at FROM events ORDER BY 1"))
    assert first == right
    assert all(start <= parse_time(time) <= now() for time in others)
    assert "Sent-At" in server.post(event(), headers={"Sent-At": "03/04/2026"}).json["detail"]


def test_a_whole_event_keeps_its_time_or_is_rejected(server, sql):
    times = now() - timedelta(days=9), parse_time("2001-01-01"), now() + timedelta(days=9)
    events = (build_event(MODEL, occurred_at=time).model_dump_json() for time in times)
    answer = server.post(lines(*events), RECORD_KEY, {"Sent-At": "2020-01-01"})
    assert answer.rejections == [(1, "invalid-value"), (2, "invalid-value")]
    assert sql("SELECT occurred_at FROM events") == [(format_time(times[0]),)]


def test_an_export_brings_its_events_and_nothing_else(cli, sql, tmp_path):
    cli("ingest", SAMPLES / "Godot.onnx", "--keep-names", "--db", "old.db")
    cli("export", "old.jsonl", "--keep-names", "--db", "old.db")
    [exported] = map(json.loads, (tmp_path / "old.jsonl").read_text("utf-8").splitlines())
    assert exported["locations"]
    with Server("--keep-names") as server:
        forged = {"origin": "training", "training": {"run_hash": "aa" * 32, "reward": 1e308}}
        assert server.post(exported | forged, RECORD_KEY).counts == (1, 0, 0)
    assert sql("SELECT origin, run_hash FROM events") == [("live", None)]
    assert sql("SELECT name FROM store_names") == [("Godot",)]
    assert sql("SELECT count(*) FROM locations") == [(0,)]


def test_a_collector_for_games_alone_learns_nothing_of_models(sql):
    with Server("--short-only") as server:
        answer = server.post(
            lines(build_event(MODEL).model_dump_json(), unity_event(0), event()), RECORD_KEY
        )
    assert answer.rejections == [(0, "unsupported-format"), (1, "unsupported-format")]
    assert sql("SELECT model_hash FROM models") == [(f"sha256:{SHA256}",)]


def test_names_are_hashed_with_the_secret_step_and_no_address_is_kept(db, sql, monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", "secret")
    hashed = event(behavior=None, behavior_hash=Privacy().hash("Driver"))
    with Server() as server:
        forwarded = {"X-Forwarded-For": "203.0.113.77"}
        answer = server.post(
            [event(game="Kart"), hashed, {"behavior": "Driver"}], headers=forwarded
        )
        assert answer.counts == (2, 0, 1)
        server.post(b"junk", key="wrong", headers=forwarded)
        kept = everything_in(db) + server.log + server.get("/metrics", "read-key-1").body.decode()
    assert sql("SELECT DISTINCT behavior_hash FROM events") == [(Privacy("secret").hash("Driver"),)]
    assert not [text for text in ("Kart", "Driver", "203.0.113", "write-key") if text in kept]


def test_rejections_are_one_problem_for_a_week_and_move_with_the_store(db, cli, monkeypatch):
    def problems(*options):
        rows = cli("report", "problems", "--format", "json", *options).json
        return [(row["code"], row["message"][:30], row["location_hash"]) for row in rows]

    with Server() as server:
        server.post([event(file_sha256=str(n)) for n in range(30)])
    assert problems() == [("invalid-value", "Collectors have rejected 30 of", None)]
    cli("export", "all.jsonl")
    with monkeypatch.context() as keyed:
        keyed.setenv("INFERENCE_EVENTS_HASH_KEY", "secret")
        cli("ingest", "all.jsonl", "--db", "moved.db")
        assert problems("--db", "moved.db") == problems()
    long_ago = format_time(now() - timedelta(days=8))
    execute(db, f"UPDATE store_rejections SET rejected_at = '{long_ago}'")
    with Server():
        assert problems() == []
