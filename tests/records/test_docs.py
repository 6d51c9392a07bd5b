import re
from pathlib import Path
from typing import get_args

from inference_events import InferenceEvent, read_agent
from inference_events.projects import spec_file
from inference_events.records import (
    Action,
    ActionSpec,
    Actuator,
    Device,
    Framework,
    Model,
    ObservationSpec,
    Origin,
    Port,
    Runtime,
    Training,
)
from tests.conftest import ROOT

PAGE = (ROOT / "docs/reference/formats.md").read_text("utf-8")


def rows(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n##")[0]
    return dict(re.findall(r"^\| `([\w.]+)` \| (.*) \|$", section, re.MULTILINE))


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_page_lists_the_events_fields_in_order():
    nested = {"runtime": Runtime, "model": Model, "action_spec": ActionSpec, "training": Training}
    expected = []
    for name in InferenceEvent.model_fields:
        inner = nested[name].model_fields if name in nested else ()
        expected += [f"{name}.{field}" for field in inner] or [name]
    assert list(rows("The event")) == expected


def test_the_page_names_the_fields_of_every_list_and_every_choice():
    words = {
        "model.inputs": Port.model_fields,
        "action_spec.actions": Action.model_fields,
        "observation_specs": ObservationSpec.model_fields,
        "actuators": Actuator.model_fields,
        "origin": get_args(Origin),
        "inference_device": get_args(Device),
        "model.framework": get_args(Framework),
    }
    for path, expected in words.items():
        assert set(expected) <= set(re.findall(r"`(.+?)`", rows("The event")[path]))


def test_the_page_lists_every_key_of_a_spec_file():
    keys = {*spec_file._Spec.model_fields, *spec_file._Observation.model_fields}
    assert set(rows("Spec file")) == keys


def test_the_pages_spec_file_is_read():
    Path("agent.yaml").write_text(example("yaml"), "utf-8")
    assert [spec.shape for spec in read_agent("agent.yaml").observation_specs] == [(105,), (3,)]
