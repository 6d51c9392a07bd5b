"""What decides the number, order and meaning of an agent's values, even where no size is known."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from inference_events.projects.scripts.reach import Defined, digest
from inference_events.projects.scripts.syntax import Function, Variable
from inference_events.projects.scripts.values import Line

# A setting's name as the editor shows it, and its value.
Settings = tuple[tuple[str, str], ...]
Lists = tuple[tuple[str, tuple[str, ...]], ...]

SHAPE = "the shape"

_COUNT = re.compile(
    r"(?!min|debug|gizmo)(n_|num|.*(count|rays|rows|columns|stacks?|resolution|obs\w*size)$)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Block:
    """A sensor or an actuator, or one key of Godot's actions. What is not known is left out."""

    name: str
    # These decide how many values it has, or their order.
    sizes: Settings = ()
    # Each item of these has values of its own, as a ray's tags do.
    lists: Lists = ()
    # These change only what the values mean, as a ray's length does.
    tuning: Settings = ()
    # Its place among the agent's blocks.
    rank: int | None = None
    # That place as far as the scene decides it, whatever the code does.
    place: int | None = None
    is_read: bool | None = True
    # It outlasts a new name, but differs between copies of one agent.
    id: str = field(default="", compare=False)
    # Where its settings are saved, if not with the agent.
    lines: tuple[Line, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Body:
    """The code of one function, or the first value of one variable."""

    name: str
    digest: str
    line: Line = field(compare=False)

    @classmethod
    def all_of(cls, members: Iterable[Defined]) -> tuple[Self, ...]:
        bodies = (
            cls(
                f"{item.name}()" if isinstance(item, Function) else f"the value of {item.name}",
                digest(item),
                Line.of(owner, item),
            )
            for owner, item in members
            if isinstance(item, Function) or (item.value and not _is_saved(item))
        )
        return tuple(dict.fromkeys(bodies))


class Script(NamedTuple):
    # As a scene names it: a GUID or a path.
    reference: str
    path: Path | None
    # Whether it is the agent's own script or a sensor's, and not only beside those.
    is_needed: bool


@dataclass(frozen=True)
class AgentLayout:
    sensors: tuple[Block, ...]
    # None if not even their number is known.
    actions: tuple[Block, ...] | None
    # The code that makes the observations.
    bodies: tuple[Body, ...]
    # Tells one kind of agent from another: a GUID or a file's name.
    script: str
    scripts: tuple[Script, ...] = field(compare=False)


def is_count(setting: str) -> bool:
    """Of a sensor whose size cannot be worked out, only the names of its settings say anything."""
    return _COUNT.match(setting) is not None


def plain_number(text: str) -> str:
    """Editors write one number as `17` or `17.0`, and one flag as `1` or `true`."""
    try:
        return f"{float({'true': '1', 'false': '0'}.get(text.lower(), text)):.12g}"
    except ValueError:
        return text


def _is_saved(variable: Variable) -> bool:
    """Then a scene has the last word on its value, which a block's settings show."""
    is_serialized = any(item.name in ("SerializeField", "Export") for item in variable.attributes)
    is_fixed = variable.marks & {"const", "static", "readonly"}
    return not is_fixed and (is_serialized or bool(variable.marks & {"export", "public"}))
