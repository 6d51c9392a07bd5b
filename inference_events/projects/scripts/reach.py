"""The functions and variables that a function uses, as far as names and declared types tell."""

from collections.abc import Iterable, Iterator

from blake3 import blake3
from msgspec.structs import astuple

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.library import Library

_MAX_MEMBERS = 200

# A member, with the class that defines it.
Defined = tuple[s.Class, s.Function | s.Variable]
_Use = tuple[s.Class | None, str]


def reached(
    library: Library, script: s.Class | None, names: Iterable[str], *, of_new: Iterable[str] = ()
) -> list[Defined]:
    """Every override and overload of these members, and then all that they use.

    `of_new` names the functions that count for each object which they make.
    """
    found: dict[s.Function | s.Variable, s.Class] = {}
    pending: list[_Use] = [(script, name) for name in names]
    for this, name in pending:
        for owner, member in _named(library, this, name):
            if member not in found and len(found) < _MAX_MEMBERS:
                found[member] = owner
                if isinstance(member, s.Function):
                    pending += _uses(library, this or owner, member, of_new)
    return [(owner, member) for member, owner in found.items()]


def digest(member: s.Function | s.Variable) -> str:
    """A hash of a function's body or a variable's first value, without comments and spacing."""
    if isinstance(member, s.Function):
        return member.digest()
    facts = (
        [value for value in fields if isinstance(value, int | float | str)]
        for _line, *fields in map(astuple, s.walk(member.value))
    )
    return blake3(ascii([member.name, *facts]).encode()).hexdigest(8)


def _named(library: Library, script: s.Class | None, name: str) -> Iterator[Defined]:
    for owner in library.lineage(script):
        yield from ((owner, function) for function in owner.functions.get(name, ()))
        if variable := owner.variables.get(name):
            yield owner, variable.getter or variable


def _uses(
    library: Library, this: s.Class, function: s.Function, of_new: Iterable[str]
) -> Iterator[_Use]:
    for node in function.nodes:
        match node:
            case s.New(call=s.Call(name=name)):
                yield from ((library.find(name, this), other) for other in of_new)
            case s.Name(name=name) | s.Call(owner=None, name=name):
                if name not in function.local_names:
                    yield this, name
            case s.Call(owner=owner, name=name) | s.Member(owner=owner, name=name):
                word = f"{'func' if isinstance(node, s.Call) else 'var'} {name}"
                yield _class_of(library, this, owner) or _only_definer(library, this, word), name


def _class_of(library: Library, this: s.Class, owner: s.Node | None) -> s.Class | None:
    if not isinstance(owner, s.Name):
        return None
    if owner.name in ("self", "super"):
        return this
    found = library.variable(this, owner.name)
    stated = found[1].type_name if found else owner.name
    return library.find(stated, this) if stated[:1].isupper() else None


def _only_definer(library: Library, this: s.Class, declaration: str) -> s.Class | None:
    """GDScript seldom states a type, but a member that one script alone defines must be meant."""
    paths = [] if this.is_csharp else library.containing(declaration, r"\b")
    return library.main_class(paths[0]) if len(paths) == 1 else None
