"""The cases of ML-Agents' `ParameterLoaderTest`, with the findings that each must give."""

import pytest

from inference_events.checks.located import outcome_of
from inference_events.projects import LocatedAgent
from tests.checks.support import Findings, findings_of, unity_agent

C = "continuous2vis8vec2action_v1_0.onnx"
C_NN = "continuous2vis8vec2action_deprecated_v1_0.nn"
D = "discrete1vis0vec_2_3action_obsolete_recurr_v1_0.onnx"
D_NN = "discrete1vis0vec_2_3action_recurr_deprecated_v1_0.nn"
H = "hybrid0vis53vec_3c_2daction_v1_0.onnx"
B = "discrete_rank2_vector_v2_0.onnx"
R = "hybrid0vis8vec_2c_2_3d_v2_0.onnx"
A, Z = [3, 20, 21], [3, 22, 20]
API, SHAPE, SIZE = "api-version", "observation-shape", "action-size"

# Upstream's `Throws` cases leave the vector sensor out, and so fail whatever they set. Here the
# setting under test is the only fault, and the words are from the finding that it causes.
CASES = [
    (B, [[20, 23], [10], [8]], 0, [3, 3, 3], [], ""),
    (B, [[20, 23], [10]], 0, [3, 3, 3], [SHAPE], "the model has 3 inputs"),
    (B, [[20, 40], [10], [8]], 0, [3, 3, 3], [SHAPE], "obs_0 takes [20, 23]"),
    (B, [[20, 23], [10], [10]], 0, [3, 3, 3], [SHAPE], "obs_2 takes 8"),
    (R, [[8]], 2, [2, 3], [], ""),
    (R, [[8]], 1, [2, 3], [SIZE], "1 continuous action, but the model outputs 2"),
    (R, [[8]], 2, [3, 2], [SIZE], "[3, 2], but the model has [2, 3]"),
    (H, [[53]], 3, [2], [], ""),
    (H, [[9]], 3, [2], [SHAPE], "vector_observation takes 53"),
    (H, [[16]], 2, [], [SHAPE, SIZE, SIZE], "gives 16 values"),
    (H, [[53]], 3, [3], [SIZE], "sum to 3, but the model has [2]"),
    (H, [[53], A, Z], 3, [3], [SHAPE, SIZE], "lacks visual_observation_0 and visual_observation_1"),
    (H, [[8], A, Z], 0, [2], [SHAPE, SHAPE, SIZE], "0 continuous actions"),
]
for name in (C, C_NN):
    CASES += [
        (name, [[8], A, Z], 2, [], [], ""),
        (
            name,
            [A, Z],
            2,
            [],
            [SHAPE],
            "gives 0 values, but the model's vector_observation takes 8",
        ),
        (name, [[9], A, Z], 2, [], [SHAPE], "gives 9 values"),
        (name, [[16], A, Z], 2, [], [SHAPE], "gives 16 values"),
        (name, [[8], A, Z], 3, [], [SIZE], "3 continuous actions, but the model outputs 2"),
        (name, [[8], A, Z], 0, [3], [SIZE, SIZE], "but the model has none"),
    ]
for name, previous_action in ((D, []), (D_NN, [SIZE])):
    CASES += [
        (name, [A], 0, [2, 3], [API], "API version 2 and a memory of 128"),
        (name, [[1], A], 0, [2, 3], [API, SHAPE], "the model has no vector_observation"),
        (name, [A], 0, [3, 3], [API, SIZE], "sum to 6"),
        (name, [[8], A], 2, [], [API, SHAPE, SIZE, SIZE, *previous_action], "model outputs 0"),
    ]


@pytest.mark.parametrize(("name", "sensors", "continuous", "branches", "errors", "words"), CASES)
def test_an_upstream_case_gives_exactly_its_errors(
    corpus, name, sensors, continuous, branches, errors, words
):
    runtime = "barracuda-2.0.0" if name.endswith(".nn") else "sentis-2.1.0"
    agent = unity_agent(sensors, continuous, branches)
    found = findings_of(corpus / "ml-agents-tests" / name, agent, runtime)
    assert found.errors == errors
    assert words in " ".join(item.message for item in found)
    assert set(found.warnings) <= {"tensor-dangling"}


def test_an_agent_whose_model_is_missing_is_reported(tmp_path):
    located = LocatedAgent(unity_agent([[8], A, Z], 2), tmp_path, model_reference="Gone.onnx")
    outcome = outcome_of(located, None, None, run=False)
    assert Findings(outcome.findings).warnings == ["model-missing"]


@pytest.mark.parametrize("name", [D, D_NN])
def test_api_2_memory_is_fine_on_the_package_that_wrote_it(corpus, name):
    agent = unity_agent([A], 0, [2, 3], ml_agents_version="1.9.1-preview")
    assert findings_of(corpus / "ml-agents-tests" / name, agent).errors == []


def test_a_dangling_constant_is_only_a_warning(corpus):
    model = corpus / "ml-agents-tests" / "deterDiscrete1obs3action_v2_0.onnx"
    found = findings_of(model, unity_agent([[20]], 0, [3], deterministic=True))
    assert (found.errors, found.warnings) == ([], ["tensor-dangling"])
    assert "memory_size and discrete_action_output_shape" in found.message("tensor-dangling")


def test_api_2_branches_with_the_right_sum_in_the_wrong_order_are_a_warning(corpus):
    model = corpus / "ml-agents-tests" / "discrete1vis0vec_2_3action_v1_0.onnx"
    found = findings_of(model, unity_agent([A], 0, [3, 2]))
    assert (found.errors, found.warnings) == ([], ["action-order"])
