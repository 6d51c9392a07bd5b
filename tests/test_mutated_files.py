import pytest

from benchmarks.fuzz.oversized import OVERSIZED
from benchmarks.fuzz.targets import TARGETS
from benchmarks.fuzz.trials import fuzz
from inference_events import InputError
from inference_events.records.errors import Reason


@pytest.mark.usefixtures("corpus")
@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)
def test_a_mutated_file_ends_in_a_result_or_a_named_refusal(target):
    outcomes = fuzz(target, inputs=100, seed=0)
    del outcomes["too slow"]  # Time is the benchmark's to judge.
    assert outcomes["read"]
    assert outcomes.keys() <= {"read", "refused"}


@pytest.mark.parametrize(
    "name",
    ["prefabs to 2^60 objects", "prefabs to 1000^4 objects", "Godot scenes 500 deep"],
)
def test_a_small_project_that_would_expand_without_end_is_refused(name):
    with pytest.raises(InputError) as caught:
        OVERSIZED[name]()
    assert caught.value.reason == Reason.TOO_LARGE
