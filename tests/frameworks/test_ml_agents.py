import pytest
from onnx import numpy_helper

from inference_events import build_event
from sample_models.generate import ml_agents_model
from tests.formats.support import event_of, parse

EXAMPLES = "unity-examples/Assets/ML-Agents/Examples"


def as_api_2(branches):
    model = ml_agents_model(branches=branches)
    stated = {"version_number": 2, "discrete_action_output_shape": sum(branches)}
    for tensor in model.graph.initializer:
        if tensor.name in stated:
            value = numpy_helper.to_array(tensor).ravel()[:1] * 0 + stated[tensor.name]
            tensor.CopyFrom(numpy_helper.from_array(value, tensor.name))
    return model


@pytest.mark.parametrize(
    ("name", "branches"),
    [
        (f"{EXAMPLES}/Soccer/TFModels/SoccerTwos.onnx", (3, 3, 3)),
        ("ml-agents-tests/discrete1vis0vec_2_3action_obsolete_recurr_v1_0.onnx", (2, 3)),
    ],
)
def test_a_real_api_2_file_gives_its_branches_through_its_graph(corpus, name, branches):
    event = build_event(corpus / name)
    assert (event.model.api_version, event.action_spec.branch_sizes) == (2, branches)


def test_branches_are_recovered_in_their_order():
    assert event_of(as_api_2([4, 2, 3])).action_spec.branch_sizes == (4, 2, 3)


def test_branches_that_cannot_be_recovered_leave_only_their_sum():
    model = as_api_2([4, 2, 3])
    next(node for node in model.graph.node if node.op_type == "Slice").op_type = "Relu"
    spec = event_of(model).action_spec
    assert (spec.branch_sizes, spec.num_discrete_actions, spec.total_branch_size) == (None, None, 9)


def test_obs_10_comes_after_obs_9():
    model = ml_agents_model(observations=[[size] for size in range(1, 13)], continuous=1)
    model.graph.input.sort(key=lambda port: port.name)
    specs = event_of(model).observation_specs
    assert [(spec.name, spec.shape) for spec in specs] == [
        (f"obs_{i}", (i + 1,)) for i in range(12)
    ]


def test_masks_and_memory_are_no_observations_and_a_buffer_keeps_its_rank():
    event = event_of(ml_agents_model(observations=[[20, 23], [4]], branches=[3], memory=8))
    assert [spec.shape for spec in event.observation_specs] == [(20, 23), (4,)]
    assert (event.model.memory_size, event.model.fixed_batch_size) == (8, None)


def test_a_barracuda_image_is_given_as_channels_height_width(corpus):
    path = corpus / "ml-agents-tests/continuous2vis8vec2action_deprecated_v1_0.nn"
    assert [spec.shape for spec in build_event(path).observation_specs] == [
        (8,),
        (3, 20, 21),
        (3, 22, 20),
    ]


OLD_TRIO = """
g (float[N, 8] vector_observation) => (float[N, 2] action)
<float[1] version_number = {2}, float[1] is_continuous_control = {1},
 float[1] action_output_shape = {2}, float[1] continuous_action_output_shape = {5}> {
    action = Relu (vector_observation)
}
"""


def test_the_old_action_trio_is_the_fallback():
    assert event_of(parse(OLD_TRIO)).action_spec.num_continuous_actions == 2


def test_the_new_outputs_win_over_the_old_trio():
    both = OLD_TRIO.replace("action = ", "continuous_actions = Relu (action) action = ")
    assert event_of(parse(both)).action_spec.num_continuous_actions == 5


def test_any_absent_constant_is_not_known_and_raises_nothing():
    for name in ("version_number", "memory_size", "continuous_action_output_shape"):
        model = ml_agents_model(continuous=2)
        model.graph.initializer.remove(next(t for t in model.graph.initializer if t.name == name))
        event = event_of(model)
        assert event.model.framework == "ml-agents"
        assert event.model.api_version == (None if name == "version_number" else 3)
        assert event.action_spec.num_continuous_actions == (None if "shape" in name else 2)


def test_a_fixed_batch_is_noticed():
    model = ml_agents_model(continuous=2)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    assert event_of(model).model.fixed_batch_size == 1
