"""Answers from setups and the rollup, against a plain GROUP BY over the `events` view."""

import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

from benchmarks.data import write_fleet_log
from inference_events import EventStore, Filters
from inference_events.records.times import format_time
from inference_events.reports import answers
from inference_events.reports.catalog import REPORTS
from inference_events.reports.request import Period, Request
from tests.ingest.support import put
from tests.reports.stores import short_event, sqlite_steps

START = datetime(2026, 3, 1, tzinfo=UTC)
# Events and bounds often meet, and so do both with midnight.
MOMENTS = [
    START + timedelta(hours=hours, microseconds=offset)
    for hours in range(0, 6 * 24, 6)
    for offset in (-1, 0)
]
LABELS = {"track": ["bay", "1.4", 'it\'s "odd"'], "match": ["m0", "m1", "m2"]}


@pytest.fixture
def store(cli, db):
    """The first log has too many matches to share them. The second has few, and shares them."""
    chance = random.Random(0)
    for name, extra_matches in (("many", 60), ("few", 0)):
        matches = LABELS["match"] * (1 + extra_matches // 6) + [
            f"x{n}" for n in range(extra_matches)
        ]
        lines = []
        for _ in range(300):
            labels = {"track": chance.choice(LABELS["track"]), "match": chance.choice(matches)}
            labels["seed"] = str(chance.random())
            own = {
                "event_id": str(UUID(int=chance.getrandbits(128), version=4)),
                "labels": {key: value for key, value in labels.items() if chance.random() < 0.6},
                "release": chance.choice(["1.4", "1.10", None]),
            }
            lines.append(
                short_event(chance.choice(MOMENTS).isoformat(), chance.choice("ab"), **own)
            )
        cli("ingest", put(f"{name}.jsonl", "".join(lines)))
    with EventStore() as store:
        yield store


def random_filters(chance):
    since, until = sorted(chance.sample(MOMENTS, 2))
    choices = LABELS | {"match": ["m0", "m1", "x3"]}
    return Filters(
        since=chance.choice([since, since, None]),
        until=chance.choice([until, until, None]),
        labels={
            key: chance.choice(values) for key, values in choices.items() if chance.random() < 0.4
        },
        release=chance.choice([None, None, None, "1.4"]),
    )


def plain(store, filters, select, group):
    """The answer from the events alone. Values are parameters, named after their position."""
    conditions = [("occurred_at >=", filters.since), ("occurred_at <", filters.until)]
    conditions = [(sql, format_time(time)) for sql, time in conditions if time]
    conditions += [("release =", filters.release)] if filters.release else []
    where = [f"{sql} :p{n}" for n, (sql, _) in enumerate(conditions)]
    where += [
        f"event_id IN (SELECT event_id FROM labels WHERE key = '{key}' AND value = :{key})"
        for key in filters.labels
    ]
    values = {f"p{n}": value for n, (_, value) in enumerate(conditions)} | dict(filters.labels)
    sql = f"SELECT {select} FROM events WHERE {' AND '.join(where) or 'true'} GROUP BY {group}"
    return Counter(tuple(row.values()) for row in store.query(sql, values))


def report(store, name, columns, filters, **options):
    rows = answers.rows(store, REPORTS[name].statement(Request(filters, **options)))
    return Counter(tuple(row[column] for column in columns.split()) for row in rows)


def test_random_time_and_label_filters_give_the_answers_of_a_plain_group_by(store):
    shared = store.query("SELECT 1 FROM setup_labels WHERE key = 'match' AND value = 'm0'")
    own = store.query(
        """SELECT 1 FROM setup_event_labels WHERE key = 'match' AND value = 'm0'
        AND setup_id NOT IN (SELECT setup_id FROM setup_labels WHERE key = 'match')"""
    )
    assert shared, "a label must be shared in one setup"
    assert own, "and lie with the event in another"

    chance = random.Random(1)
    for _ in range(25):
        filters = random_filters(chance)
        by_day = plain(store, filters, "day, count(*)", "day")
        assert report(store, "usage", "day events", filters) == by_day, filters
        totals = "model_hash, count(*), min(occurred_at), max(occurred_at)"
        models = report(store, "models", "model_hash events first_seen last_seen", filters)
        assert models == plain(store, filters, totals, "model_hash"), filters

        sets = plain(store, filters, "day, labels_json, count(*)", "day, labels_json")
        key, per = (
            chance.choice(["track", "match", None]),
            chance.choice([Period.DAY, Period.TOTAL]),
        )
        expected = Counter()
        for day, text, count in sets:
            labels = json.loads(text)
            whole = ", ".join(map("=".join, sorted(labels.items()))) or None
            expected[*([day] if per is Period.DAY else []), labels.get(key) if key else whole] += (
                count
            )
        columns = "day label events" if per is Period.DAY else "label events"
        split = report(
            store, "usage", columns, filters, by=(f"label:{key}" if key else "label",), per=per
        )
        assert split == Counter((*group, count) for group, count in expected.items()), (
            filters,
            key,
        )

        count = expected.total()
        spans = report(store, "history", "events", filters)
        assert sum(events for (events,) in spans.elements()) == count, filters
        assert len(list(store.events(*filters.where()))) == count, filters


def test_no_event_is_read_unless_a_bound_cuts_its_day_or_it_holds_the_label(cli, sqlite_db):
    """Ten times the events, on the same days and in the same setups, cost no more work."""
    large = f"{sqlite_db}.large"
    for db, count in ((sqlite_db, 400), (large, 4000)):
        lines = (
            short_event(
                (START + timedelta(days=10) * n / count).isoformat(),
                "ab"[n % 2],
                labels={"track": "bay", "match": str(n)},
            )
            for n in range(count)
        )
        cli("ingest", put(f"{count}.jsonl", "".join(lines)), "--db", db)

    def growth(*arguments):
        shown = cli("report", *arguments, "--show-sql").out
        return sqlite_steps(large, shown) - sqlite_steps(sqlite_db, shown)

    whole_days = ["--since", "2026-03-03", "--until", "2026-03-08", "--label", "track=bay"]
    for name in [*REPORTS.keys() - {"adoption"}, "usage --by label:track", "usage --by game"]:
        assert growth(*name.split()) == growth(*name.split(), *whole_days) == 0, name
    assert (
        0
        < growth("usage", "--since", "2026-03-02T12:00")
        < growth("usage", "--label", "match=7") / 10
    )


def test_a_fleets_usage_splits_by_game_release_platform_and_model(stores):
    stores.ingest(write_fleet_log(put("fleet.jsonl", ""), 200), at="2027-01-01")
    splits = {"game": "game_hash, game_name", "release": "release", "platform": "platform"}
    for by, columns in (splits | {"model": "model_hash"}).items():
        sql = f"""SELECT {columns}, count(*) AS events, count(*) AS uses FROM events
            GROUP BY {columns} ORDER BY events DESC, {columns}"""
        expected = stores.run("query", sql, "--format", "json").json
        assert stores.report("usage", "--by", by, "--per", "total") == expected
    table = stores.run("report", "usage", "--by", "game", "--per", "total").out.splitlines()
    assert table[0].split() == ["game", "events", "uses"]
    assert {row.split()[0] for row in table[1:]} == {"Kart", "Soccer"}
