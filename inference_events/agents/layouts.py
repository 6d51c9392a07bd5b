"""What decides the number, order and meaning of an agent's values, even where no size is known."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from inference_events.scripts.reach import Defined
from inference_events.scripts.values import Line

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
    is_read: bool | None = True
    # It outlasts a new name, but differs between copies of one agent.
    id: str = field(default="", compare=False)
    # Where its settings are saved, if not with the agent.
    lines: tuple[Line, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Body:
    """The code of one function."""

    name: str
    digest: str
    line: Line = field(compare=False)

    @classmethod
    def all_of(cls, functions: Iterable[Defined]) -> tuple[Self, ...]:
        bodies = (cls(f.name, f.digest(), Line(c.path_of(f), f.line)) for c, f in functions)
        return tuple(dict.fromkeys(bodies))


@dataclass(frozen=True)
class Layout:
    sensors: tuple[Block, ...]
    # None if not even their number is known.
    actions: tuple[Block, ...] | None
    # The functions that make the observations, the engine's entry first.
    bodies: tuple[Body, ...]
    # Tells one kind of agent from another: a GUID or a file's name.
    script: str


def is_count(setting: str) -> bool:
    """Of a sensor whose size cannot be worked out, only the names of its settings say anything."""
    return _COUNT.match(setting) is not None


def plain_number(text: str) -> str:
    """Editors write one number as `17` or `17.0`, and one flag as `1` or `true`."""
    try:
        return f"{float({'true': '1', 'false': '0'}.get(text.lower(), text)):.12g}"
    except ValueError:
        return text
