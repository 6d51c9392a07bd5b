"""Summaries and failures from Python and from the Unity package's core, to a real collector.

Both players have the steps `outcome BEHAVIOR NAME VALUE`, `decision BEHAVIOR MS IS_FINITE SIZE`,
`failure BEHAVIOR REASON FILE`, `summary_seconds N`, `flush`, `crash`, and `emptied` to wait for an
empty queue. The .NET one also has `agents`, of which each is a behavior, a file, its latest action
and whether its model loads.
"""

import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from inference_events import Privacy, build_event
from inference_events.records.health import latency_bucket
from tests.conftest import ROOT
from tests.processes import wait_until
from tests.senders.network import network
from tests.senders.players import QUEUE, A, B, queued
from tests.server.support import KEY, Server

SHARED = {"kind", "event_id", "occurred_at", "game_hash", "release", "platform", "session_id"}
SHARED |= {"behavior_hash", "file_sha256", "inference_device", "labels"}
OWN = {
    "summary": {"decisions", "not_finite", "observation_size", "latency_ms", "outcomes"},
    "failure": {"reason"},
}
WON = ["outcome", "D", "won", 1]
UNITY = ROOT / "senders" / "unity"


def report(model, device="cpu", behavior="D"):
    return ["report", behavior, model, device, 1]


def decision(milliseconds=1, is_finite=None, size=None):
    return ["decision", "D", milliseconds, is_finite, size]


def pick(events, kind, *fields):
    """Sorted, with a model's or a behavior's letter in place of its hash."""
    names = {build_event(path).model.file_sha256: name for name, path in (("A", A), ("B", B))}
    names |= {Privacy().hash(name): name for name in "DEF"}
    rows = [[event.get(f) for f in fields] for event in events if event.get("kind", "use") == kind]
    return sorted((tuple(names.get(str(value), value) for value in row) for row in rows), key=str)


