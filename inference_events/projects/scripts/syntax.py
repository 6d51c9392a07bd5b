"""What C# and GDScript have in common, as far as sizes depend on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple
from tree_sitter import Node as Syntax


class Node(Struct, eq=False):
    line: int


Body = tuple[Node, ...]

# Both languages have these spellings.
OPERATORS = {"&&": "and", "||": "or", "!": "not"}
CONSTANTS = {"true": True, "false": False, "null": None}
# The names of the functions that stand for a GDScript class's initializers.
INITIALIZERS, ONREADY = "@init", "@onready"


class Literal(Node):
    value: int | float | str | None


class Name(Node):
    """`self` and `super` stand for C#'s `this` and `base` too."""

    name: str


class Member(Node):
    owner: Node
    name: str


class Index(Node):
    owner: Node
    key: Node


class Call(Node):
    """`owner` is None for a bare call. `type_name` is the T of `GetComponent<T>()`."""

    owner: Node | None
    name: str
    arguments: Body = ()
    keywords: tuple[tuple[str, Node], ...] = ()
    type_name: str = ""
    # C# as it was parsed, for the static types that this syntax leaves out.
    syntax: Syntax | None = None


class New(Node):
    """`call` names the type. `fields` come from an object initializer."""

    call: Call
    fields: tuple[tuple[str, Node], ...] = ()


class ArrayOf(Node):
    items: Body


class DictionaryOf(Node):
    pairs: tuple[tuple[Node, Node], ...]


class Operation(Node):
    operator: str
    operands: Body


class Choice(Node):
    condition: Node
    then: Node
    otherwise: Node


class Opaque(Node):
    """Code of which only the effects are known, such as a lambda. They may happen at any time."""

    effects: Body = ()


class Declare(Node):
    """The type `var` is that of the first value, as with GDScript's `:=`."""

    name: str
    type_name: str
    value: Node | None


class Assign(Node):
    target: Node
    value: Node


class If(Node):
    condition: Node
    then: Body
    otherwise: Body = ()


class Each(Node):
    name: str
    values: Node
    body: Body


class While(Node):
    condition: Node
    body: Body
    step: Body = ()


class Jump(Node):
    """`return`, `break`, `continue` or `throw`."""

    kind: str
    value: Node | None = None


@dataclass(eq=False)
class Function:
    """The body is converted on first use, since few functions of a script are ever needed."""

    name: str
    line: int
    parameters: tuple[Declare, ...]
    convert: Callable[[], Body]
    source: bytes
    # A C# constructor's `: base(…)` or `: this(…)`.
    chained: Call | None = None
    returned_type: str = ""
    # Gives a hash of the body that comments and spacing do not change.
    digest: Callable[[], str] = str
    syntax: Syntax | None = None

    @cached_property
    def body(self) -> Body:
        return self.convert()

    @cached_property
    def nodes(self) -> list[Node]:
        return list(walk((self.parameters, self.body)))

    @cached_property
    def deferred(self) -> set[Node]:
        return set(walk(tuple(node.effects for node in self.nodes if isinstance(node, Opaque))))

    def scope_of(self, name: str) -> set[Node]:
        """The nodes in which a name means a local variable."""
        if name not in self.local_names:
            return set()
        blocks = [(*self.parameters, *self.body)]
        blocks += (part for node in self.nodes for part in astuple(node) if isinstance(part, tuple))
        return {
            inner
            for block in blocks
            for index, node in enumerate(block)
            if isinstance(node, Declare | Each) and node.name == name
            for inner in walk(node.body if isinstance(node, Each) else block[index + 1 :])
        }

    @cached_property
    def local_names(self) -> set[str]:
        return {node.name for node in self.nodes if isinstance(node, Declare | Each)}


@dataclass(eq=False)
class Variable:
    """A field, a property, a constant or an enum, whose value is a dictionary."""

    name: str
    line: int
    type_name: str = ""
    value: Node | None = None
    # C#'s modifiers and GDScript's annotations, such as `static`, `public` and `export`.
    marks: frozenset[str] = frozenset()
    attributes: tuple[Call, ...] = ()
    getter: Function | None = None
    setter: Function | None = None
    # In C#, the declaration that has its type.
    syntax: Syntax | None = None


@dataclass(eq=False)
class Class:
    """A base is a name or, in GDScript, a path. A constructor is the function `_init`."""

    name: str
    path: Path
    line: int = 1
    bases: tuple[str, ...] = ()
    namespace: str = ""
    is_partial: bool = False
    is_struct: bool = False
    # The parser could not make sense of a part of it, so members may be missing.
    is_damaged: bool = False
    outer: "Class | None" = None
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, list[Function]] = field(default_factory=dict)
    classes: dict[str, "Class"] = field(default_factory=dict)
    # Where the members of a partial class's other parts are.
    paths: dict[Function | Variable, Path] = field(default_factory=dict)

    @property
    def is_csharp(self) -> bool:
        return self.path.suffix.lower() == ".cs"

    def path_of(self, member: Function | Variable) -> Path:
        return self.paths.get(member, self.path)

    def add(self, function: Function) -> None:
        self.functions.setdefault(function.name, []).append(function)

    def add_constants(self, line: int, values: dict[str, Node]) -> None:
        for name, value in values.items():
            self.variables[name] = Variable(name, line, value=value, marks=frozenset(["const"]))

    def all_functions(self) -> Iterator[Function]:
        for overloads in self.functions.values():
            yield from overloads
        for variable in self.variables.values():
            yield from filter(None, (variable.getter, variable.setter))

    def with_inner(self) -> Iterator["Class"]:
        yield self
        for inner in self.classes.values():
            yield from inner.with_inner()


def walk(root: object) -> Iterator[Node]:
    """Every node in or below `root`, in the order of the source."""
    pending = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            yield item
            pending += reversed(astuple(item))
        elif isinstance(item, tuple):
            pending += reversed(item)


def assignment(line: int, target: Node, operator: str, value: Node) -> Assign:
    """`a += b` becomes `a = a + b`."""
    if operator != "=":
        value = Operation(line, operator.removesuffix("="), (target, value))
    return Assign(line, target, value)


def enum_values(line: int, members: list[tuple[str, Node | None]]) -> dict[str, Node]:
    """A member without a value is one more than the member before it."""
    values: dict[str, Node] = {}
    start: Node = Literal(line, 0)
    offset = 0
    for name, stated in members:
        start, offset = (stated, 0) if stated else (start, offset)
        values[name] = Operation(line, "+", (start, Literal(line, offset)))
        offset += 1
    return values
