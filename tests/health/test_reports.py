"""`report health`, `report compare` and `report adoption --by model`."""

import csv
import json
from hashlib import sha256

import pytest
from pytest import approx  # noqa: PT013

from tests.conftest import SAMPLES
from tests.health.support import NEW, OLD, event, failing, failure, sessions, settle, summary

LATER = {"release": "1.1", "file_sha256": NEW}


def test_health_counts_a_session_once_and_leaves_editors_out(db, cli, played, report):
    played(summary(1, 0.5, [1] * 900), summary(1, 0.5, [1] * 900), summary(2, 8, 0, not_finite=3))
    played(failure(2, "fell-back"), event("use", 3), summary(4, 99, 1, platform="editor"))
    played(failure(5, "model-missing", file_sha256=None), event("use", 6, file_sha256=NEW))
    settle()
    columns = "model_hash sessions failed_sessions failures decisions outcomes slow_sessions"
    assert set(map(repr, report(columns, "health"))) == {
        repr((f"sha256:{OLD}", 3, 1, {"fell-back": 1, "not-finite": 1}, 300, {"won": 0.5}, 1)),
        repr((None, 1, 1, {"model-missing": 1}, None, {}, None)),
    }
    assert report("sessions", "health", "--platform", "editor") == [(1,)]
    table = " ".join(cli("report", "health").out.split())
    assert "3 1 (fell-back, not-finite) 300 0.5 8 8 1 (over 2 ms) won 0.5" in table
    assert "(none) 1 1 (model-missing)" in table
    rows = csv.DictReader(cli("report", "health", "--format", "csv").out.splitlines())
    assert {"won": 0.5} in [json.loads(row["outcomes"]) for row in rows]


def test_health_splits_by_hardware_tier_and_marks_the_best_model(cli, played, report):
    settle()
    for model, wins in ((OLD, 0.7), (NEW, 0.5)):
        for tier, ms in (("low", 4), ("high", 0.25)):
            played(*sessions(30, wins, ms, file_sha256=model, labels={"tier": tier}))
    rows = report(
        "label model_hash latency_p95_ms slow_sessions best_at", "health", "--by=label:tier"
    )
    assert sorted(row for row in rows if row[-1]) == [
        ("high", f"sha256:{OLD}", 0.25, 0, ["won"]),
        ("low", f"sha256:{OLD}", 4, 30, ["won"]),
    ]
    assert cli("report", "health").out.count("won 0.7*") == 1
    assert "label:KEY" in cli("report", "health", "--by", "label", status=2).err


def test_compare_gives_each_measure_its_verdict(db, cli, played, report):
    def laps(seconds, **fields):
        outcomes = ({"lap_seconds": [seconds + n % 5], "coins": [seconds]} for n in range(100))
        return [summary(f"{seconds}-{n}", outcomes=o, **fields) for n, o in enumerate(outcomes)]

    settle()
    played(*sessions(200, 0.6, 0.5), *laps(60), *sessions(200, 0.3, 2, **LATER), *laps(50, **LATER))
    rows = report("measure from_value to_value verdict", "compare", "--from", "v1.0", "--to", "1.1")
    assert rows == [
        ("failure_rate", 0, 0, "unclear"),
        ("latency_ms", 0.5, 2, "worse"),
        ("outcome:coins", 60, 50, "changed"),
        ("outcome:lap_seconds", 62, 52, "better"),
        ("outcome:won", approx(0.6), approx(0.3), "worse"),
    ]
    for change, low, high in report("to_value low high", "compare")[-1:]:
        assert low < change - 0.6 < high < 0
    same = "measure from_value to_value verdict", "compare"
    assert report(*same) == report(*same, "--from", OLD[:8], "--to", f"sha256:{NEW}") == rows
    assert "no randomised trial" in cli("report", "compare").err


