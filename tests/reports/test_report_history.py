import json
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

import pytest

from inference_events.records.privacy import Privacy
from inference_events.reports import slices
from tests.ingest.support import line, model_bytes, put
from tests.projects import unity_project as unity
from tests.releases.support import write_game
from tests.reports.stores import game, hash_of, model, short_event, time, train

START = datetime(2026, 1, 1, tzinfo=UTC)


def play(stores, models, step=timedelta(hours=1)):
    """Unity's events for one behavior, whose models are the numbers from 0 to 4."""
    times = (f"{START + step * n:%Y-%m-%dT%H:%M:%SZ}" for n in range(len(models)))
    put("log.jsonl", "".join(line(m, occurred_at=t) for m, t in zip(models, times, strict=True)))
    stores.ingest("log.jsonl", at="2026-12-01")


def unity_hash(number):
    return f"unity:{json.loads(line(number))['ModelHash']}"


def test_each_change_is_named(stores):
    hashes = [
        model("0.onnx"),
        model("1.onnx", seed=1),
        model("2.onnx", hidden=32),
        model("3.onnx", hidden=32, observations=[[9]]),
    ]
    for day, number in enumerate([0, 0, 1, 2, 3], 1):
        stores.record(f"{number}.onnx", f"2026-01-0{day}")
    assert stores.values("model_hash change first_seen last_seen events", "history") == [
        (hashes[0], "first", time("2026-01-01"), time("2026-01-02"), 2),
        (hashes[1], "new weights", time("2026-01-03"), time("2026-01-03"), 1),
        (hashes[2], "new network", time("2026-01-04"), time("2026-01-04"), 1),
        (hashes[3], "new specs", time("2026-01-05"), time("2026-01-05"), 1),
    ]
    assert set(stores.values("swap_back side_by_side in_place", "history")) == {(0, 0, 0)}


def test_a_swap_back_is_a_span_of_its_own_and_a_new_device_is_none(stores):
    a, b = model("a.onnx"), model("b.onnx", seed=1)
    uses = [("a", "cpu"), ("a", "gpu"), ("b", "cpu"), ("a", "cpu"), ("a", "gpu")]
    for day, (name, device) in enumerate(uses, 1):
        stores.record(f"{name}.onnx", f"2026-01-0{day}", "--device", device)
    columns = "model_hash change swap_back side_by_side events"
    expected = [(a, "first", 0, 0, 2), (b, "new weights", 0, 0, 1), (a, "new weights", 1, 0, 2)]
    assert stores.values(columns, "history") == expected
    assert stores.values(columns, "history", "--model", "a.onnx") == expected[::2]
    assert stores.values("model_hash change events", "history", "--since", "2026-01-03") == [
        (b, "first", 1),
        (a, "new weights", 2),
    ]
    assert "new weights, back" in stores.run("report", "history").out.splitlines()[-1]


def test_behaviors_do_not_end_each_others_spans(stores):
    model("a.onnx")
    model("b.onnx", seed=1)
    for day, name in enumerate("abab", 1):
        stores.record(f"{name}.onnx", f"2026-01-0{day}", behavior=name.upper())
    assert stores.values("behavior_name change side_by_side events", "history") == [
        ("A", "first", 0, 2),
        ("B", "first", 0, 2),
    ]


def test_specs_that_an_agent_gave_are_compared_only_with_an_agents(stores):
    model("a.onnx")
    stores.record("a.onnx", "2026-01-01")
    for day, sensor in ((2, "rays"), (3, "grid")):
        put("agent.yaml", f"observations: [{{name: {sensor}, shape: [8]}}]")
        stores.record("a.onnx", f"2026-01-0{day}", "--agent", "agent.yaml")
    assert stores.values("change", "history") == [("first",), ("same model",), ("new specs",)]


def test_a_model_that_is_both_recorded_and_in_a_project_is_one_span(stores):
    model("old.onnx", observations=[[9]])
    stores.record("old.onnx", "2026-01-01")
    stores.record(game() / "Assets/A.onnx", "2026-01-02")
    stores.ingest("Game", at="2026-01-03")
    stores.record("Game/Assets/A.onnx", "2026-01-04")
    assert stores.values("change side_by_side in_place events", "history") == [
        ("first", 0, 0, 1),
        ("new specs", 0, 1, 3),
    ]


def test_unitys_events_do_not_tell_weights_from_a_network(stores):
    play(stores, [0, 1])
    assert stores.values("change", "history") == [("first",), ("unknown",)]


def test_a_projects_spans_last_while_ingest_finds_them(stores):
    for day, name in enumerate("AABBAA", 1):
        game(f"{name}.onnx")
        stores.ingest("Game", at=f"2026-01-0{day}")
    a, b = hash_of("Game/Assets/A.onnx"), hash_of("Game/Assets/B.onnx")
    columns = "model_hash first_seen last_seen swap_back side_by_side in_place"
    assert stores.values(columns, "history") == [
        (a, time("2026-01-01"), time("2026-01-02"), 0, 0, 0),
        (b, time("2026-01-03"), time("2026-01-04"), 0, 0, 0),
        (a, time("2026-01-05"), time("2026-01-06"), 1, 0, 1),
    ]


def test_one_games_projects_that_share_a_behavior_run_side_by_side(stores):
    stores.ingest(game("A.onnx"), "--game", "Kart", at="2026-01-01")
    stores.ingest("Game", game("B.onnx", root="Other"), "--game", "Kart", at="2026-01-02")
    assert stores.values("side_by_side in_place", "history") == [(1, 1), (1, 1)]


