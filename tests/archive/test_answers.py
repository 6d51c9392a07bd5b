"""With no cluster, every answer is the same after archiving."""

import re
from functools import partial
from pathlib import Path

import pytest

from inference_events.reports.catalog import REPORTS
from tests.archive.support import fleet
from tests.conftest import SAMPLES
from tests.processes import wait_until
from tests.reports.stores import game, hash_of
from tests.server.support import Server

pytestmark = pytest.mark.usefixtures("small_parts")
_TIMES = "--since 2026-03-02T09:30 --until 2026-03-05T15:00", "--until 2026-03-09T15:00"


@pytest.fixture
def match(cli, db, sql):
    """A store with all kinds of events. Gives a label that only a few early events have."""
    cli("ingest", fleet(), game(), "--keep-names")
    # Two models take turns within a day, which only the events can show.
    for hour, name in enumerate(("Hybrid", "Visual", "Hybrid"), 9):
        at = "--at", f"2026-03-03T{hour:02d}:00"
        cli("record", SAMPLES / f"{name}.onnx", "--behavior", "Striker", *at, "--label", "é=赤")
    first = "SELECT value FROM labels JOIN events USING (event_id) WHERE key = 'match'"
    return f"match={sql(f'{first} ORDER BY occurred_at LIMIT 1 OFFSET 70')[0][0]}"


@pytest.mark.parametrize(
    "before", ["2026-03-05T12:00", pytest.param("9000-01-01", marks=pytest.mark.slow)]
)
def test_reports_exports_and_diff(cli, match, before):
    splits = "usage --by label", "usage --by label:match", "adoption --by platform"
    reading = "overview", "behaviors", "usage", "history", "adoption", "recent", *splits
    filters = *_TIMES, "--label é=赤", "--label track=bay --game Kart"
    commands = [
        *(f"report {name} --format csv" for name in (*REPORTS, *splits)),
        *(f"report {name} {asked} --format csv" for name in reading for asked in filters),
        *(f"report {name} {_TIMES[0]} --label {match} --format csv" for name in REPORTS),
        f"export - --label {match}",
        *(f"export - {asked}" for asked in ("", *filters)),
        "diff " + " ".join(hash_of(SAMPLES / f"{name}.onnx") for name in ("Hybrid", "Visual")),
    ]
    usage = "SELECT * FROM daily_usage ORDER BY 1, 2, 4, 5, 6, 8, 9"

    def answers():
        found = {command: cli(*command.split(), status=None).out for command in commands}
        return found | {usage: cli("query", usage).out}

    expected = answers()
    assert all(expected.values())
    cli("db", "archive", "--before", before, "--to", "warehouse")
    assert answers() == expected


@pytest.mark.slow
def test_pages(cli, match):
    asked = "", "?since=2026-03-02T09:30", "?until=2026-03-05T15:00&game=Kart"
    paths = [
        f"{path}{query}" for path in ("/", "/games", "/models", "/pipeline") for query in asked
    ]

    def made(server, path):
        """On a busy machine a page may be late, and asks to be tried again."""
        answer = server.get(path)
        return None if b"not ready yet" in answer.body else answer

    def pages():
        with Server(keys="", read_keys="") as server:
            answers = [wait_until(partial(made, server, path)) for path in paths]
        assert {answer.status for answer in answers} == {200}
        cli("report", "--html", "page.html")
        texts = [
            *(answer.body.decode() for answer in answers),
            Path("page.html").read_text("utf-8"),
        ]
        # All but the time at which each was made.
        return [re.sub(r"20(?!26-03)\d\d-\d\d-\d\d[T ][\d:.]+", "", text) for text in texts]

    expected = pages()
    cli("db", "archive", "--before", "9000-01-01", "--to", "warehouse")
    assert pages() == expected
