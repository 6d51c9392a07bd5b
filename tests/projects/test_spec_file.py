import json

import pytest
import yaml

from inference_events import Agent, read_agent
from inference_events.records.errors import Reason
from tests.conftest import SAMPLES
from tests.formats.support import refusal, save

SPEC = (SAMPLES / "Hybrid.yaml").read_text("utf-8")
AS_JSON = json.dumps(yaml.safe_load(SPEC), indent="\t")
DOUBLING = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def read(text, name="agent.yaml"):
    return read_agent(save(text.encode(), name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", SPEC.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("a.yaml", SPEC.encode("utf-16")),
        ("my agënt.YML", f"---\n{SPEC}".encode()),
        ("a.yaml", SPEC.replace("kind: d", "Kind: D").replace("burst", "' Burst'").encode()),
        ("a.yaml", SPEC.replace("sensor_type: ray_p", "sensorType: RayP").encode()),
        ("a.yaml", SPEC.replace("[28]", "28").replace("sentis-", "Sentis ").encode()),
        ("a.json", AS_JSON.encode()),
        ("a.json", AS_JSON.encode("utf-8-sig")),
        ("a.JSON", AS_JSON.encode("utf-16")),
        ("a.txt", AS_JSON.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_spec_as_people_save_it_gives_the_same_agent(name, content):
    assert read_agent(save(content, name)) == read_agent(SAMPLES / "Hybrid.yaml")


@pytest.mark.parametrize("name", ["No", "010", "1.10", "2026-01-31"])
def test_a_name_that_looks_like_another_type_stays_text(name):
    assert read(f"behavior: {name}").behavior == name


def test_json_may_escape_any_character():
    assert read(json.dumps({"behavior": "Läufer 🏃"}), "a.json").behavior == "Läufer 🏃"


def test_a_key_that_is_left_out_is_not_known_but_an_empty_list_is_empty():
    assert read("behavior: A\ndevice:") == Agent(behavior="A")
    empty = read("observations: []\nactions: []")
    assert (empty.observation_specs, empty.action_spec.num_continuous_actions) == ((), 0)


def test_the_extra_keys_are_read():
    agent = read(
        "ml_agents_version: 3.0.0\ndeterministic: true\nobservations:\n"
        "- {name: eye, shape: [3, 8, 8], stacks: 2, compression: PNG}\n- {name: own, shape: null}"
    )
    assert (str(agent.runtime), agent.deterministic) == ("sentis-2.1.0", True)
    assert [(spec.name, spec.shape, spec.compression) for spec in agent.observation_specs] == [
        ("StackingSensor_size2_eye", (6, 8, 8), "png"),
        ("own", None, None),
    ]


@pytest.mark.parametrize(
    ("name", "content", "reason", "words"),
    [
        ("a.yaml", "", Reason.INVALID_VALUE, "not an agent spec"),
        ("a.yaml", "- a", Reason.INVALID_VALUE, "not an agent spec"),
        ("a.yaml", "behaviour: A", Reason.INVALID_VALUE, "behaviour"),
        ("a.yaml", "device: tpu", Reason.INVALID_VALUE, "'burst'"),
        ("a.yaml", "actions: [{kind: discrete, size: 0}]", Reason.INVALID_VALUE, "actions.0.size"),
        ("a.yaml", "observations: [{name: a}]", Reason.INVALID_VALUE, "observations.0.shape"),
        ("a.yaml", "behavior: A\n\tdevice: cpu", Reason.CORRUPT, "a.yaml:2"),
        ("a.yaml", "behavior: Läufer".encode("latin-1"), Reason.ENCODING, "UTF-8"),
        ("a.json", '{"behavior": "Läufer"}'.encode("latin-1"), Reason.ENCODING, "UTF-8"),
        ("a.json", '{\n"behavior": A}', Reason.INVALID_JSON, "a.json:2"),
        ("a.yaml", "behavior: !!python/object/apply:exit []", Reason.INVALID_VALUE, "behavior"),
        ("a.yaml", "a: " + "[" * 33 + "]" * 33, Reason.TOO_LARGE, "32 levels"),
        ("a.json", "[" * 100_000, Reason.TOO_LARGE, "nests"),
        ("a.yaml", "a: &a 1\nb: [" + "*a, " * 101 + "]", Reason.TOO_LARGE, "100 aliases"),
        ("a.yaml", DOUBLING + "behavior: *a40", Reason.INVALID_VALUE, "behavior"),
        ("a.yaml", "#" * 2**20 + "\n", Reason.TOO_LARGE, "1 MiB"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_bad_spec_is_refused_with_its_cause(name, content, reason, words):
    content = content.encode() if isinstance(content, str) else content
    error = refusal(save(content, name), read_agent)
    assert error.reason == reason
    assert words in str(error)
