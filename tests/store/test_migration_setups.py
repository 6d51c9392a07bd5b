"""What revision 0002 makes of unusual profiles, which are added to the kept store by hand."""

import json
from itertools import product
from uuid import uuid4

import pytest

from inference_events.records.ids import digest
from inference_events.store.streams.setups import MAX_EXTRA_SETUPS, MAX_SHARED_VALUES
from tests.store import released
from tests.store.support import execute

TIME = "2024-05-06T07:08:09.000000Z"
MODEL, FILE = "a" * 64, "b" * 64


@pytest.fixture
def old(db):
    released.copy_kept_store(db)
    return db


def add(db, label_sets, *, origin="log", model=MODEL, file=FILE, time=TIME):
    """An event for each set of labels, in the rows that format 0001 had for it."""
    model_id = digest(model, file)
    [(spec_id,)] = execute(db, "SELECT min(id) FROM store_specs WHERE spec_origin = 'model'")
    content_id = digest(model_id, origin)
    content = content_id, model_id, spec_id, 1, origin, "c" * 64
    profiles = {digest(content_id, dict(sorted(item.items()))): item for item in label_sets}
    tables = {
        "store_models": [(model_id, model, "generic", None, file, *[None] * 14)],
        "store_profiles": [
            (key, *content, json.dumps(labels, sort_keys=True), *[None] * 6, time, time)
            for key, labels in profiles.items()
        ],
        "store_labels": [
            (key, *pair) for key, labels in profiles.items() for pair in labels.items()
        ],
        "store_events": [(str(uuid4()), time, time, key) for key in profiles],
    }
    with released.connect(db) as connection:
        for table, rows in tables.items():
            released.insert(connection, table, rows)
        connection.commit()


@pytest.fixture
def upgrade(cli, old):
    def run():
        before = released.released_views(old)
        cli("db", "upgrade")
        released.assert_views_hold(old, before)

    return run


def test_only_a_label_with_too_many_values_leaves_the_setup(old, upgrade, sql):
    many = MAX_SHARED_VALUES + 1
    add(old, [{"few": str(n % MAX_SHARED_VALUES), "many": str(n)} for n in range(many)])
    add(old, [{"build": str(n)} for n in range(many)], origin="file", model="d" * 64)
    upgrade()
    shared = """SELECT key, labels_vary, count(*) FROM setups JOIN setup_labels USING (setup_id)
        WHERE key IN ('few', 'many', 'build') GROUP BY 1, 2 ORDER BY 1"""
    assert sql(shared) == [("build", 0, many), ("few", 1, MAX_SHARED_VALUES)]


def test_labels_that_multiply_add_a_bounded_number_of_setups(old, upgrade, sql):
    values = list(map(str, range(17)))
    add(old, [dict(zip("xyz", item, strict=True)) for item in product(values, repeat=3)])
    upgrade()
    setups = f"""SELECT labels_vary, count(*), sum(event_count) FROM setups
        WHERE model_hash = '{MODEL}' GROUP BY 1 ORDER BY 1"""
    whole = MAX_EXTRA_SETUPS + 1
    assert sql(setups) == [(0, whole, whole), (1, 1, 17**3 - whole)]


def test_a_model_with_several_files_is_shown_by_the_same_one(old, upgrade, sql):
    for number in range(8):
        for file in ("e" * 64, "f" * 64, "0" * 64):
            labels = [{"match": f"{number}.{n}"} for n in range(5)]
            add(old, labels, model=str(number) * 64, file=file)
    upgrade()
    assert sql("SELECT count(*) FROM setups WHERE labels_vary = 1") > [(8,)]


def test_a_file_that_has_held_two_models_joins_neither(old, upgrade, sql):
    add(old, [{}])
    add(old, [{}], model="d" * 64, time="2025-01-01T00:00:00.000000Z")
    upgrade()
    rows = sql(f"SELECT * FROM store_files WHERE file_sha256 = '{FILE}'")
    assert rows == [(FILE, MODEL, None, None)]


def test_postgres_cuts_only_a_busy_month_into_days(cli, postgres_db):
    released.copy_kept_store(postgres_db)
    add(postgres_db, [{}], time="2024-04-30T23:59:59.999999Z")
    add(postgres_db, [{}], model="d" * 64, time="2024-05-01T00:00:00.000000Z")
    execute(
        postgres_db,
        f"""INSERT INTO store_events SELECT md5(n::text)::uuid, '{TIME}', '{TIME}', profile_id
        FROM generate_series(1, 100000) n, (SELECT * FROM store_events LIMIT 1) any_event""",
    )
    # The partitions follow UTC, whatever the server's zone is.
    cli("db", "upgrade", "--db", f"{postgres_db}?options=-cTimeZone%3DAsia/Tokyo")
    partitions = """SELECT tableoid::regclass::text, count(*) FROM store_events
        WHERE occurred_at BETWEEN '2024-01-01' AND '2025-01-01' GROUP BY 1 ORDER BY 1"""
    assert execute(postgres_db, partitions) == [
        ("store_events_2024_04", 1),
        ("store_events_2024_05_01", 1),
        ("store_events_2024_05_06", 100_000),
    ]
