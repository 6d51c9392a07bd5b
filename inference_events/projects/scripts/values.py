"""What a script's values are known to be. Numbers, text and null stand for themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

from inference_events.projects.scripts.syntax import Class, Function, Variable

MAX_LENGTH = 1_000_000


class Line(NamedTuple):
    path: Path
    number: int

    @classmethod
    def of(cls, script: Class, member: Function | Variable | None = None) -> Self:
        """Where a class is declared, or one of its members, which may be in another file."""
        return cls(script.path_of(member), member.line) if member else cls(script.path, script.line)


@dataclass(frozen=True, slots=True)
class Unknown:
    """Only the running game knows it. `name` is set for a name that no script here defines."""

    line: Line
    name: str = ""
    # Known things that it may be or hold. Once it is used, they are no longer known.
    hides: frozenset["Holder"] = field(default=frozenset(), compare=False)


@dataclass(eq=False)
class Holder:
    """Whatever can change. `initial` is what it holds until a `ScriptState` says otherwise."""

    initial: dict[object, "Value"] = field(default_factory=dict, kw_only=True)


@dataclass(eq=False)
class Container(Holder):
    """Its content lies under the key None: a tuple of items or of pairs, or else `Unknown`."""

    # A packed or typed one, such as `Array[float]`, converts the numbers that it is given.
    type_name: str = ""
    # The containers that may be this one, as where two branches gave different ones.
    aliases: set["Container"] = field(default_factory=set)

    def may_be(self, *others: "Container") -> Self:
        self.aliases = {alias for other in others for alias in (other, *other.aliases)}
        for alias in self.aliases:
            alias.aliases.add(self)
        return self


class Array(Container):
    pass


class Dictionary(Container):
    pass


@dataclass(eq=False)
class Instance(Holder):
    """An object. `host` is what the engine knows of it, such as its node in a scene."""

    script: Class | None
    host: object = None
    # The class itself, as the owner of its static members.
    is_class: bool = False
    # The engine's type that it is or extends, and what that type's constructor was given.
    engine_type: str = ""
    arguments: dict[int | str, "Value"] = field(default_factory=dict)

    @property
    def is_lasting(self) -> bool:
        """Whether it is there without a script having made it."""
        return self.is_class or self.host is not None


# A tuple is a vector, or the content of a container.
Value: TypeAlias = int | float | str | tuple["Value", ...] | Unknown | Container | Instance | None


def array(items: tuple[Value, ...] | Unknown) -> Array:
    return Array(initial={None: items})


def dictionary(pairs: tuple[Value, ...] | Unknown) -> Dictionary:
    return Dictionary(initial={None: pairs})


def holders(value: object) -> Iterator[Holder]:
    """The containers and objects that a value is, holds or hides, without those inside them."""
    if isinstance(value, Holder):
        yield value
    elif isinstance(value, Unknown):
        yield from value.hides
    elif isinstance(value, tuple):
        for item in value:
            yield from holders(item)


def hiding(line: Line, *values: Value) -> Unknown:
    """What is left of these values when their shape is lost. The first doubt is the one to show."""
    line = next((v.line for v in values if isinstance(v, Unknown) and not v.name), line)
    return Unknown(line, hides=frozenset(holders(values)))


def is_plain(value: Value) -> bool:
    return value is None or isinstance(value, int | float | str)


def is_packed(value: Value) -> bool:
    return isinstance(value, Array) and value.type_name.startswith(("Packed", "Pool"))


def as_count(value: Value) -> int | None:
    """A whole number that could be a size."""
    if isinstance(value, int | float) and 0 <= value <= MAX_LENGTH and value % 1 == 0:
        return int(value)
    return None
