"""Consent, the queue's bound and finding agents, in Godot and in the Unity package's core."""

import json
import re
from datetime import timedelta
from pathlib import Path

import pytest
import tree_sitter_c_sharp
from tree_sitter import Language, Parser

from inference_events import Privacy, __version__, build_event
from inference_events.records.times import now, parse_time
from tests.conftest import ROOT
from tests.senders.network import network
from tests.senders.players import QUEUE, A, B, queued
from tests.server.support import KEY, Server

SYNC, OLD_SYNC = "res://rl/sync.gd", "res://rl/old_sync.gd"
UNITY = ROOT / "senders" / "unity"


@pytest.fixture
def uses(sql):
    def stored(*behaviors):
        names = {Privacy().hash(name): name for name in behaviors}
        names |= {build_event(path).model.file_sha256: n for n, path in (("A", A), ("B", B))}
        rows = sql("SELECT behavior_hash, file_sha256, agent_count, inference_device FROM events")
        assert {row[3] for row in rows} == {"cpu"}
        return sorted((names[behavior], names[file], count) for behavior, file, count, _ in rows)

    return stored


def test_nothing_happens_before_consent(game, server, uses):
    early = ["load_level", SYNC, [["Found", A]]], *(["report", "Told", m, "cpu", 1] for m in (A, B))
    with network(server) as between:
        steps = *early, ["look"], ["until", "go"], ["start", between.url, KEY], ["delivered"]
        with game.playing(*steps):
            game.says("waiting")
            assert not between.seen
            assert not QUEUE.exists()
            Path("go").touch()
    assert uses("Found", "Told") == [("Found", "A", 1), ("Told", "B", 1)]


def test_taking_consent_back_deletes_what_was_not_sent(game):
    start, report = ["start", Server().url, KEY], ["report", "D", A, "cpu", 1]
    game.play(start, report)
    assert len(queued()) == 1
    game.play(["stop"])
    assert queued() == []
    game.play(start, report, ["look"], ["stop"], ["report", "E", A, "cpu", 1], ["look"])
    assert queued() == []


def test_a_full_queue_drops_the_oldest_and_says_how_many(game, sql):
    server = Server()
    for launch, count in enumerate([1003, 1000]):
        reports = (["report", f"B{n}", A, "cpu", launch] for n in range(count))
        game.play(["start", server.url, KEY], *reports)
        assert len(queued()) == 1000
    with Server() as server:
        game.play(["start", server.url, KEY], ["delivered"])
    assert sql("SELECT agent_count, count(*) FROM events GROUP BY 1") == [(1, 1000)]
    assert sql("SELECT sum(value) FROM labels WHERE key = 'dropped_events'") == [(1003,)]


def test_without_a_disk_events_are_still_sent(game, server, uses):
    QUEUE.write_text("a file in the folder's place", "utf-8")
    game.play(["start", server.url, KEY], ["report", "D", A, "cpu", 1], ["delivered"])
    assert uses("D") == [("D", "A", 1)]
    assert "may be lost" in game.output


def test_agents_are_counted_and_only_a_swap_is_news(game, server, uses):
    both = [["Driver", A], ["Driver", A], ["Driver", B], ["Human", ""]]
    levels = [both, both[:1], [], both, [["Boss", A]], [["Boss", B]], [["Boss", A]] * 3]
    steps = [step for level in levels for step in (["load_level", SYNC, level], ["look"])]
    game.play(["start", server.url, KEY], *steps, ["delivered"])
    assert uses("Driver", "Boss") == [
        *(("Boss", "A", 1), ("Boss", "A", 3), ("Boss", "B", 1)),
        *(("Driver", "A", 2), ("Driver", "B", 1)),
    ]


def test_an_agent_that_is_both_found_and_reported_counts_once(game, server, uses):
    both = ["load_level", SYNC, [["Driver", A]] * 3], ["report", "Driver", A, "cpu", -1]
    game.play(*both, ["start", server.url, KEY], ["delivered"])
    assert uses("Driver") == [("Driver", "A", 3)]


def test_events_past_a_quota_hold_no_others_up(game):
    with Server() as server:
        game.play(["start", server.url, KEY], ["report", "Known", A, "cpu", 1], ["delivered"])
    reports = (["report", name, A, "cpu", 1] for name in [*map(str, range(120)), "Known"])
    with Server(bytes_per_day=5000) as server:  # Too little for anything that is new.
        game.play(["start", server.url, KEY], *reports, ["delivered"])
        assert server.metric('events_total{outcome="stored"}') == 1
    assert len(queued()) == 120


def test_a_game_that_keeps_swapping_stops_sending(game):
    steps = [step for model in [A, B] * 6 for step in (["report", "D", model, "cpu", 1], ["look"])]
    game.play(["start", Server().url, KEY], *steps)
    assert len(queued()) == 10


@pytest.mark.parametrize("kind", ["godot", "godot_build"])
def test_godot_finds_packed_models_under_old_and_new_plugins(request, kind, server, uses, sql):
    request.getfixturevalue(kind).play(
        ["load_level", OLD_SYNC, [["", "res://A.onnx"], ["", ""]]],
        ["pause"],
        ["start", server.url, KEY],
        ["look"],
        ["decide", 1],
        ["delivered"],
        ["load_level", SYNC, [["Driver", "res://A.onnx"], ["Driver", "A.onnx"]]],
        ["delivered"],
        ["swap", 0, "res://B.onnx"],
        ["delivered"],
    )
    expected = [("Driver", "A", 2), ("Driver", "B", 1), ("shared_policy", "A", 2)]
    assert uses("Driver", "shared_policy") == expected
    assert sql("SELECT DISTINCT platform FROM events") == [
        ("editor" if kind == "godot" else "linux",)
    ]


def test_godot_warns_of_a_model_that_was_not_exported(godot_build):
    godot_build.play(["start", Server().url, KEY], ["report", "D", "res://gone.onnx", "", -1])
    assert "res://gone.onnx cannot be read" in godot_build.output
    assert queued() == []


def test_the_unity_core_works_without_threads_and_with_a_wrong_clock(dotnet, server, sql):
    report = ["report", "Driver?team=1", A, "ComputeShader", 1]
    dotnet.play(["no_threads"], ["clock", -9000], ["start", server.url, KEY], report, ["delivered"])
    [(time, *facts)] = sql("SELECT occurred_at, behavior_hash, inference_device FROM events")
    assert facts == [Privacy().hash("Driver"), "compute_shader"]
    assert abs(now() - parse_time(time)) < timedelta(hours=1)


def test_the_unity_package_is_whole():
    """Unity ignores a package's file that has no .meta."""
    assets = {path for path in UNITY.rglob("*") if path.suffix != ".meta"}
    metas = {path.with_suffix(""): path.read_text("utf-8") for path in UNITY.rglob("*.meta")}
    assert metas.keys() == assets
    assert len({re.search(r"guid: (\w{32})\n", text)[1] for text in metas.values()}) == len(assets)
    parser = Parser(Language(tree_sitter_c_sharp.language()))
    for path in assets:
        if path.suffix == ".cs":
            assert not parser.parse(path.read_bytes()).root_node.has_error, path
        elif path.is_file():
            assert json.loads(path.read_text("utf-8"))["name"]


def test_the_senders_have_the_programs_version():
    assert json.loads((UNITY / "package.json").read_text("utf-8"))["version"] == __version__
    plugin = ROOT / "senders" / "godot" / "addons" / "inference_events" / "plugin.cfg"
    assert f'version="{__version__}"' in plugin.read_text("utf-8")
