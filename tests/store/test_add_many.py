"""The write path: batches, labels that vary, and the rollup."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache
from random import Random
from uuid import UUID

import pytest

from inference_events import EventStore, InputError, build_event
from tests.conftest import SAMPLES

START = datetime(2026, 1, 30, tzinfo=UTC)
FROM_EVENTS = (
    "count(*) AS event_count, min(occurred_at) AS first_seen, max(occurred_at) AS last_seen"
)
TOTALS = "event_count, first_seen, last_seen"
GRAIN = "day, game_hash, release, platform, behavior_hash, model_hash, inference_device"
AGREEING = {
    f"SELECT day, setup_id, {TOTALS} FROM daily_usage_by_setup": f"day, setup_id, {FROM_EVENTS}",
    f"SELECT setup_id, {TOTALS} FROM setups": f"setup_id, {FROM_EVENTS}",
    f"SELECT {GRAIN}, events FROM daily_usage": f"{GRAIN}, count(*)",
    "SELECT * FROM days": "day, min(occurred_at), max(occurred_at)",
}


@pytest.fixture
def store(db):
    with EventStore(db) as opened:
        yield opened


@cache
def _example():
    return build_event(SAMPLES / "Hybrid.onnx")


def event(number, hours=0, **fields):
    own = {"event_id": UUID(int=number), "occurred_at": START + timedelta(hours=hours)}
    return _example().model_copy(update=own | fields)


def rows(store, sql):
    return Counter(tuple(row.values()) for row in store.query(sql))


def assert_the_counts_are_those_of_the_events(store):
    for counted, columns in AGREEING.items():
        keys = [name for name in columns.split(", ") if "(" not in name]
        expected = f"SELECT {columns} FROM events GROUP BY {', '.join(keys)}"
        assert rows(store, counted) == rows(store, expected), counted


def test_it_says_which_events_were_new(store):
    assert store.add_many(iter([event(1), event(2), event(1)])) == [True, True, False]
    assert store.add_many([event(3), event(2)]) == [True, False]
    assert store.add_many([]) == []
    assert_the_counts_are_those_of_the_events(store)


@pytest.mark.parametrize("first", [event(1), event(2)])
def test_a_conflict_stores_nothing(store, first):
    store.add(event(1))
    with pytest.raises(InputError, match=str(first.event_id)):
        store.add_many([event(2), event(3), first.model_copy(update={"inference_device": "gpu"})])
    assert list(store.events()) == [event(1)]
    assert store.add_many([event(2), event(3)]) == [True, True]


@pytest.mark.parametrize("game_hash", [None, "ab" * 32])
def test_sessions_and_labels_with_many_values_make_no_setups(store, game_hash):
    events = [
        event(
            n,
            game_hash=game_hash,
            session_id=f"s{n // 5}",
            agent_count=n,
            labels={"match": f"é{n // 5}", "track": "ab"[n % 2]},
        )
        for n in range(500)
    ]
    store.add_many(events)
    assert list(store.events()) == events
    assert rows(store, "SELECT key, value FROM setup_labels") == {
        ("track", "a"): 1,
        ("track", "b"): 1,
    }
    assert rows(store, "SELECT count(DISTINCT labels_json), count(*) FROM events") == {
        (200, 500): 1
    }


def test_labels_that_multiply_stop_making_setups(store, monkeypatch):
    monkeypatch.setattr("inference_events.store.streams.setups.MAX_EXTRA_SETUPS", 10)
    events = [event(n, labels={"a": str(n % 10), "b": str(n // 10)}) for n in range(100)]
    for part in (events[:5], events[5:]):
        store.add_many(part)
    assert rows(store, "SELECT count(*) FROM setups") == {(6,): 1}
    assert list(store.events()) == events


def test_the_views_agree_through_random_batches_and_prunes(store, monkeypatch):
    monkeypatch.setattr("inference_events.store.streams.setups.MAX_SHARED_VALUES", 3)
    random, kept, taken = Random(0), {}, {}
    for round_ in range(12):
        batch = [
            taken.get(number)
            or event(
                number,
                random.uniform(0, 120),
                release=random.choice([None, "1"]),
                labels={key: str(random.randrange(5)) for key in "ab" if random.random() < 0.6},
            )
            for number in random.sample(range(300), random.choice([1, 2, 40]))
        ]
        assert store.add_many(batch) == [item.event_id.int not in taken for item in batch]
        kept |= {item.event_id: item for item in batch if item.event_id.int not in taken}
        taken |= {item.event_id.int: item for item in batch}
        if round_ % 4 == 3:
            before = START + timedelta(hours=random.uniform(20, 70))
            old = [key for key, item in kept.items() if item.occurred_at < before]
            assert store.prune(before) == len(list(map(kept.pop, old)))
        assert_the_counts_are_those_of_the_events(store)

    assert {item.event_id: item for item in store.events()} == kept
    labels = Counter(
        (str(key), *pair) for key, item in kept.items() for pair in item.labels.items()
    )
    assert rows(store, "SELECT * FROM labels") == labels


@pytest.mark.parametrize(
    "text", ["NULL", "null", "a\nb\t\x01", '"{,}"', "\\n\\", "it's 100%s", "é🎮"]
)
def test_text_is_stored_as_it_is(store, text):
    written = event(1, release=text, session_id=text, labels={text: text}, agent_count=None)
    store.add(written)
    assert list(store.events()) == [written]
