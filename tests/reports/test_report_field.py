"""`report adoption`, and the models that players run outside their release."""

import random
from collections import Counter, defaultdict
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import func

from inference_events import EventStore, Privacy
from inference_events.records.times import format_time, now
from inference_events.reports import answers
from inference_events.reports.catalog import REPORTS
from inference_events.reports.request import Request
from inference_events.store.filters import Filters
from inference_events.store.views import DEFINITIONS
from tests.ingest.support import line, model_bytes, put, short
from tests.releases.support import hash_of, write_game
from tests.reports.test_cookbook import QUERIES

KART = {"origin": "live", "game": "Kart", "behavior": "Runner", "occurred_at": "2026-03-01"}


@pytest.fixture
def play(cli):
    def store(*events):
        text = "".join(short(model_bytes(seed), **KART | fields) for seed, fields in events)
        cli("ingest", put("live.jsonl", text), "--keep-names")

    return store


def test_a_share_is_of_the_sessions_of_its_release_and_behavior(db, cli, play, report):
    cli("ingest", write_game("Kart", seed=1), "--release", "v1.4")
    sessions = [(1, "a"), (1, "a"), (1, "b"), (1, "c"), (99, "c"), (99, "d"), (99, None)]
    play(
        *((seed, {"release": "1.4", "session_id": name}) for seed, name in sessions),
        (1, {"release": "1.10", "session_id": "e", "occurred_at": "2026-03-02"}),
        (99, {"release": "1.4", "session_id": "f", "platform": "editor"}),
        (1, {"release": "1.4", "behavior": "Boss"}),
    )
    columns = "release behavior_name model_hash sessions share events in_release"
    assert report("adoption", columns) == [
        ("1.4", "Boss", hash_of(1), 0, None, 1, 1),
        ("1.4", "Runner", hash_of(1), 3, 0.75, 4, 1),
        ("1.4", "Runner", hash_of(99), 2, 0.5, 3, 0),
        ("1.4", "Runner", hash_of(99), 1, 1, 1, 0),
        ("1.10", "Runner", hash_of(1), 1, 1, 1, None),
    ]
    assert report("adoption", "share", "--model", hash_of(99)[:8], "--release", "v1.4") == [
        (0.5,),
        (1,),
    ]
    header, *table = map(str.split, cli("report", "adoption").out.splitlines())
    assert header == [
        "release",
        "behavior",
        "model",
        "sessions",
        "share",
        "in_release",
        "last_seen",
    ]
    assert table[2][:6] == ["1.4", "Runner", hash_of(99)[:12], "2", "50.0%", "NO"]
    assert table[3][:2] == ["1.4", "(editor)"]


@pytest.mark.parametrize("by", ["platform", "device"])
def test_a_split_and_filters_give_what_a_plain_count_gives(db, cli, play, report, by):
    chance, events = random.Random(0), []
    for number in range(200):
        choices = {
            "event_id": [number],
            "platform": ["ios", "web", None],
            "inference_device": ["cpu", "gpu"],
            "game": ["Kart", "Other"],
            "occurred_at": ["2026-03-01T08:00Z", "2026-03-01T20:00Z", "2026-03-02T08:00Z"],
            "labels": [{"track": "bay"}, {"track": "bay", "n": str(chance.random())}, {}],
            "session_id": list("abcdefghijkl"),
        }
        events.append((chance.randrange(2), {k: chance.choice(v) for k, v in choices.items()}))
    play(*events)
    sessions = defaultdict(set)
    for seed, fields in events:
        if fields["labels"] and fields["occurred_at"] > "2026-03-01T12":
            whole = fields["game"], fields.get(by, fields["inference_device"])
            sessions[whole].add(fields["session_id"])
            sessions[*whole, seed].add(fields["session_id"])
    expected = [(*k[:2], len(v) / len(sessions[k[:2]])) for k, v in sessions.items() if len(k) == 3]
    options = "--by", by, "--since", "2026-03-01T12:00", "--label", "track=bay"
    found = report("adoption", f"game_name {by} share", *options)
    assert sorted(found, key=str) == sorted(expected, key=str)
    assert by in cli("report", "adoption", *options).out
    assert "platform|device" in cli("report", "adoption", "--by", "origin", status=2).err


def test_a_model_outside_its_release_is_a_problem_whichever_arrives_first(db, cli, play, report):
    def strays(*options):
        rows = report("problems", "code release model_hash message", *options)
        return [row[1:] for row in rows if row[0] == "model-not-in-release"]

    play(*((seed, {"release": name}) for seed in (1, 99) for name in ("1.4", "1.5", None)))
    assert strays() == []
    cli("ingest", write_game("Kart", seed=1), "--release", "v1.4")
    cli("ingest", put("editor.jsonl", line(game="Kart", release="1.4")))  # Unity's hash is another.
    [(release, model_hash, message)] = strays()
    assert (release, model_hash) == ("1.4", hash_of(99))
    assert f"{hash_of(99)[:12]} in release 1.4" in message
    assert strays("--release", "1.5") == strays("--game", "Other") == []
    play((7, {"release": "v1.4"}), (8, {"release": "1.4", "platform": "editor"}))
    assert {row[1][:7] for row in strays("--release", "v1.4")} == {"sha256:", hash_of(99)[:7]}
    assert len(strays()) == 2


def test_postgres_may_not_compare_every_event_with_every_setup(postgres_db, cli):
    cli("ingest", put("live.jsonl", short(model_bytes(1), **KART)), "--db", postgres_db)
    request, setting = Request(Filters()), func.current_setting("enable_nestloop").label("loops")
    with EventStore(postgres_db) as store:
        loops = {
            name: row["loops"]
            for name in ("adoption", "models")
            for row in answers.rows(store, REPORTS[name].statement(request).add_columns(setting))
        }
    assert loops == {"adoption": "off", "models": "on"}


