"""Every store that a release wrote opens whole."""

import json
import shutil
from collections import defaultdict

import pytest

from inference_events import EventStore
from tests.store.fixture import FIXTURES, content_of, holds, write_field_sources, write_sources
from tests.store.released import REMOVED_VIEWS

RELEASED = sorted(path.stem for path in FIXTURES.glob("*.db"))


@pytest.fixture(params=RELEASED)
def kept(request, cli):
    shutil.copy(FIXTURES / f"{request.param}.db", "inference-events.db")
    cli("db", "upgrade")
    content = defaultdict(list)
    for line in (FIXTURES / f"{request.param}.jsonl").read_text("utf-8").splitlines():
        name, row = json.loads(line)
        if name not in REMOVED_VIEWS:
            content[name].append({key: row[key] for key in row if key != "profile_id"})
    return content


def test_its_events_and_views_hold_what_they_held(kept):
    with EventStore() as store:
        content = content_of(store)
    assert {"store.events()", "events", "findings", "rejections"} <= set(kept)
    for name, rows in kept.items():
        assert len(content[name]) == len(rows), name
        assert all(any(holds(found, row) for found in content[name]) for row in rows), name


def test_what_it_has_read_is_not_stored_again(cli, kept):
    write_sources()
    write_field_sources()
    folders = ["studio", "field"] if "setups" in kept else ["studio"]
    summary = cli("ingest", *folders, "--format", "json", status=None).json
    assert summary["stored"] == 0
    assert summary["duplicate"] > 0


def test_its_events_can_be_archived(cli, kept):
    expected = cli("export", "-").out
    assert "Archived 0" not in cli("db", "archive", "--before", "9000-01-01", "--to", "w").out
    assert cli("export", "-").out == expected
    write_sources()
    assert cli("ingest", "studio", "--format", "json", status=None).json["stored"] == 0
