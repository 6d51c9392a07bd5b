"""A behavior's settings: from `configuration.yaml`, or else from the text in its event files."""

import os
import re
from contextlib import suppress
from typing import Any

from inference_events.files import DISK
from inference_events.files.limits import MIB
from inference_events.records.errors import InputError
from inference_events.training.faults import Faults
from inference_events.training.settings import Settings, flatten, from_text
from inference_events.training.tags import ML_AGENTS, TAGS
from inference_events.training.tensorboard import Log

MAX_CONFIGURATION_BYTES = MIB

# What shapes training, beside a behavior's own section. `env_args` can hold a password.
_SHARED = {
    "env_settings": ("env_path", "num_envs", "num_areas", "seed"),
    "engine_settings": ("time_scale",),
    "checkpoint_settings": ("initialize_from", "resume"),
}


def configuration_path(run: str) -> str:
    return os.path.join(run, "configuration.yaml")


def read_configuration(run: str, faults: Faults) -> dict[str, Any]:
    from inference_events.files.yaml_text import load_yaml

    if DISK.is_file(path := configuration_path(run)):
        with faults.optional(path, "the run's settings are"):
            return _mapping(load_yaml(DISK.read_bytes(path, MAX_CONFIGURATION_BYTES)))
    return {}


def settings_of(behavior: str | None, configuration: dict[str, Any], log: Log) -> Settings:
    own = _mapping(_mapping(configuration.get("behaviors")).get(behavior or ""))
    own = own or _logged(log.texts) or _mapping(configuration.get("default_settings"))
    shared = {
        section: chosen
        for section, keys in _SHARED.items()
        if (chosen := {k: v for k, v in _mapping(configuration.get(section)).items() if k in keys})
    }
    if parameters := _mapping(configuration.get("environment_parameters")):
        shared["environment_parameters"] = parameters
    return from_text(flatten(own | shared))


def first_settings(log: Log) -> Settings:
    """Those that the run began with. `--resume` writes over the ones in `configuration.yaml`."""
    return from_text(flatten(_logged(log.first_texts)))


def _logged(by_tag: dict[str, list[str]]) -> dict[str, Any]:
    """It is YAML but for its tabs, or from early trainers a table of two columns."""
    from inference_events.files.yaml_text import load_yaml

    texts = next(filter(None, map(by_tag.get, TAGS[ML_AGENTS].settings)), [])
    if len(texts) != 1:
        return dict(zip(texts[::2], texts[1::2], strict=False))
    with suppress(InputError):
        return _mapping(load_yaml(re.sub(r"(?m)^\t+", "", texts[0]).replace("\t", " ").encode()))
    return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
