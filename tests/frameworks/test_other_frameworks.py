import pytest

from inference_events.records import ActionSpec
from sample_models.generate import godot_model
from tests.formats.support import event_of, parse


def observations(event):
    return {spec.name: spec.shape for spec in event.observation_specs}


def test_godots_dummy_state_is_neither_observation_nor_memory():
    event = event_of(godot_model(observations=26, outputs=5))
    assert (event.model.framework, event.model.memory_size) == ("godot-rl", 0)
    assert observations(event) == {"obs": (26,)}


def test_a_godot_model_does_not_say_what_its_columns_mean():
    event = event_of(godot_model(outputs=5))
    assert event.action_spec == ActionSpec()
    assert event.model.outputs[0].shape == (None, 5)


def test_any_other_model_is_generic_and_keeps_its_inputs_and_outputs():
    event = event_of(
        parse("g (float[N, 3, H, 8] image) => (int64[4] size) { size = Shape (image) }")
    )
    assert (event.model.framework, event.model.api_version) == ("generic", None)
    assert (event.model.memory_size, event.model.fixed_batch_size) == (0, None)
    assert observations(event) == {"image": (3, None, 8)}
    assert [(p.name, p.dtype, p.shape) for p in event.model.outputs] == [("size", "int64", (4,))]
    assert event.action_spec == ActionSpec()


@pytest.mark.parametrize(
    ("port", "shape", "batch"),
    [
        ("float[1, 48]", (48,), 1),
        ("float[32, 48]", (48,), 32),
        ("float[48]", (48,), None),
        ("float", (), None),
        ("float[]", None, None),
    ],
)
def test_a_generic_input_of_any_rank_is_read(port, shape, batch):
    event = event_of(parse(f"g ({port} x) => ({port} y) {{ y = Relu (x) }}"))
    assert (observations(event), event.model.fixed_batch_size) == ({"x": shape}, batch)


@pytest.mark.parametrize(
    ("graph", "memory"),
    [
        (
            """g (float[N, 5] x, float[1, N, 16] a, float[1, N, 16] b) => (float[] y)
            { y = LSTM <hidden_size = 16> (x, w, r, , , a, b) }""",
            32,
        ),
        (
            """g (float[N, 5] x, float[N, 2, 16] a) => (float[] y)
            { t = Transpose <perm = [1, 0, 2]> (a)
              y = GRU <hidden_size = 16> (x, w, r, , , t) }""",
            32,
        ),
        (
            """g (float[N, 5] x, float[N, 12] h_in) => (float[N, 12] h_out)
            { h_out = Tanh (h_in) }""",
            12,
        ),
    ],
    ids=["lstm", "gru with the batch first", "hand-written cell"],
)
def test_recurrent_state_is_memory_and_no_observation(graph, memory):
    event = event_of(parse(graph))
    assert (event.model.memory_size, observations(event)) == (memory, {"x": (5,)})


def test_an_observation_that_is_called_state_is_no_memory():
    event = event_of(parse("g (float[N, 4] state) => (float[N, 4] q) { q = Relu (state) }"))
    assert (event.model.memory_size, observations(event)) == (0, {"state": (4,)})