def test_a_second_scene_with_another_model_runs_side_by_side(stores):
    stores.ingest(game(), at="2026-01-01")
    stores.ingest(game(**{"Trial.unity": unity.agent(model="B.onnx")}), at="2026-01-02")
    Path("Game/Assets/Trial.unity").unlink()
    stores.ingest("Game", at="2026-01-03")
    assert stores.values("side_by_side in_place", "history") == [(1, 1), (1, 0)]


def test_checkpoints_count_only_when_asked_for(stores):
    train({100: 1, 200: 2})
    stores.ingest("results", at="2026-04-01")
    assert stores.report("history") == []
    assert stores.values("change events uses", "history", "--origin", "training") == [
        ("first", 1, 0),
        ("new weights", 1, 0),
    ]


@pytest.mark.parametrize("hours", [1, 6, 24])
def test_models_that_keep_taking_turns_are_one_span_each(stores, hours):
    play(
        stores, [0, 1] * (slices.MAX_SPANS + 1) + [2, 3] * slices.MAX_SPANS, timedelta(hours=hours)
    )
    rows = stores.values("model_hash side_by_side events", "history")
    assert rows[:2] == [(unity_hash(n), 1, slices.MAX_SPANS + 1) for n in (0, 1)]
    assert rows[2:] == [(unity_hash(n), 0, 1) for n in (2, 3)] * slices.MAX_SPANS


@pytest.mark.parametrize("step", [timedelta(seconds=7), timedelta(minutes=7), timedelta(hours=7)])
def test_wide_slices_still_find_the_swaps_and_count_every_event(stores, monkeypatch, step):
    monkeypatch.setattr(slices, "_MAX_EVENTS_SORTED", 0)
    models = [0] * 130 + [1] * 110 + [0] * 90 + [2] * 70 + [1] * 100
    play(stores, models, step)
    assert stores.values("model_hash events", "history") == [
        (unity_hash(number), len(list(run))) for number, run in groupby(models)
    ]


def test_a_swap_within_a_day_too_busy_to_read_shows_as_side_by_side(stores, monkeypatch):
    monkeypatch.setattr(slices, "_MAX_EVENTS_PASSED", 30)
    quiet_day, busy_day = [0] * 8 + [1] * 8 + [0] * 8, [2] * 8 + [3] * 8 + [2] * 8
    play(stores, quiet_day + busy_day)
    stores.ingest(put("other.jsonl", line(9, occurred_at="2026-01-02")), at="2026-12-02")
    rows = stores.values(
        "side_by_side events", "history", "--behavior", Privacy().hash("Behavior0")
    )
    assert rows == [(0, 8), (0, 8), (0, 8), (1, 16), (1, 8)]


def played(stores, *uses):
    """Each is a day of January, a model's file, a release and a platform."""
    fields = {"origin": "live", "game": "Kart", "behavior": "Runner"}
    events = (
        short_event(f"2026-01-{day}", file, release=release, platform=platform, **fields)
        for day, file, release, platform in uses
    )
    stores.ingest(put("live.jsonl", "".join(events)), at="2026-02-01")


@pytest.mark.parametrize("names", [("1.9", "1.10"), ("spring", "autumn")])
def test_no_filter_changes_the_order_of_the_releases(stores, names):
    a, b, (old, new) = model("a.onnx"), model("b.onnx", seed=1), names
    stores.ingest("a.onnx", "b.onnx", at="2026-01-01")
    played(
        stores,
        *(("01", "a.onnx", old, "ios"), ("05", "b.onnx", new, "ios")),
        *(("26", "b.onnx", new, "android"), ("27", "a.onnx", old, "android")),
        ("28", "b.onnx", new, "android"),
    )
    columns = "model_hash change previous_model_hash swap_back"
    both = [(a, "first", None, 0), (b, "new weights", a, 0)]
    for asked in ("", "--since 7d", "--platform android", "--since 7d --platform android"):
        assert stores.values(columns, "history", *asked.split()) == both, asked
    for asked in (f"--release {new}", "--since 2026-01-28"):
        assert stores.values(columns, "history", *asked.split()) == both[1:], asked
    assert stores.values(
        "events first_seen last_seen side_by_side", "history", "--since", "7d"
    ) == [
        (1, time("2026-01-27"), time("2026-01-27"), 1),
        (2, time("2026-01-26"), time("2026-01-28"), 1),
    ]
    assert list(stores.report("history")[0])[-1] == "previous_model_hash"


def test_version_numbers_overrule_which_release_was_heard_from_first(stores):
    a, b, c = (model(f"{name}.onnx", seed=seed) for seed, name in enumerate("abc"))
    stores.ingest("a.onnx", "b.onnx", "c.onnx", at="2026-01-01")
    played(
        stores,
        *(("01", "c.onnx", "1.10.0-rc", "ios"), ("02", "b.onnx", "v1.9.2", "ios")),
        ("02", "a.onnx", "1.9", "ios"),
    )
    assert stores.values("model_hash previous_model_hash", "history") == [(a, None), (b, a), (c, b)]


def test_stored_releases_give_their_order_under_any_filter(stores, repo):
    for seed, tag in enumerate(("2.0", "1.9-hotfix")):
        write_game(repo.path, seed)
        repo.commit(tag, f"2025-0{seed + 1}-01")
    stores.ingest("repo", "--ref", "*", at="2026-01-01")
    a, b = (hash_of(put(f"{seed}.onnx", model_bytes(seed))) for seed in (0, 1))
    played(stores, ("01", "1.onnx", "1.9-hotfix", "ios"), ("02", "0.onnx", "2.0", "ios"))
    columns, both = "model_hash change", [(a, "first"), (b, "new weights")]
    assert stores.values(columns, "history") == both
    assert stores.values(columns, "history", "--platform", "ios") == both
    assert stores.values(columns, "history", "--since", "2025-01-15") == both[1:]
