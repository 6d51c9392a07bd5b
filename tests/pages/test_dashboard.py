"""The page as a file. `test_dashboard_browser.py` has what only a browser can show."""

import re
from pathlib import Path

import pytest

from benchmarks.data import unity_event, write_unity_log
from inference_events.pages import dashboard
from tests.conftest import ROOT, SAMPLES
from tests.ingest.support import line, put
from tests.reports.stores import game, train


def page_of(cli, *options):
    assert cli("report", "--html", "page.html", *options).err.startswith("Wrote page.html")
    return Path("page.html").read_text("utf-8")


def bars(page):
    found = re.findall(r'x="([\d.]+)%" width="([\d.]+)%" y="(\d+)" height="24"', page)
    return [tuple(map(float, bar)) for bar in found]


def test_both_databases_give_the_same_page(cli, stores):
    game()
    train({100: 1, 200: 2})
    write_unity_log(Path("log.jsonl"), 80, models=7)
    stores.ingest(".", at="2026-04-01")
    for options in ([], ["--since", "2026-03-01", "--origin", "log"]):
        one, other = (page_of(cli, *options, "--db", db) for db in stores.targets)
        assert one == other
        assert ('id="training"' in one) == (not options)


def test_without_kept_names_the_page_holds_none(cli, stores):
    game()
    train({100: 1, 200: 2})
    stores.ingest(".", at="2026-04-01", keep_names=False)
    page = page_of(cli, "--db", stores.targets[0])
    assert 'id="unused"' in page
    assert not re.search(f"Runner|run1|Assets|None|{re.escape(Path.cwd().name)}", page)


def test_a_page_without_events_says_why(cli, db):
    cli("db", "upgrade")
    assert "Run <code>inference-events record MODEL</code>" in page_of(cli)
    cli("record", SAMPLES / "Godot.onnx")
    assert "Nothing here matches the filters: <bdi>labels team=none" in page_of(
        cli, "--label", "team=none"
    )


@pytest.mark.parametrize("target", ["missing/page.html", "inference-events.db", "."])
def test_a_target_that_cannot_take_the_page_is_refused(cli, sql, target):
    cli("record", SAMPLES / "Godot.onnx")
    assert cli("report", "--html", target, status=1).err.startswith("error: ")
    assert sql("SELECT count(*) FROM events") == [(1,)]


def test_long_lists_and_texts_are_cut_so_that_the_page_stays_under_5_mb(cli):
    long = '"' * 200  # Each is five characters in HTML.
    sensor = unity_event()["ObservationSpecs"][0] | {"SensorName": long}
    actions = {"NumContinuousActions": 0, "NumDiscreteActions": 30, "BranchSizes": [2] * 30}
    fields = {"ObservationSpecs": [sensor] * 30, "ActionSpec": actions}
    count = dashboard.MAX_MODELS + 20
    good = (line(n, BehaviorName=f"{long}{n // 13}", **fields) for n in range(count))
    put("log.jsonl", "".join(good) + "".join(f"{{{n}\n" for n in range(dashboard.MAX_PROBLEMS + 1)))
    cli("ingest", "log.jsonl", "--keep-names", status=1)
    page = page_of(cli)
    assert f"showing {dashboard.MAX_MODELS} of {count}." in page
    assert f"Problems: showing {dashboard.MAX_PROBLEMS} of {dashboard.MAX_PROBLEMS + 1}." in page
    assert len(page.encode()) < 5_000_000


def test_times_far_apart_and_rewards_that_never_change_are_drawn(cli, stores):
    train({100: 0.0, 200: 0.0})
    train({5: -1e30}, run="results/lone", behavior="Lone")
    stores.ingest("results", at="2026-04-01")
    for time in ("1970-01-01", "2026-04-01"):
        stores.record(SAMPLES / "Godot.onnx", time)
    page = page_of(cli, "--db", stores.targets[0])
    assert re.search(r"daily average of \d+ weeks", page)
    assert page.count("<figure>") == 2
    assert not re.search(r"\bnan\b", page)


def test_short_spans_get_bars_that_can_be_seen_and_cover_no_other(cli):
    times = ["2026-01-01T00:00", "2026-01-01T00:01", "2026-06-01T00:00", "2026-06-01T00:01"]
    put("log.jsonl", "".join(line(n, occurred_at=time) for n, time in enumerate(times)))
    cli("ingest", "log.jsonl")
    assert bars(page_of(cli)) == [(0, 1, 0), (1, 1, 0), (98, 1, 0), (99, 1, 0)]


def test_within_one_ingest_bars_show_order_alone(cli, stores):
    stores.ingest(game("A.onnx"), "--game", "Kart", at="2026-01-01T00:00:00")
    stores.ingest("Game", game("B.onnx", root="Other"), "--game", "Kart", at="2026-01-01T00:00:02")
    assert bars(page_of(cli, "--db", stores.targets[0])) == [(0, 100, 0), (0, 100, 26)]


def test_the_screenshot_is_small_enough_for_the_readme():
    assert (ROOT / "docs" / "pages.png").stat().st_size < 300_000