@pytest.fixture(params=["python", "dotnet"])
def player(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def sent_by(server):
    """Plays, and gives the events that were sent. The collector has stored them all."""

    def play(player, *steps, before=()):
        with network(server) as between:
            player.play(*before, ["start", between.url, KEY], *steps, ["flush"], ["emptied"])
        lines = {line for request in between.seen for line in request.text.split("\n")}
        assert "rejected" not in player.output
        assert server.metric('events_total{outcome="stored"}') == len(lines)
        assert max(len(line.encode()) for line in lines) < 64_000
        events = list(map(json.loads, lines))
        for event in events:
            if kind := event.get("kind"):
                assert SHARED <= event.keys() <= SHARED | OWN[kind]
        return events

    return play


def test_summaries_add_up_to_what_happened(player, sent_by, sql):
    rolls = random.Random(1)
    times = [0, 1e9, *(rolls.lognormvariate(0, 2) for _ in range(898))]
    steps = [report(A)]
    for number, time in enumerate(times, 1):
        steps.append(decision(time, number % 100 != 0, 21))
        if number % 300 == 0:
            steps += [["outcome", "D", 'läp "1"', number / 8], ["flush"], ["flush"]]
    events = sent_by(player, *steps)
    fields = "behavior_hash", "file_sha256", "decisions", "not_finite", "observation_size"
    assert pick(events, "summary", *fields) == [("D", "A", 300, 3, 21)] * 3
    buckets = Counter(map(latency_bucket, times))
    assert dict(sql("SELECT latency_ms, sum(decisions) FROM latencies GROUP BY 1")) == buckets
    assert {ms for [pairs] in pick(events, "summary", "latency_ms") for ms, _ in pairs} == {
        *buckets
    }
    assert sql("SELECT outcome, value, value_count FROM outcomes") == [('läp "1"', 75, 3)]
    assert sql("SELECT count(*) FROM events") == [(1,)]
    assert len({event["session_id"] for event in events}) == 1


def test_what_was_not_measured_is_not_zero(player, sent_by):
    events = sent_by(player, report(A), WON, ["flush"], decision())
    assert pick(events, "summary", *sorted(OWN["summary"])) == [
        (1, [[1, 1]], None, None, None),
        (None, None, None, None, {"won": [1]}),
    ]


def test_measurements_stay_with_the_model_device_labels_and_size_of_their_time(player, sent_by):
    there_and_back = [report(A), decision(size=4), report(B), decision(size=4)] * 20
    events = sent_by(
        player,
        *there_and_back,
        *(decision(size=5), decision(size=4), report(B, "gpu"), decision(size=4)),
        *(["label", "tier", "low"], report(B, "gpu"), decision(size=4), decision(size=4)),
    )
    fields = "file_sha256", "inference_device", "labels", "observation_size", "decisions"
    assert pick(events, "summary", *fields) == [
        ("A", "cpu", {}, 4, 20),
        ("B", "cpu", {}, 4, 21),
        ("B", "cpu", {}, 5, 1),
        ("B", "gpu", {"tier": "low"}, 4, 2),
        ("B", "gpu", {}, 4, 1),
    ]


def test_each_team_has_the_outcomes_of_its_own_model(player, sent_by):
    teams = report(A, behavior="D?team=0"), report(B, behavior="D?team=1")
    outcomes = (["outcome", f"D?team={team}", "won", team] for team in (0, 1))
    events = sent_by(player, *teams, *outcomes, ["outcome", "D", "won", 2])
    assert pick(events, "summary", "behavior_hash", "file_sha256", "outcomes") == [
        ("D", "A", {"won": [0]}),
        ("D", "B", {"won": [1, 2]}),
    ]


def test_a_summary_is_sent_before_it_would_pass_a_limit(player, sent_by, sql):
    many_names = [["outcome", "D", f"n{number}", 1] for number in range(70)]
    long_names = [["outcome", "D", f"{number:\x01<200}", 1] for number in range(32)]
    many_values = [["outcome", "D", "long", -1.2345678901234567e-99]] * 2500
    every_bucket = [decision(2 ** (step / 16)) for step in range(-170, 360)]
    many_sizes = [decision(size=size) for size in range(300)]
    sent_by(player, report(A), *many_names, *every_bucket, *long_names, *many_values, *many_sizes)
    assert sql("SELECT count(*), sum(value_count) FROM outcomes") == [(103, 2602)]
    assert sql("SELECT count(DISTINCT latency_ms), sum(decisions) FROM latencies") == [(508, 830)]


def test_an_outcome_that_is_not_finite_costs_one_warning_and_nothing_else(player, sent_by):
    values = "NaN", 2, "Infinity", "-Infinity", 1e101, -1e100
    events = sent_by(player, report(A), *(["outcome", "D", "reward", value] for value in values))
    assert pick(events, "summary", "outcomes") == [({"reward": [2, -1e100]},)]
    assert player.output.count("reward: an outcome that is NaN") == 1


def test_a_killed_program_loses_only_its_last_stretch(player, server, sql):
    steps = ["summary_seconds", 0.2], ["start", Server().url, KEY], report(A), WON
    with pytest.raises(InterruptedError), player.playing(*steps, ["until", "never"]):  # noqa: PT012
        wait_until(lambda: len(queued()) == 2)
        raise InterruptedError
    # Unity flushes when the app is paused, and may get no further frame.
    steps = ["start", Server().url, KEY], report(A), WON, WON, ["flush"], WON, ["crash"]
    with pytest.raises(InterruptedError), player.playing(*steps) as process:  # noqa: PT012
        process.wait(120)
        raise InterruptedError
    player.play(["start", server.url, KEY], ["delivered"])
    assert sql("SELECT value_count FROM outcomes ORDER BY 1") == [(1,), (2,)]


def test_the_last_stretch_is_kept_at_the_end(player, server, sql):
    player.play(["start", Server().url, KEY], report(A), WON)
    player.play(["start", server.url, KEY], ["delivered"])
    assert sql("SELECT outcome, value FROM outcomes") == [("won", 1)]


def test_a_failure_is_sent_once_for_each_behavior_model_and_reason(player, sent_by, sql):
    failures = [
        ["failure", "D", "load-failed", B],
        ["failure", "D", "load-failed", None],
        ["failure", "D", "inference-error", None],
        ["failure", "D", "fell-back", None],
        ["failure", "E", "load-failed", B],
        ["failure", "E", "model-missing", "gone.onnx"],
    ]
    events = sent_by(player, report(A), *failures * 2, WON)
    assert pick(events, "failure", "behavior_hash", "reason", "file_sha256") == [
        ("D", "fell-back", "A"),
        ("D", "inference-error", "A"),
        ("D", "load-failed", "B"),
        ("D", "load-failed", None),
        ("E", "load-failed", "B"),
        ("E", "model-missing", None),
    ]
    assert pick(events, "use", "file_sha256") == pick(events, "summary", "file_sha256") == [("A",)]
    assert sql("SELECT count(*) FROM failures") == [(6,)]
    assert "gone" not in str(events)


def test_a_failure_does_not_wait_for_a_summary(player):
    failure = ["failure", "D", "load-failed", A]
    with player.playing(["start", Server().url, KEY], failure, ["until", "go"]):
        wait_until(queued)
        Path("go").touch()
    assert pick(queued(), "failure", "reason", "inference_device") == [("load-failed", "cpu")]


def test_unity_measures_nothing_before_consent_but_remembers_a_failure(dotnet, sent_by):
    failed = report(B, behavior="E"), ["failure", "E", "load-failed", B]
    events = sent_by(dotnet, before=[report(A), WON, decision(), *failed, ["flush"]])
    assert pick(events, "use", "behavior_hash") == [("D",)]
    assert pick(events, "failure", "behavior_hash", "file_sha256") == [("E", "B")]
    assert len(events) == 2


def test_unity_forgets_what_it_measured_when_consent_is_taken_back(dotnet):
    start = ["start", Server().url, KEY]
    dotnet.play(report(A), WON, ["failure", "D", "fell-back", None], ["flush"])
    assert not QUEUE.exists()
    dotnet.play(start, report(A), WON, ["flush"], WON, ["stop"], WON, decision(), start)
    assert [event.get("kind") for event in queued()] == [None]


def test_unity_warns_once_of_each_wrong_call(dotnet, sent_by):
    wrong = [
        ["outcome", "Unknown", "won", 1],
        ["decision", "Unknown", 1, None, None],
        *(["outcome", "D", name, 1] for name in (None, "", "n" * 201, "a\0")),
        *(decision("NaN"), decision(-1), decision(size=-1)),
        ["failure", "D", "7", None],
    ]
    events = sent_by(dotnet, report(A), *wrong * 2, ["withdraw", "D"], WON)
    assert len(events) == 1
    assert re.findall(r"InferenceEvents: (\w+: \w+ \S+)", dotnet.output) == [
        *("Unknown: no single", "D: an outcome's", "D: a decision's", "D: a failure's"),
        "D: no single",
    ]


def test_a_decision_in_unity_allocates_nothing(dotnet, sent_by):
    events = sent_by(dotnet, ["label", "tier", "low"], report(A), ["allocations", "D"])
    # The runtime itself takes a few bytes once.
    assert "allocated 0 bytes for each" in dotnet.output
    assert pick(events, "summary", "decisions", "not_finite") == [(2002, 501)]


def test_an_agent_whose_model_did_not_load_is_a_failure_and_no_use(dotnet, sent_by):
    agents = [["D", A, 0, True], *[["E", B, 0, False]] * 2, ["F", "", 0, False]]
    outcomes = ["outcome", "E", "won", 0], ["agent_outcome", "E", B, "won", 0], WON
    events = sent_by(dotnet, ["agents", agents], ["look"], ["look"], *outcomes)
    assert pick(events, "use", "behavior_hash") == [("D",)]
    assert pick(events, "summary", "behavior_hash") == [("D",)]
    assert pick(events, "failure", "behavior_hash", "reason", "file_sha256") == [
        ("E", "load-failed", "B"),
        ("F", "model-missing", None),
    ]
    assert re.findall(r"reloads (\w)", dotnet.output) == ["D", "E"]


def test_a_model_that_acts_is_left_alone_and_its_nan_is_seen(dotnet, sent_by):
    agents = [["D", A, 0, True], ["E", A, 0.5, True], *[["F", B, "NaN", True]] * 2]
    events = sent_by(dotnet, ["agents", agents], ["look"], ["look"])
    assert len(pick(events, "use")) == 3
    assert pick(events, "summary", "behavior_hash", "not_finite", "decisions") == [("F", 1, None)]
    assert "reloads" not in dotnet.output


def test_a_swap_that_the_game_saw_fail_is_no_use(dotnet, sent_by):
    swap = ["agents", [["D", B, 1, False]]], ["failure", "D", "load-failed", B], ["look"]
    events = sent_by(dotnet, ["agents", [["D", A, 1, True]]], ["look"], *swap)
    assert pick(events, "use", "file_sha256") == [("A",)]
    assert pick(events, "failure", "file_sha256") == [("B",)]


def test_of_two_models_side_by_side_only_an_agent_says_which_has_an_outcome(dotnet, sent_by):
    agents = ["agents", [["D", A, 1, True], ["D", B, 1, True]]]
    events = sent_by(dotnet, agents, ["look"], WON, ["agent_outcome", "D", B, "won", 0])
    assert pick(events, "summary", "file_sha256", "outcomes") == [("B", {"won": [0]})]
    assert "give Outcome the agent" in dotnet.output


def test_unity_sends_the_queue_of_an_earlier_version(dotnet, server, sql):
    QUEUE.mkdir()
    event_id = "019b7600-0000-7000-8000-000000000000"
    event = {"event_id": event_id, "behavior_hash": "a" * 64, "file_sha256": "b" * 64}
    text = json.dumps(event | {"agent_count": None, "labels": {}}, separators=",:")
    (QUEUE / f"{event_id}.event").write_text(text, "utf-8")
    dotnet.play(["start", server.url, KEY], ["delivered"])
    assert sql("SELECT event_id FROM events") == [(event_id,)]


def test_the_build_hook_hashes_every_kind_of_file_that_unity_imports_as_a_model():
    suffixes = re.findall(r'"\.(\w+)"', (UNITY / "Editor" / "BuildHook.cs").read_text("utf-8"))
    assert {"nn", "onnx", "sentis", "tflite", "pt2"} <= set(suffixes)