def test_a_change_in_who_plays_is_not_blamed_on_the_model(played, report):
    for fields, phones in (({}, 100), (LATER, 900)):
        played(*sessions(phones, 0.2, 4, **fields), *failing(phones // 10, **fields))
        played(*sessions(1000 - phones, 0.8, 0.5, inference_device="gpu", **fields))
    played(
        *sessions(500, 0, 90, platform="editor", **LATER), *sessions(500, 0, 90, platform="editor")
    )
    played(*sessions(500, 0, 90, platform="web", **LATER))
    for before, after, verdict in report("from_value to_value verdict", "compare"):
        assert (after, verdict) == (approx(before), "unclear")


def test_failures_with_no_model_and_no_device_count_against_their_release(played, report):
    lost = {"release": "1.1", "file_sha256": None, "inference_device": None}
    played(*sessions(100), *sessions(50, **LATER), *failing(50, reason="model-missing", **lost))
    assert report("measure to_value verdict", "compare")[0] == ("failure_rate", 0.5, "worse")


def test_a_fall_back_to_another_device_is_not_taken_for_a_change_in_who_plays(played, report):
    for fields, count in (({}, 5), (LATER, 100)):
        played(*sessions(300, inference_device="gpu", **fields))
        played(*failing(count, reason="fell-back", **fields))
    assert report("measure to_value verdict", "compare")[0] == ("failure_rate", 0.25, "worse")


def test_a_rare_outcome_is_no_outlier_and_a_real_outlier_is_named(cli, played, report):
    for fields, prize in (({}, 1000), (LATER, 10)):
        coins = [{"coins": [prize * (n % 25 == 0)]} for n in range(2000)]
        played(*(summary(f"{prize}-{n}", outcomes=o, **fields) for n, o in enumerate(coins)))
    assert report("from_value to_value verdict", "compare")[1] == (40, 0.4, "changed")
    played(summary("x", outcomes={"coins": [1e9]}))
    assert "values of 1 session were cut back" in cli("report", "compare").err


def test_a_session_at_its_budget_is_not_slow(played, report):
    settle("[behaviors.Driver]\nlatency_budget_ms = 0.3\n")
    played(
        *(item for ms in (0.29, 0.3, 0.301) for item in sessions(30, ms=ms)), *sessions(7, ms=0.315)
    )
    assert report("slow_sessions", "health") == [(7,)]


def test_microseconds_get_no_verdict_and_a_rate_no_impossible_interval(cli, played, report):
    played(*sessions(50, 1, 0.009), *sessions(50, 0, 0.012, **LATER))
    assert report("verdict", "compare")[1] == ("unclear",)
    assert report("low verdict", "compare")[2] == (-1, "changed")
    played(*sessions(5, release="1.2"))
    assert "mix the releases 1.0, 1.2" in cli("report", "compare", "--from", OLD, "--to", NEW).err


def test_what_only_one_side_has_measured_is_not_compared(cli, played, report):
    played(*(event("use", n) for n in range(100)), *failing(50, **LATER))
    rows = report("measure from_value to_value low verdict", "compare", "--from=1.0", "--to=1.1")
    assert rows == [("failure_rate", None, 1, None, "unclear")]
    assert "not compared" in cli("report", "compare", "--from=1.0", "--to=1.1").out


def test_compare_takes_model_files_and_names_what_it_cannot_find(cli, played, report):
    files = [SAMPLES / name for name in ("Godot.onnx", "Hybrid.onnx")]
    for path, wins in zip(files, (1, 0), strict=True):
        played(*sessions(20, wins, file_sha256=sha256(path.read_bytes()).hexdigest()))
    cli("ingest", files[0])
    assert report("verdict", "compare", "--from", files[0], "--to", files[1])[-1] == ("changed",)
    assert "latest releases are 1.0" in cli("report", "compare", "--to", "2.0", status=1).err
    assert "two such" in cli("report", "compare", "--to", "1.0", status=1).err
    mixed = cli("report", "compare", "--from", "1.0", "--to", files[0], status=1)
    assert "two releases, or two models" in mixed.err


@pytest.mark.parametrize("releases", [("1.9", "v1.10"), ("spring", "autumn")])
def test_versions_are_in_order_of_their_numbers_and_other_names_of_time(played, report, releases):
    days = (2, 1) if releases[0] == "1.9" else (1, 2)
    for release, day in zip(releases, days, strict=True):
        played(*sessions(2, release=release, occurred_at=f"2026-03-0{day}"))
    assert report("from to", "compare")[0] == releases


def test_the_sql_that_is_shown_gives_the_counts_behind_health(db, cli, played):
    played(*sessions(10), *sessions(7, game="Other"))
    shown = cli("report", "health", "--game", "Kart", "--show-sql").out
    won = [r for r in cli("query", shown, "--format", "json").json if r["measure"] == "outcome:won"]
    assert [sum(row[name] for row in won) for name in ("weight", "total")] == [10, 6]


def test_adoption_by_model_is_of_all_players_across_releases(db, cli, played, report):
    played(*(event("use", n, release=f"1.{n}") for n in range(3)), event("use", 3, **LATER))
    played(event("use", 4, platform="editor", **LATER), failure(5, **LATER))
    rows = report("model_hash sessions share", "adoption", "--by", "model")
    assert rows == [(f"sha256:{OLD}", 3, 0.75), (f"sha256:{NEW}", 1, 0.25)]
    assert "release" not in cli("report", "adoption", "--by", "model").out
