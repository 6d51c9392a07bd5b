import pytest
from pydantic import ValidationError

from inference_events import InferenceEvent, InputError, build_event
from inference_events.records import (
    Action,
    ActionSpec,
    Finding,
    ObservationSpec,
    Runtime,
    validating,
)
from tests.conftest import SAMPLES


@pytest.fixture
def fields():
    return build_event(SAMPLES / "Hybrid.onnx").model_dump(mode="json")


def test_a_record_cannot_be_changed(fields):
    with pytest.raises(ValidationError, match="frozen"):
        InferenceEvent(**fields).origin = "log"


def test_keys_may_be_in_any_letter_case():
    spec = ActionSpec.model_validate({"BranchSizes": [3], "num-continuous-actions": 2})
    assert (spec.branch_sizes, spec.num_continuous_actions) == ((3,), 2)


def test_label_values_become_text_and_their_keys_are_sorted(fields):
    event = InferenceEvent(**fields | {"labels": {"z": 12, "a": True}})
    assert list(event.labels.items()) == [("a", "true"), ("z", "12")]


@pytest.mark.parametrize(
    "change",
    [
        {"labels": {"k": "a\0b"}},
        {"labels": {"k": "lone \ud800"}},
        {"labels": {"k": "x" * 4097}},
        {"labels": {"k" * 201: ""}},
        {"labels": dict.fromkeys(map(str, range(1001)), "")},
        {"observation_specs": [{}] * 1001},
        {"observation_specs": [{"shape": [1] * 17}]},
        {"observation_specs": [{"shape": [2**48 + 1]}]},
        {"observation_specs": [{"shape": [-1]}]},
        {"behavior_hash": "SecretBoss"},
        {"occurred_at": "SecretBoss"},
        {"training": {"run_hash": "0" * 64, "reward": float("nan")}},
        {"schema_version": 2},
    ],
)
def test_a_value_that_a_store_could_not_keep_is_refused_without_being_quoted(fields, change):
    with pytest.raises(InputError) as caught, validating("event", "Correct it."):
        InferenceEvent(**fields | change)
    assert next(iter(change)) in str(caught.value)
    assert "SecretBoss" not in str(caught.value)


def test_actions_are_totalled_and_keep_their_order():
    sizes = [("turn", "discrete", 3), ("move", "continuous", 2), ("fire", "discrete", 2)]
    spec = ActionSpec.of(Action(name=name, kind=kind, size=size) for name, kind, size in sizes)
    assert [action.name for action in spec.actions] == ["turn", "move", "fire"]
    assert (spec.num_continuous_actions, spec.num_discrete_actions) == (2, 2)
    assert (spec.branch_sizes, spec.total_branch_size) == ((3, 2), 5)


def test_an_unknown_size_leaves_only_its_own_totals_unknown():
    spec = ActionSpec.of([Action(kind="discrete", size=None), Action(kind="continuous", size=2)])
    assert (spec.num_continuous_actions, spec.num_discrete_actions) == (2, 1)
    assert spec.branch_sizes is spec.total_branch_size is None


@pytest.mark.parametrize(
    ("shape", "stacked"), [((5,), (15,)), ((1, 8, 9), (3, 8, 9)), (None, None)]
)
def test_stacking_renames_a_sensor_and_multiplies_its_length_or_channels(shape, stacked):
    spec = ObservationSpec(name="eye", shape=shape).stacked(3)
    assert (spec.name, spec.shape) == ("StackingSensor_size3_eye", stacked)


@pytest.mark.parametrize(
    ("text", "name", "version"),
    [
        ("sentis-2.1.0", "sentis", "2.1.0"),
        ("Sentis v1.3.0-pre.3", "sentis", "1.3.0-pre.3"),
        ("Inference Engine 2.2", "inference-engine", "2.2"),
        ("barracuda", "barracuda", None),
    ],
)
def test_a_runtime_is_read_as_people_write_it(text, name, version):
    assert Runtime.parse(text) == Runtime(name=name, version=version)


def test_a_finding_shows_its_culprit_only_on_request():
    finding = Finding(code="c", severity="error", message="It is gone. Find it.", culprit="Boss")
    assert "Boss" not in finding.model_dump_json()
    assert finding.with_names().message == "It is gone: Boss. Find it."
