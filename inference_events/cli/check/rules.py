"""What each code means, for formats that describe a rule apart from its findings."""

import tomllib
from importlib.resources import files
from typing import NamedTuple

from inference_events.records import Severity


class Rule(NamedTuple):
    severities: list[Severity]
    summary: str
    details: str = ""

    @property
    def text(self) -> str:
        return f"{self.summary} {self.details}".strip()


_STATED = tomllib.loads(files(__package__).joinpath("rules.toml").read_text("utf-8"))
RULES = {code: Rule(**stated) for code, stated in _STATED.items()}
