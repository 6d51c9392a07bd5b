import shutil
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

from inference_events import Agent, InputError, Privacy, build_event, read_agent
from inference_events.records.errors import Reason
from tests.conftest import SAMPLES

HYBRID = SAMPLES / "Hybrid.onnx"


def named(name):
    return Path(shutil.copy(HYBRID, name))


@pytest.mark.parametrize(
    ("file", "behavior"),
    [
        ("Walker.onnx", "Walker"),
        ("Walker-499968.onnx", "Walker"),
        ("My-Agent-2-100.onnx", "My-Agent-2"),
        ("Walker-v2.onnx", "Walker-v2"),
        ("3DBall.v1.onnx", "3DBall.v1"),
        ("-100.onnx", "-100"),
        ("Läufer 1.onnx", "Läufer 1"),
    ],
)
def test_the_behavior_is_the_files_stem_less_a_checkpoints_step(file, behavior):
    assert build_event(named(file)).behavior_hash == Privacy().hash(behavior)


def test_a_given_behavior_keeps_its_number_and_loses_its_team():
    event = build_event(HYBRID, behavior="Boss-2?team=1")
    assert event.behavior_hash == Privacy().hash("Boss-2")


def test_an_event_holds_no_name_and_no_path(tmp_path):
    text = build_event(tmp_path / named("SecretBoss.onnx")).model_dump_json()
    assert "SecretBoss" not in text
    assert tmp_path.name not in text


def test_what_a_model_alone_cannot_say_is_null():
    event = build_event(HYBRID)
    assert (event.origin, event.spec_origin, event.labels) == ("record", "model", {})
    assert event.inference_device is event.runtime is event.actuators is event.training is None


def test_each_call_is_a_new_event_for_the_same_model():
    first, second = build_event(HYBRID), build_event(named("Copy.onnx"))
    assert first.event_id != second.event_id
    assert first.model == second.model


def test_an_agent_gives_its_own_specs_in_their_declared_order():
    event = build_event(named("Other.onnx"), agent=read_agent(SAMPLES / "Hybrid.yaml"))
    assert (event.spec_origin, event.behavior_hash) == ("agent", Privacy().hash("Hybrid"))
    assert (event.inference_device, str(event.runtime)) == ("burst", "sentis-2.1.0")
    assert [spec.name for spec in event.observation_specs] == ["rays", "velocity"]
    assert [action.name for action in event.action_spec.actions] == ["move", "jump", "attack"]


def test_arguments_win_over_the_agent_and_the_graph_fills_what_it_leaves_unsaid():
    event = build_event(HYBRID, agent=Agent(behavior="A", device="cpu"), behavior="B", device="gpu")
    assert (event.behavior_hash, event.inference_device) == (Privacy().hash("B"), "gpu")
    assert (event.spec_origin, event.action_spec.branch_sizes) == ("model", (2, 3))


def test_the_time_is_kept_in_utc():
    local = datetime(2026, 1, 31, 10, tzinfo=timezone(timedelta(hours=2)))
    event = build_event(HYBRID, occurred_at=local)
    assert (event.occurred_at.hour, event.occurred_at.tzinfo) == (8, UTC)


def test_the_secret_key_of_the_environment_is_used(monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", "secret")
    event, privacy = build_event(HYBRID), Privacy("secret")
    assert (event.behavior_hash, event.hash_key_id) == (privacy.hash("Hybrid"), privacy.hash_key_id)


@pytest.mark.parametrize(
    ("options", "field"),
    [({"device": "tpu"}, "inference_device"), ({"labels": {"build": "a\0b"}}, "labels.build")],
)
def test_a_bad_value_is_refused_by_its_field(options, field):
    with pytest.raises(InputError, match=field) as caught:
        build_event(HYBRID, **options)
    assert caught.value.reason == Reason.INVALID_VALUE
