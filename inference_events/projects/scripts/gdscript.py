"""The class of a GDScript file, of Godot 3 or 4, to the shared syntax."""

import re
from functools import partial
from pathlib import Path

from tree_sitter import Node as Syntax

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.gdscript_code import (
    FALLBACK,
    optional,
    type_of,
    until_waiting,
    value_of,
)
from inference_events.projects.scripts.parsing import digest_of, line, parse, parts, text

_PACKED_WIDTHS = {"Vector2": 2, "Vector3": 3, "Vector4": 4, "Color": 4}
_VARIABLES = ("variable_statement", "export_variable_statement", "onready_variable_statement")


def read(source: bytes, path: Path) -> list[s.Class]:
    # Unlike Godot, the grammar stumbles over a comment that is indented less than its block.
    source = re.sub(rb"(?m)^[ \t]*#.*", b"", source) + b"\n"
    return [_class(parse("tree_sitter_gdscript", source), s.Class("", path))]


def read_value(spelling: str) -> s.Node:
    """A value as a scene or a resource spells it, which is a GDScript expression."""
    if packed := re.fullmatch(r"(?:Packed|Pool)(\w+)Array\((.*)\)", spelling):
        flat = read_value(f"[{packed[2]}]")
        if not isinstance(flat, s.ArrayOf) or packed[1] == "Byte":  # Bytes are in base 64.
            return s.Opaque(1)
        width = _PACKED_WIDTHS.get(packed[1], 1)
        return flat if width == 1 else s.ArrayOf(1, (s.Opaque(1),) * (len(flat.items) // width))
    root = parse("tree_sitter_gdscript", f"var _ = {spelling}\n".encode())
    if root.has_error:
        return s.Opaque(1)
    return value_of(root.children[0].child_by_field_name("value"))


def _class(body: Syntax | None, result: s.Class) -> s.Class:
    marks: list[str] = []
    texts: dict[str, bytes] = {}
    for node in parts(body):
        name = text(node.child_by_field_name("name"))
        if node.type in ("annotation", "annotations"):
            marks += _annotations(node)
            continue
        if node.type == "extends_statement":
            result.bases = _base(node)
        elif node.type == "class_name_statement":
            result.name = name
            result.bases = _base(node.child_by_field_name("extends")) or result.bases
        elif node.type in (*_VARIABLES, "const_statement"):
            result.variables[name] = _variable(node, name, marks)
            texts[name] = node.text or b""
        elif node.type == "enum_definition":
            result.add_constants(line(node), _enum(node, name))
        elif node.type in ("function_definition", "constructor_definition"):
            result.add(_function(node, name or "_init"))
        elif node.type == "class_definition":
            bases = _base(node.child_by_field_name("extends"))
            inner = s.Class(name, result.path, line(node), bases, outer=result)
            result.classes[name] = _class(node.child_by_field_name("body"), inner)
        result.is_damaged |= node.type == "ERROR"
        marks = []
    for name in (s.INITIALIZERS, s.ONREADY):
        result.add(_initializers(result, name, texts))
    return result


def _initializers(script: s.Class, name: str, texts: dict[str, bytes]) -> s.Function:
    """They can change and share variables too, so they are searched as functions are."""
    is_late = name == s.ONREADY
    own = [v for v in script.variables.values() if v.value and ("onready" in v.marks) == is_late]
    values = tuple(s.ArrayOf(item.line, (item.value,)) for item in own if item.value)
    body = values if is_late else (s.Opaque(script.line, values),)
    source = b"\n".join(texts.get(item.name, b"").partition(b"=")[2] for item in own) + b"\n"
    return s.Function(name, script.line, (), lambda: body, source)


def _base(extends: Syntax | None) -> tuple[str, ...]:
    return tuple(text(part).strip("\"'") for part in parts(extends)[:1])


def _annotations(node: Syntax) -> list[str]:
    """`@export_range` and its like count as `export`, but a heading in the Inspector does not."""
    found = [node] if node.type == "annotation" else parts(node, "annotation")
    names = (text(parts(item)[0]) for item in found if parts(item))
    return [name.partition("_")[0] for name in names if not name.endswith(("group", "category"))]


def _variable(node: Syntax, name: str, marks: list[str]) -> s.Variable:
    own = [mark for item in parts(node, "annotations") for mark in _annotations(item)]
    own += ["static"] if node.child_by_field_name("static") else []
    variable = s.Variable(
        name,
        line(node),
        type_of(node),
        optional(node.child_by_field_name("value")),
        frozenset([*marks, *own, node.type.partition("_")[0]]),
    )
    for accessor in parts(node.child_by_field_name("setget")):
        if accessor.type.startswith("get"):
            variable.getter = _accessor(accessor, name)
        else:
            variable.setter = _accessor(accessor, name)
    return variable


def _accessor(node: Syntax, name: str) -> s.Function:
    if node.type.endswith("_body"):
        return _function(node, name)
    here = line(node)  # It names a function, as in `set = set_speed`.
    value = (s.Name(here, "value"),) if node.type == "setter" else ()
    body = (s.Jump(here, "return", s.Call(here, None, text(node), value)),)
    return s.Function(name, here, (s.Declare(here, "value", "", None),), lambda: body, b"")


def _enum(node: Syntax, name: str) -> dict[str, s.Node]:
    """One with a name is a dictionary, and one without is a constant for each member."""
    members = [
        (text(item.child_by_field_name("left")), optional(item.child_by_field_name("right")))
        for item in parts(node.child_by_field_name("body"), "enumerator")
    ]
    values = s.enum_values(here := line(node), members)
    pairs = tuple((s.Literal(here, key), value) for key, value in values.items())
    return {name: s.DictionaryOf(here, pairs)} if name else values


def _function(node: Syntax, name: str) -> s.Function:
    parameters = tuple(
        s.Declare(
            line(item),
            text((parts(item) or [item])[0]),
            type_of(item),
            optional(item.child_by_field_name("value")),
        )
        for group in parts(node, "parameters")
        for item in parts(group)
    )
    convert = partial(
        FALLBACK.guarded, node, lambda whole: until_waiting(whole.child_by_field_name("body"))
    )
    returned = type_of(node, "return_type")
    source, digest = node.text or b"", partial(digest_of, node.child_by_field_name("body"))
    return s.Function(name, line(node), parameters, convert, source, None, returned, digest)
