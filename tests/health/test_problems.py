"""What `report problems` says of players' sessions."""

from hashlib import sha256
from pathlib import Path

import pytest

from tests.conftest import SAMPLES
from tests.health.support import NEW, OLD, event, failing, sessions, settle
from tests.server.support import READ_KEY, Server


@pytest.fixture
def problems(report):
    """By code and release, the messages of all but unknown models."""

    def run(*options):
        rows = report("code release message", "problems", *options)
        return {(code, release): text for code, release, text in rows if code != "model-unknown"}

    return run


def test_each_bad_release_is_named_and_the_sound_ones_are_not(db, cli, played, problems, report):
    settle()
    played(*sessions(200, release="1.0"), *failing(1, release="1.0"), *failing(20, release="1.1"))
    played(*sessions(200, ms=5, release="1.2"), *sessions(200, 0.04, release="1.3"))
    played(*sessions(200, release="1.4"), *sessions(200, 0.9, release="1.5"))
    played(*failing(20, release="1.5", platform="editor"))
    found = problems()
    assert list(found) == [
        ("model-failing", "1.1"),
        ("model-slow", "1.2"),
        ("outcome-changed", "1.3"),
    ]
    assert "failed (load-failed) in 20 of 20 sessions on android" in found["model-failing", "1.1"]
    assert "budget of 2 ms in 200 of 200 sessions" in found["model-slow", "1.2"]
    assert "0.04 against 0.6" in found["outcome-changed", "1.3"]
    assert list(problems("--release", "1.3")) == [("outcome-changed", "1.3")]
    assert problems("--release", "1.4") == problems("--game", "Other") == {}
    assert report("errors warnings", "overview") == [(1, 2)]
    cli("report", "--html", "dashboard.html")
    with Server() as server:
        pages = server.get("/problems?since=2026-01-01", READ_KEY).body.decode()
    for page in (pages, Path("dashboard.html").read_text("utf-8")):
        assert all(code in page for code, _ in found)


def test_fail_on_gives_the_exit_status(cli, played):
    def statuses():
        asked = (("--fail-on", level) for level in ("error", "WARNING"))
        return [cli("report", "problems", *options, status=None).status for options in ((), *asked)]

    settle()
    played(*sessions(10))
    assert statuses() == [0, 0, 0]
    played(*sessions(10, ms=9))
    assert statuses() == [0, 0, 1]
    played(*sessions(10, not_finite=1))
    assert statuses() == [0, 1, 1]
    assert "report problems" in cli("report", "health", "--fail-on", "error", status=2).err


def test_one_session_raises_no_alarm_whatever_it_claims(played, problems):
    settle()
    played(*sessions(100), *sessions(100, release="1.1"))
    claims = {"latency_ms": [[1e6, 10**12]], "not_finite": 10**12, "outcomes": {"won": [-1e99]}}
    for platform in ("android", "toaster"):
        played(
            *(event("summary", "x", release="1.1", platform=platform, **claims) for _ in range(50))
        )
    assert problems() == {}


def test_one_slow_decision_does_not_make_a_short_session_slow(played, problems):
    settle()
    played(*sessions(20, ms=None, latency_ms=[[0.5, 9], [30, 1]]))
    played(*sessions(20, ms=None, latency_ms=[[0.5, 8], [30, 2]], release="1.1"))
    played(*sessions(20, ms=None, latency_ms=[[30, 1]], release="1.2"))
    assert list(problems()) == [("model-slow", "1.1"), ("model-slow", "1.2")]


def test_a_fault_of_one_tier_or_model_is_found_among_many_sound_sessions(played, problems):
    settle()
    played(*sessions(1000, labels={"tier": "high"}), *sessions(12, ms=6, labels={"tier": "low"}))
    played(*failing(5, file_sha256=NEW), *failing(4, file_sha256=None, inference_device=None))
    found = problems()
    assert "12 of 12 sessions on android with tier=low" in found["model-slow", "1.0"]
    assert (
        f"5 of 5 sessions on android with the model sha256:{NEW[:12]}"
        in found["model-failing", "1.0"]
    )


def test_a_game_that_gives_its_model_another_number_of_values_is_an_error(cli, played, problems):
    model = SAMPLES / "Godot.onnx"
    [takes] = cli("inspect", model, "--format", "json").json["observation_specs"][0]["shape"]
    file = {"file_sha256": sha256(model.read_bytes()).hexdigest()}
    played(*sessions(5, observation_size=takes, **file))
    played(*sessions(5, observation_size=takes + 1, release="1.1", **file))
    assert problems() == {}
    assert "not compared" in cli("report", "health").out
    cli("ingest", model)
    [(key, message)] = problems().items()
    assert key == ("observation-shape", "1.1")
    assert f"takes {takes} values but was given {takes + 1}" in message
    table = cli("report", "health", "--by", "release").out
    assert f"{takes} (fits)" in table
    assert f"{takes + 1} (TAKES {takes})" in table


