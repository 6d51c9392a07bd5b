"""The functions that a function calls, as far as names and declared types tell."""

from collections.abc import Iterator

from inference_events.scripts import syntax as s
from inference_events.scripts.library import Library

_MAX_FUNCTIONS = 200

# A function, with the class that defines it.
Defined = tuple[s.Class, s.Function]


def reached(library: Library, script: s.Class | None, *names: str) -> list[Defined]:
    """Every override and overload of these functions, and then all that they call."""
    found: dict[s.Function, s.Class] = {}
    pending = [(script, name) for name in names]
    for this, name in pending:
        for owner, function in _named(library, this, name):
            if function not in found and len(found) < _MAX_FUNCTIONS:
                found[function] = owner
                pending += _uses(library, this or owner, function)
    return [(owner, function) for function, owner in found.items()]


def _named(library: Library, script: s.Class | None, name: str) -> Iterator[Defined]:
    for owner in library.lineage(script):
        yield from ((owner, function) for function in owner.functions.get(name, ()))
        if name in owner.variables and (getter := owner.variables[name].getter):
            yield owner, getter


def _uses(
    library: Library, this: s.Class, function: s.Function
) -> Iterator[tuple[s.Class | None, str]]:
    for node in function.nodes:
        match node:
            case s.Name(name=name) | s.Call(owner=None, name=name):
                if name not in function.local_names:
                    yield this, name
            case s.Call(owner=s.Name(name=holder)) | s.Member(owner=s.Name(name=holder)):
                yield _class_of(library, this, holder), node.name


def _class_of(library: Library, this: s.Class, holder: str) -> s.Class | None:
    if holder in ("self", "super"):
        return this
    found = library.variable(this, holder)
    stated = found[1].type_name if found else holder
    return library.find(stated, this) if stated[:1].isupper() else None
