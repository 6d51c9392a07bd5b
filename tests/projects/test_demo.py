import pytest

from inference_events import read_agent
from inference_events.records.errors import Reason
from tests.formats.support import refusal, save


def sized(content):
    assert len(content) < 128  # So that its length is a varint of one byte.
    return bytes([len(content)]) + bytes(content)


def field(number, content):
    return bytes([number << 3 | 2]) + sized(content)


def demo(shape=(4,), flags=()):
    parameters = field(7, b"Seeker?team=1") + field(9, b"\x08\x02" + field(3, [3, 2]))
    observation = field(1, shape) + b"\x10\x01" + field(6, flags) + field(8, b"Eye")
    return bytes(33) + sized(parameters) + sized(field(1, field(13, observation)))


def test_a_demo_gives_its_behavior_sensors_and_actions():
    agent = read_agent(save(demo(), "a.demo"))
    (sensor,) = agent.observation_specs
    assert (agent.behavior, sensor.name, sensor.shape) == ("Seeker", "Eye", (4,))
    assert (agent.action_spec.num_continuous_actions, agent.action_spec.branch_sizes) == (2, (3, 2))


@pytest.mark.parametrize(
    ("shape", "flags"), [((64, 84, 3), ()), ((64, 84, 3), (2, 2, 1)), ((3, 64, 84), (1, 2, 2))]
)
def test_an_image_is_channels_first_whichever_version_recorded_it(shape, flags):
    (sensor,) = read_agent(save(demo(shape, flags), "a.demo")).observation_specs
    assert (sensor.shape, sensor.compression) == ((3, 64, 84), "png")


def test_the_empty_vector_of_early_recorders_is_no_sensor():
    assert read_agent(save(demo(shape=(0,)), "a.demo")).observation_specs == ()


def test_a_demo_cut_before_the_end_of_its_first_step_is_refused():
    for size in range(len(demo())):
        assert refusal(save(demo()[:size], "a.demo"), read_agent).reason == Reason.CORRUPT


def test_only_the_start_of_a_demo_is_read(monkeypatch):
    monkeypatch.setattr("inference_events.projects.demo.MAX_STEP_BYTES", len(demo()))
    assert read_agent(save(demo() + bytes(1000), "a.demo")) == read_agent(save(demo(), "b.demo"))