def test_a_leading_v_is_dropped_only_before_a_digit_as_in_the_filter(db, cli, play, report):
    for name in ("vbeta", "V2"):
        cli("ingest", write_game("Kart", seed=1), "--release", name)
    play(*((1, {"release": name, "session_id": name}) for name in ("beta", "vbeta", "2", "vv2")))
    found = dict(report("adoption", "release in_release"))
    assert found == {"beta": None, "vbeta": 1, "2": 1, "vv2": None}


def test_reports_and_exports_filter_by_platform(db, cli, play, report):
    platforms = ("ios", "ios", "web")
    play(*((1, {"platform": name, "session_id": str(n)}) for n, name in enumerate(platforms)))
    assert report("adoption", "sessions", "--platform", "ios") == [(2,)]
    assert report("recent", "platform", "--platform", "web") == [("web",)]
    assert "Exported 2 events" in cli("export", "-", "--platform", "ios").err


def test_a_tag_and_the_games_own_version_are_one_release(db, cli, play, report, sql):
    for seed in (1, 2):
        cli("ingest", write_game("Kart", seed=seed), "--release", f"v1.{seed}")
    spelled = enumerate(["1.2", "v1.2", "V1.2"])
    play(*((seed, {"release": name, "session_id": n}) for n, name in spelled for seed in (2, 99)))
    assert report("adoption", "release sessions in_release") == sorted(
        [("1.2", 3, 1), ("1.2", 3, 0)], key=lambda row: hash_of(2 if row[2] else 99)
    )
    assert report("problems", "code") == [("model-not-in-release",)]
    assert report("changes", "change", "--from", "1.1", "--to", "1.2") == [("new weights",)]
    joined = (
        "SELECT count(*) FROM events e JOIN releases r USING (release_key) WHERE origin = 'live'"
    )
    assert sql(joined) == [(6,)]


def test_each_view_with_a_release_has_its_key():
    with_release = [
        v.selected_columns for v in DEFINITIONS.values() if "release" in v.selected_columns
    ]
    assert len(with_release) == 13
    assert all("release_key" in columns for columns in with_release)


def test_each_by_splits_the_rows_further(db, cli, play, report):
    chance = random.Random(0)
    events = [
        {
            "release": chance.choice(["1.0", "v1.0", "1.1"]),
            "platform": chance.choice(["ios", "web"]),
            "session_id": number,
            "labels": {"x": chance.choice("ab"), "match": str(number % 50)} if number % 9 else {},
        }
        for number in range(300)
    ]
    play(*((1, fields) for fields in events))
    values = {
        "release": lambda e: e["release"].lstrip("v"),
        "platform": lambda e: e["platform"],
        "label:x": lambda e: e["labels"].get("x"),
        "label:match": lambda e: e["labels"].get("match"),
    }
    for splits, columns in [
        (["release", "label:x"], "release label"),
        (["label:match", "platform", "label:x", "release"], "label platform label_2 release"),
    ]:
        expected = Counter(tuple(values[by](event) for by in splits) for event in events)
        rows = report("usage", f"{columns} uses", *(f"--by={by}" for by in splits))
        assert {row[:-1]: row[-1] for row in rows} == expected
    assert len(report("adoption", "platform device", "--by", "platform", "--by", "device")) == 4
    assert "only once" in cli("report", "usage", "--game", "A", "--game", "B", status=2).err


@pytest.mark.parametrize("origin", ["live", "log"])
@pytest.mark.parametrize("is_scanned", [False, True])
def test_players_on_old_builds_are_no_swaps_back(db, cli, sql, play, report, origin, is_scanned):
    seeds, start = [1, 2, 1], now() - timedelta(days=30)
    for number, seed in enumerate(seeds if is_scanned else ()):
        with patch(
            "inference_events.ingest.releases.checkouts.now",
            lambda n=number: start + timedelta(10 * n),
        ):
            cli("ingest", write_game("Kart", seed=seed), "--release", f"v1.{number}")
    played = [(day, build) for day in range(30) for build in {day // 10, day % 3 * day // 30}]
    times = (format_time(start + timedelta(day, 60 + 9000 * build)) for day, build in played)
    play(
        *(
            (seeds[build], {"origin": origin, "release": f"1.{build}", "occurred_at": time})
            for (_, build), time in zip(played, times, strict=True)
        )
    )
    assert report("history", "swap_back") == [(0,), (0,), (1,)]
    [changes] = [text for title, text in QUERIES.items() if title.startswith("When did a behavior")]
    asked = (f"-p{key}={Privacy().hash(KART[key])}" for key in ("game", "behavior"))
    assert len(sql(changes, *asked)) == 2


def test_a_games_scanned_state_decides_its_current_model(db, cli, play, report):
    cli("ingest", write_game("Kart", seed=1))
    soon = format_time(now() + timedelta(hours=9))
    play(*((99, {"origin": origin, "occurred_at": soon}) for origin in ("log", "live")))
    cli("record", "Kart/Assets/B.onnx", "--behavior", "Runner")
    assert report("behaviors", "model_hash origin") == [(hash_of(1), "unity-project")]


def test_some_players_of_a_release_on_the_old_model_are_no_swap_back(db, play, report):
    played = [(1, "1.0", "01"), (2, "1.1", "02"), (1, "1.1", "03"), (2, "1.1", "04")]
    play(*((seed, {"release": r, "occurred_at": f"2026-03-{day}"}) for seed, r, day in played))
    assert report("history", "swap_back events") == [(0, 2), (0, 2)]
