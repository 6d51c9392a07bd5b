"""Summaries and failures from Godot, as they reach its queue and a real collector.

Most run in the editor's binary, since a release build hides script errors.
"""

import json
import math
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import pytest

from inference_events import Privacy
from tests.processes import wait_until
from tests.senders.network import network
from tests.senders.players import QUEUE, A, B, model_file, queued
from tests.server.support import KEY, Server

SYNC, OLD_SYNC = "res://rl/sync.gd", "res://rl/old_sync.gd"
BEHAVIORS = {Privacy().hash(name): name for name in ("D", "E", "shared_policy")}
COMMON = {"event_id", "occurred_at", "game_hash", "release", "platform", "session_id", "labels"}
COMMON |= {"behavior_hash", "file_sha256", "inference_device", "kind"}
REPORT, LOOK = ["report", "D", A, "cpu", 1], ["look"]


@pytest.fixture
def start():
    """With a collector that is down, so that every event stays in the queue."""
    return ["start", Server().url, KEY]


@pytest.fixture(params=["godot", "godot_build"])
def debug_or_release(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def broken():
    Path("broken.onnx").write_text("version https://git-lfs.github.com/spec/v1", "utf-8")
    return str(Path("broken.onnx").absolute())


def hash_of(path):
    return sha256(Path(path).read_bytes()).hexdigest()


def events(kind, *fields):
    """The behavior and these fields of each queued event of a kind."""
    chosen = (event for event in queued() if event.get("kind", "use") == kind)
    return in_order(*((BEHAVIORS[e["behavior_hash"]], *map(e.get, fields)) for e in chosen))


def in_order(*rows):
    return sorted(rows, key=repr)


def level(*agents, sync=SYNC):
    return ["load_level", sync, agents], LOOK


def warnings(game):
    found = re.findall(r"WARNING: InferenceEvents: (.*)", game.output)
    return [text for text in found if "cannot be reached" not in text]


def test_godot_rl_is_measured_without_a_line_from_the_game(debug_or_release, start):
    slow = model_file("slow.onnx", microseconds=3000)
    debug_or_release.play(start, *level(["D", slow], ["D", slow], ["E", ""]), ["decide", 5])
    [summary] = (event for event in queued() if "kind" in event)
    assert summary.keys() == COMMON | {"decisions", "not_finite", "observation_size", "latency_ms"}
    assert events("summary", "file_sha256", "inference_device") == [("D", hash_of(slow), "cpu")]
    counts = [summary[key] for key in ("decisions", "not_finite", "observation_size")]
    assert json.dumps(counts) == "[10, 0, 8]"
    assert sum(count for _, count in summary["latency_ms"]) == 10
    assert min(milliseconds for milliseconds, _ in summary["latency_ms"]) > 2.9


def test_outputs_that_are_not_finite_are_counted(godot_build, start):
    outputs = [0.0, math.nan], [math.inf, -math.inf], [-math.inf, 1.0], [3e38, 3e38]
    models = [model_file(f"{n}.onnx", output=output) for n, output in enumerate(outputs)]
    godot_build.play(start, *level(*(["D", model] for model in models)), ["decide", 3])
    assert events("summary", "file_sha256", "decisions", "not_finite") == in_order(
        *(("D", hash_of(model), 3, bad) for model, bad in zip(models, [3, 3, 3, 0], strict=True))
    )


def test_a_model_that_does_not_load_is_a_failure_and_no_use(debug_or_release, start, broken):
    both = level(["D", broken], ["E", "res://gone.onnx"])
    debug_or_release.play(start, *both, ["outcome", "D", "won", 0], *both)
    assert events("failure", "reason", "file_sha256") == [
        ("D", "load-failed", hash_of(broken)),
        ("E", "model-missing", None),
    ]
    assert len(queued()) == 2
    assert all(event.keys() <= COMMON | {"reason"} for event in queued())


def test_a_build_without_dotnet_fails_to_load(godot, start):
    godot.play(["load_level", SYNC, [["D", A]]], ["swap_inferencer", 0, A, ""], start, LOOK)
    assert events("failure", "reason") == [("D", "load-failed")]
    assert len(queued()) == 1


def test_an_old_plugin_shows_a_load_only_by_answering(godot_build, start, broken):
    levels = (level(["", path], ["", ""], sync=OLD_SYNC) for path in (broken, "gone.onnx", A))
    steps = (step for loading in levels for step in (*loading, ["decide", 2], LOOK))
    godot_build.play(start, *steps, ["outcome", 1, "won", 1])
    assert events("use", "file_sha256") == [("shared_policy", hash_of(A))]
    assert events("failure", "reason", "file_sha256") == [
        ("shared_policy", "inference-error", hash_of(broken)),
        ("shared_policy", "model-missing", None),
    ]
    assert events("summary", "file_sha256", "decisions", "outcomes") == in_order(
        ("shared_policy", hash_of(A), 4, {"won": [1]}),
        ("shared_policy", hash_of(broken), None, None),
    )


def test_an_old_plugin_tells_of_a_use_as_soon_as_it_answers(godot, start):
    godot.play(start, *level(["", A], sync=OLD_SYNC), ["decide", 3])
    assert events("use", "file_sha256") == [("shared_policy", hash_of(A))]


def test_an_old_plugin_in_the_editor_tells_of_a_missing_file(godot, start):
    godot.play(start, *level(["", "gone.onnx"], sync=OLD_SYNC))
    assert events("failure", "reason") == [("shared_policy", "model-missing")]


def test_an_inference_error_is_sent_once_with_the_size_that_caused_it(godot, start):
    strict = model_file("strict.onnx", observation_size=8)
    wrong = ["observe", 0, {"obs": [0] * 8, "camera": [0] * 3}]
    rounds = ["decide", 2], LOOK
    godot.play(start, *level(["D", strict]), *rounds, wrong, *rounds, *rounds)
    assert events("failure", "reason", "file_sha256") == [("D", "inference-error", hash_of(strict))]
    assert events("summary", "observation_size", "decisions") == [("D", 11, None), ("D", 8, 2)]


def test_policies_that_share_a_model_each_get_their_own(godot, start):
    godot.play(
        start,
        *level(["D", A], ["E", A], ["D", A]),
        ["observe", 1, {"obs": [0] * 5}],
        ["decide", 4],
        ["meddle", 1],
        ["decide", 2],  # Nobody can tell whose the calls of the first round were.
        *(["outcome", agent, "place", agent] for agent in range(3)),
    )
    assert events("summary", "decisions", "observation_size", "outcomes") == [
        ("D", 10, 8, {"place": [0, 2]}),
        ("E", 5, 5, {"place": [1]}),
    ]


def test_the_game_sees_the_same_and_stop_takes_the_probe_out(debug_or_release, start):
    touch = ["decide", 1], ["touch", 0]
    steps = *touch, start, LOOK, *touch, ["stop"], *touch, start, LOOK, *touch
    debug_or_release.play(["load_level", SYNC, [["D", A]]], *steps)
    seen = re.findall("sees: (.*)", debug_or_release.output)
    assert seen == [seen[0]] * 4
    assert "[0.5, -0.25]" in seen[0]
    kinds = re.findall("inferencer: (.*).gd", debug_or_release.output)
    assert kinds == ["inferencer", "probe"] * 2
    assert events("summary", "decisions") == [("D", 2)]


@pytest.mark.parametrize(
    ("step", "warning_count"),
    [
        (["setting", "measure_godot_rl", False], 0),
        (["swap_inferencer", 0, A, "res://rl/own_inferencer.gd"], 1),
    ],
)
def test_a_game_can_keep_its_inferencer_to_itself(godot, start, step, warning_count):
    steps = step, start, LOOK, ["decide", 2], ["touch", 0], ["decision", "D", 1]
    godot.play(["load_level", SYNC, [["D", A]]], *steps)
    assert "probe" not in re.search("inferencer: .*", godot.output)[0]
    assert events("use") == [("D",)]
    assert events("summary", "latency_ms") == [("D", [[1, 1]])]
    assert len(warnings(godot)) == warning_count


@pytest.mark.parametrize("swap", ["swap", "reload"])
def test_an_outcome_goes_to_the_model_that_played(godot, start, swap):
    godot.play(
        start,
        *level(["D", A]),
        ["decide", 2],
        ["outcome", 0, "won", True],
        [swap, 0, B],
        ["outcome", 0, "won", False],
        ["decide", 3],
        ["outcome", "D", "won", 0.5],
        *level(),
        ["outcome", "D", "won", 0.25],  # The results screen has no agents.
    )
    assert events("summary", "file_sha256", "decisions", "outcomes") == in_order(
        ("D", hash_of(A), 2, {"won": [1]}),
        ("D", hash_of(B), None, {"won": [0]}),
        ("D", hash_of(B), 3, {"won": [0.5, 0.25]}),
    )


def test_a_behavior_with_two_models_needs_the_agent(godot, start):
    outcomes = (["outcome", who, "won", 1] for who in ("D", "D", 1))
    godot.play(start, *level(["D", A], ["D", B]), *outcomes)
    assert events("summary", "file_sha256", "outcomes") == [("D", hash_of(B), {"won": [1]})]
    [warning] = warnings(godot)
    assert "pass the agent" in warning


def test_agents_come_before_a_report_unless_their_model_failed(godot, start, broken):
    reports = ["report", "D", B, "cpu", 1], ["report", "E", B, "cpu", 1]
    outcomes = ["outcome", "D", "won", 1], ["outcome", "E", "won", 1]
    godot.play(start, *reports, *level(["D", A], ["E", broken]), *outcomes)
    assert events("summary", "file_sha256") == [("D", hash_of(A)), ("E", hash_of(B))]


def test_labels_split_summaries_and_a_new_level_does_not(godot, start):
    godot.play(
        ["label", "tier", "low"],
        start,
        *level(["D", A]),
        ["decide", 1],
        *level(["D", A]),
        ["decide", 2],
        ["outcome", "D", "won", 1],
        ["label", "tier", "high"],
        ["decide", 4],
        ["label", "tier", "top"],
        ["outcome", "D", "won", 0],
    )
    assert events("summary", "labels", "decisions", "outcomes") == [
        ("D", {"tier": "high"}, 4, None),
        ("D", {"tier": "low"}, 3, {"won": [1]}),
        ("D", {"tier": "top"}, None, {"won": [0]}),
    ]


def test_a_reported_model_keeps_its_measurements_across_a_swap(godot, start):
    godot.play(
        start,
        *(REPORT, ["decision", "D", 1, True, 21], REPORT, ["decision", "D", 1, False, 21]),
        *(["report", "D", B, "gpu", 1], ["decision", "D", 2]),
        *(REPORT, ["on_thread", ["decision", "D", 4, True, 21]], ["decision", "D", 1, True, 22]),
    )
    fields = "file_sha256", "inference_device", "observation_size", "latency_ms", "not_finite"
    assert events("summary", *fields) == in_order(
        ("D", hash_of(A), "cpu", 21, [[1, 2], [4, 1]], 1),
        ("D", hash_of(A), "cpu", 22, [[1, 1]], 0),
        ("D", hash_of(B), "gpu", None, [[2, 1]], 0),
    )


def test_times_fall_in_the_agreed_buckets(godot, start):
    times = [0, 1e9, *(2 ** ((k + 0.4) / 16) for k in range(-159, 349))]
    godot.play(start, REPORT, *(["decision", "D", time] for time in times))
    [(_, pairs)] = events("summary", "latency_ms")
    exact = [2 ** (k / 16) for k in range(-159, 349)]
    assert [time for time, _ in pairs] == pytest.approx(exact, rel=1e-4)
    assert [count for _, count in pairs] == [2, *[1] * 506, 2]


def test_bad_calls_give_one_warning_each_and_spoil_nothing(debug_or_release, start):
    bad = [
        *(["outcome", "D", "won", value] for value in ("nan", "inf", 1e101, "yes", None)),
        *(["outcome", "D", name, 1] for name in ("", "\n", "n" * 201)),
        *(["decision", "D", time] for time in ("nan", "inf", -1)),
        ["outcome", "Nobody", "won", 1],
        ["outcome", None, "won", 1],
        ["decision", "Nobody", 1],
        ["failure", "D", "C:/Users/me/crashed"],
        ["failure", None, "fell-back"],
    ]
    debug_or_release.play(start, REPORT, *bad, *bad, ["outcome", "D", "won", True])
    assert len(warnings(debug_or_release)) == 8
    assert events("summary", "outcomes", "decisions") == [("D", {"won": [1]}, None)]
    assert len(queued()) == 2


def test_a_summary_ends_before_it_passes_a_limit(godot, server, sql):
    names = [f"{n:02}{'🏁' * 198}" for n in range(40)]
    many = [*(["lap", n] for n in range(2100)), *([f"n{n}", 9.99e99] for n in range(40))]
    many += ([name, -1.2345678901234567e-99] for name in names for _ in range(30))
    times = (["decision", "D", 2 ** (k / 16)] for k in range(-159, 349))
    with network(server) as between:
        outcomes = (["outcome", "D", *outcome] for outcome in many)
        godot.play(["start", between.url, KEY], REPORT, *times, *outcomes, ["flush"])
    lines = {line for request in between.seen for line in request.text.split("\n")}
    sent = [json.loads(line).get("outcomes", {}) for line in lines]
    assert sum(len(values) for outcomes in sent for values in outcomes.values()) == len(many)
    assert server.metric('events_total{outcome="stored"}') == len(lines) < 12
    assert warnings(godot) == []
    assert sql("SELECT count(*) FROM outcomes") == [(81,)]


def test_a_failure_is_sent_at_once_and_once(godot, start, broken):
    failures = [
        ["failure", "D", "fell-back"],
        ["failure", "D", "load-failed"],
        ["failure", "E", "model-missing", "res://gone.onnx"],
        ["failure", "E", "load-failed", broken],
    ]
    early = ["report", "E", broken, "cpu", 1], failures[-1]
    with godot.playing(*early, start, REPORT, *failures, LOOK, *failures, ["until", "go"]):
        wait_until(lambda: len(queued()) == 5)
        Path("go").touch()
    assert events("failure", "reason", "file_sha256") == [
        ("D", "fell-back", hash_of(A)),
        ("D", "load-failed", None),
        ("E", "load-failed", hash_of(broken)),
        ("E", "model-missing", None),
    ]
    assert events("use") == [("D",)]
    assert warnings(godot) == []


def test_nothing_is_measured_without_consent(godot, start):
    measure = ["decide", 2], ["decision", "E", 1], ["outcome", "D", "won", 1]
    godot.play(
        *(["load_level", SYNC, [["D", A]]], ["report", "E", A, "cpu", 1], *measure),
        *(start, LOOK, *measure, ["failure", "D", "fell-back"], ["stop"], *measure),
        *(start, LOOK),
    )
    assert events("use") == [("D",), ("E",)]
    assert len(queued()) == 2


def test_a_killed_game_loses_only_its_last_stretch(godot_build, start):
    often, seldom = (["setting", "summary_seconds", seconds] for seconds in (0.1, 3600))
    first = *level(["D", A]), ["pause"], ["decide", 3], often, ["until", "go"]
    last = seldom, ["decide", 2], LOOK, ["freeze"]
    with suppress(InterruptedError), godot_build.playing(start, *first, *last):
        wait_until(lambda: events("summary"))
        Path("go").touch()
        godot_build.says("frozen")
        raise InterruptedError
    assert events("summary", "decisions") == [("D", 3)]


def test_an_app_that_is_killed_in_the_background_loses_nothing(godot_build, start):
    steps = start, *level(["D", A]), ["decide", 3], ["go_to_background"], ["freeze"]
    with suppress(InterruptedError), godot_build.playing(*steps):
        godot_build.says("frozen")
        raise InterruptedError
    assert events("summary", "decisions") == [("D", 3)]


def test_the_last_summary_is_delivered_as_the_game_quits(godot_build, server, sql):
    steps = ["setting", "quit_seconds", 60], ["start", server.url, KEY], REPORT, ["delivered"]
    back = ["decision", "D", 1], ["go_to_background"], ["decision", "D", 1], ["flush"]
    godot_build.play(*steps, *back, ["decision", "D", 1])
    assert queued() == []
    assert server.metric('events_total{outcome="stored"}') == 4


def test_a_collector_that_falls_silent_does_not_stop_the_exit(godot_build, server):
    with network(server, None, "hang") as between:
        godot_build.play(["start", between.url, KEY], REPORT, ["delivered"], ["decision", "D", 1])
    assert len(between.seen) == 2
    assert events("summary", "decisions") == [("D", 1)]


def test_flush_says_whether_the_collector_has_answered(godot, server, start):
    measure = REPORT, ["decision", "D", 1]
    godot.play(["flush"], start, *measure, ["flush", 0.2])
    assert re.findall("flushed: (.*)", godot.output) == ["false", "false"]
    no_wait = ["setting", "quit_seconds", 0]
    godot.play(no_wait, ["start", server.url, KEY], *measure, ["flush"], ["flush"])
    assert re.findall("flushed: (.*)", godot.output) == ["true", "true"]
    assert server.metric('events_total{outcome="stored"}') == 4


def test_a_full_queue_drops_summaries_before_uses_and_failures(godot_build, start):
    def sizes(first, last):
        return (["decision", "D", 1, True, size] for size in range(first, last))

    godot_build.play(start, REPORT, ["failure", "D", "fell-back"], LOOK, *sizes(1, 999))
    godot_build.play(start, REPORT, *sizes(1001, 1005))
    assert len(list(QUEUE.iterdir())) == 1000
    assert (len(events("use")), len(events("failure"))) == (2, 1)
    assert {size for _, size in events("summary", "observation_size")} > {1001, 1002, 1003, 1004}
    assert sum(int(event["labels"].get("dropped_events", 0)) for event in queued()) == 5
