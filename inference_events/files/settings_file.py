"""`inference-events.toml`. A cloned repository can bring one, so nothing in it is trusted."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from inference_events.files import DISK
from inference_events.files.limits import MIB
from inference_events.records import Lenient, validating
from inference_events.records.base import Items, Mapping, lowered
from inference_events.records.errors import InputError, Reason, reading
from inference_events.records.training_terms import ScoreName, score_name

MAX_SETTINGS_BYTES = MIB

_KEYS = (
    "Its keys are game, store and keep_names. [[ignore]] has code, path, fingerprint and reason, "
    "and [behaviors.NAME] has latency_budget_ms, outcomes and score. Secrets go into the "
    "environment, as PGPASSWORD and INFERENCE_EVENTS_HASH_KEY."
)
_PASSWORD = re.compile(r"://[^/@]*:.*@|password\s*=", re.IGNORECASE | re.DOTALL)
_TEXT = StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f]", text):  # As TOML reads "data\new.db".
        raise ValueError("holds a control character, so put it in single quotes")
    return text


_Line = Annotated[str, _TEXT, AfterValidator(_one_line)]


class Ignore(Lenient, extra="forbid"):
    """A finding is ignored if it matches all that is given."""

    code: _Line | None = None
    path: _Line | None = None
    fingerprint: _Line | None = None
    reason: Annotated[str, _TEXT]

    @model_validator(mode="after")
    def _refuse_all(self) -> Self:
        if not (self.code or self.path or self.fingerprint):
            raise ValueError("needs a code, a path or a fingerprint")
        return self

    def __str__(self) -> str:
        given = self.model_dump(exclude={"reason"}, exclude_none=True)
        return ", ".join(f"{key} {value}" for key, value in given.items())


class Behavior(Lenient, extra="forbid"):
    latency_budget_ms: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    outcomes: Mapping[Annotated[Literal["higher", "lower"], BeforeValidator(lowered)]] = Field(
        default_factory=dict
    )
    score: Annotated[ScoreName, BeforeValidator(score_name)] | None = None


class SettingsFile(Lenient, extra="forbid"):
    game: Annotated[_Line, StringConstraints(max_length=200)] | None = None
    store: _Line | None = None
    keep_names: bool = False
    ignore: Items[Ignore] = ()
    behaviors: Mapping[Behavior] = Field(default_factory=dict)

    @field_validator("store")
    @classmethod
    def _refuse_password(cls, store: str | None) -> str | None:
        if store and _PASSWORD.search(store):
            raise ValueError("must not hold a password")
        return store


def read_settings(path: Path) -> SettingsFile:
    with reading(path):
        text = DISK.read_text(path, MAX_SETTINGS_BYTES)
        try:
            content = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            advice = "Put text in quotes, and a Windows path in single quotes."
            problem = f"is not valid TOML ({error})"
            raise InputError(Reason.INVALID_VALUE, problem, advice) from None
        except (RecursionError, ValueError):
            problem = "nests too deeply, or holds too long a number"
            raise InputError(Reason.TOO_LARGE, problem, "Write it out flat.") from None
        with validating("settings file", _KEYS):
            return SettingsFile.model_validate(content)