def test_a_problem_ends_a_week_after_its_last_session_but_not_because_events_stop(played, problems):
    played(*failing(10), *sessions(10, release="1.1", occurred_at="2026-03-08T23:00"))
    played(*sessions(10, game="Other", occurred_at="2026-05-01"))
    assert list(problems()) == [("model-failing", "1.0")]
    assert problems("--since", "2026-03-02T13:00") == {}
    played(*sessions(10, release="1.1", occurred_at="2026-03-09"))
    assert problems() == {}
    assert list(problems("--until", "2026-03-08")) == [("model-failing", "1.0")]


def test_a_change_stands_in_the_next_release_until_it_is_a_month_old(played, problems):
    played(*sessions(100, 0.9), *sessions(3, 0.2, release="1.0.1"))
    played(*sessions(100, 0.2, release="1.1"), *sessions(100, 0.2, release="1.2"))
    found = problems()
    assert list(found) == [("outcome-changed", "1.1"), ("outcome-changed", "1.2")]
    assert all("in 1.0:" in message for message in found.values())
    played(*sessions(100, 0.2, release="1.3", occurred_at="2026-04-02"))
    assert problems() == {}


def test_models_are_compared_where_a_game_states_no_release(played, problems):
    played(*sessions(20, 1, release=None))
    played(*sessions(20, 0, release=None, file_sha256=NEW, occurred_at="2026-03-03"))
    assert list(problems()) == [("outcome-changed", None)]


@pytest.mark.parametrize("device", ["cpu", "burst"])
def test_a_release_for_another_platform_or_a_new_device_hides_no_change(played, problems, device):
    played(*sessions(50, 0.9), *sessions(50, 0.9, release="1.0.1", platform="ios"))
    played(*sessions(50, 0.04, release="1.1", inference_device=device))
    assert "in 1.0:" in problems()["outcome-changed", "1.1"]


@pytest.mark.parametrize("wrong", ["2026-01-01", "0001-01-01T00:00:00"])
def test_one_wrong_clock_changes_neither_the_order_nor_the_yardstick(played, problems, wrong):
    for day, (release, wins) in enumerate({"spring": 0.9, "summer": 0.1, "fall": 0.1}.items(), 1):
        played(*sessions(50, wins, release=release, occurred_at=f"2026-03-0{day}"))
    played(*sessions(1, release="summer", occurred_at=wrong))
    played(*(sessions(1, game="Other", release=name, occurred_at=wrong)[0] for name in "12"))
    assert list(problems()) == [("outcome-changed", "fall"), ("outcome-changed", "summer")]


def test_a_model_swapped_within_a_release_is_compared_but_not_two_side_by_side(played, problems):
    for day in ("2026-03-01", "2026-03-02", "2026-03-03"):
        played(*sessions(20, 0.9, occurred_at=day))
        for model, wins in ((OLD, 0.9), (NEW, 0.1)):
            played(*sessions(20, wins, behavior="Boss", file_sha256=model, occurred_at=day))
    assert problems() == {}
    played(*sessions(40, 0.05, file_sha256=NEW, occurred_at="2026-03-03"))
    assert f"than the model sha256:{OLD[:12]}: 0.05" in problems()["outcome-changed", "1.0"]


def test_a_budget_never_passes_for_want_of_the_hash_key(db, cli, played, monkeypatch):
    settle()
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", "a long secret of the studio")
    played(*sessions(10, ms=9))
    assert "model-slow" in cli("report", "problems").out
    monkeypatch.delenv("INFERENCE_EVENTS_HASH_KEY")
    assert "Set INFERENCE_EVENTS_HASH_KEY" in cli("report", "problems", status=1).err


def test_the_settings_are_for_their_own_game_and_a_slip_in_them_is_named(cli, played, problems):
    played(*sessions(10, ms=9), *sessions(10, ms=9, game="Other", release="7"))
    settle('game = "Kart"\n[Behaviors."Driver?team=0"]\nLatency-Budget-Ms = 2\n')
    assert list(problems()) == [("model-slow", "1.0")]
    assert "warning" not in cli("report", "health").err
    settle("[behaviors.driver]\nlatency_budget_ms = 2\n")
    assert "game and behavior driver" in cli("report", "health").err
    for text in ("latency_budget_ms = 0", "latency = 2", 'outcomes = { won = "more" }'):
        settle(f"[behaviors.Driver]\n{text}\n")
        assert f"behaviors.Driver.{text.split()[0]}" in cli("report", "health", status=1).err
