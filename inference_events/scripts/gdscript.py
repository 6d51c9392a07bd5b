"""GDScript of Godot 3 and 4 to the shared syntax."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inference_events.scripts import syntax as s
from inference_events.scripts.parsing import (
    guarded,
    line,
    number,
    opaque,
    parse,
    parts,
    skipped,
    text,
    unescaped,
)

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

_VARIABLES = ("variable_statement", "export_variable_statement", "onready_variable_statement")
_OPERATORS = {"&&": "and", "||": "or", "!": "not"}
_CONSTANTS = {"true": True, "false": False, "null": None}


def read(source: bytes, path: Path) -> list[s.Class]:
    # Unlike Godot, the grammar stumbles over a comment that is indented less than its block.
    source = re.sub(rb"(?m)^[ \t]*#.*", b"", source) + b"\n"
    return [_class(parse("tree_sitter_gdscript", source), s.Class("", path))]


def read_value(spelling: str) -> s.Node:
    """A value as a scene or a resource spells it, which is a GDScript expression."""
    root = parse("tree_sitter_gdscript", f"var _ = {spelling}\n".encode())
    if root.has_error:
        return s.Opaque(1)
    return _expression(root.children[0].child_by_field_name("value"))


def _class(body: Syntax | None, result: s.Class) -> s.Class:
    marks: list[str] = []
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
        elif node.type == "enum_definition":
            result.variables |= _enum(node, name)
        elif node.type in ("function_definition", "constructor_definition"):
            result.add(_function(node, name or "_init"))
        elif node.type == "class_definition":
            bases = _base(node.child_by_field_name("extends"))
            inner = s.Class(name, result.path, line(node), bases, outer=result)
            result.classes[name] = _class(node.child_by_field_name("body"), inner)
        result.is_damaged |= node.type == "ERROR"
        marks = []
    return result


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
        _type(node),
        _optional(node.child_by_field_name("value")),
        frozenset([*marks, *own, node.type.partition("_")[0]]),
    )
    for accessor in parts(node.child_by_field_name("setget")):
        function = _accessor(accessor, name)
        if accessor.type.startswith("get"):
            variable.getter = function
        else:
            variable.setter = function
    return variable


def _accessor(node: Syntax, name: str) -> s.Function:
    if node.type.endswith("_body"):
        return _function(node, name)
    here = line(node)  # It names a function, as in `set = set_speed`.
    value = (s.Name(here, "value"),) if node.type == "setter" else ()
    body = (s.Jump(here, "return", s.Call(here, None, text(node), value)),)
    return s.Function(name, here, (s.Declare(here, "value", "", None),), lambda: body, b"")


def _type(node: Syntax) -> str:
    stated = node.child_by_field_name("type")
    name = text(stated).partition("[")[0] if stated and stated.type == "type" else ""
    return "Array" if name.startswith(("Packed", "Pool")) and name.endswith("Array") else name


def _enum(node: Syntax, name: str) -> dict[str, s.Variable]:
    members = [
        (text(item.child_by_field_name("left")), _optional(item.child_by_field_name("right")))
        for item in parts(node.child_by_field_name("body"), "enumerator")
    ]
    whole = s.enum_of(line(node), members)
    loose = zip((key for key, _ in members), (value for _, value in whole.pairs), strict=True)
    return {
        key: s.Variable(key, line(node), value=value, marks=frozenset(["const"]))
        for key, value in ([(name, whole)] if name else loose)
    }


def _function(node: Syntax, name: str) -> s.Function:
    parameters = tuple(
        s.Declare(
            line(item),
            text((parts(item) or [item])[0]),
            _type(item),
            _optional(item.child_by_field_name("value")),
        )
        for group in parts(node, "parameters")
        for item in parts(group)
    )
    convert = partial(guarded, node, lambda whole: _body(whole.child_by_field_name("body")))
    return s.Function(name, line(node), parameters, convert, node.text or b"")


def _body(node: Syntax | None) -> s.Body:
    return tuple(item for statement in parts(node) for item in _statement(statement))


def _statement(node: Syntax) -> s.Body:
    here, field = line(node), node.child_by_field_name
    match node.type:
        case "expression_statement":
            return tuple(map(_expression, parts(node)))
        case "variable_statement" | "const_statement":
            return (s.Declare(here, text(field("name")), _type(node), _optional(field("value"))),)
        case "if_statement":
            return _branches([node, *node.children_by_field_name("alternative")])
        case "for_statement":
            values = _expression(field("right"))
            return (s.Each(here, text(field("left")), values, _body(field("body"))),)
        case "while_statement":
            return (s.While(here, _expression(field("condition")), _body(field("body"))),)
        case "match_statement":
            subject = s.Declare(here, f"match {here}", "", _expression(field("value")))
            return (subject, *_sections(subject.name, parts(field("body"), "pattern_section")))
        case "return_statement" | "break_statement" | "continue_statement":
            value = next(map(_expression, parts(node)), None)
            return (s.Jump(here, node.type.partition("_")[0], value),)
        case "pass_statement" | "breakpoint_statement" | "annotation" | "annotations":
            return ()
    return skipped(node)


def _branches(clauses: list[Syntax]) -> s.Body:
    result: s.Body = ()
    for clause in reversed(clauses):
        body = _body(clause.child_by_field_name("body"))
        condition = clause.child_by_field_name("condition")
        result = (s.If(line(clause), _expression(condition), body, result),) if condition else body
    return result


def _sections(subject: str, sections: list[Syntax]) -> s.Body:
    result: s.Body = ()
    for section in reversed(sections):
        here, body = line(section), _body(section.child_by_field_name("body"))
        patterns = [item for item in parts(section) if item.type != "body"]
        condition: s.Node = s.Literal(here, False)
        for pattern in patterns:
            equal = s.Operation(here, "==", (s.Name(here, subject), _expression(pattern)))
            condition = s.Operation(here, "or", (condition, equal))
        if parts(section, "pattern_guard"):
            condition = s.Opaque(here)
        is_default = list(map(text, patterns)) == ["_"]
        result = body if is_default else (s.If(here, condition, body, result),)
    return result


def _optional(node: Syntax | None) -> s.Node | None:
    return _expression(node) if node else None


def _expression(node: Syntax | None) -> s.Node:
    if node is None:
        return s.Opaque(1)
    return _atom(node) or _access(node) or _operation(node) or opaque(node)


def _atom(node: Syntax) -> s.Node | None:
    here = line(node)
    match node.type:
        case "integer" | "float":
            return number(node)
        case "string" | "string_name" | "node_path":
            return s.Literal(here, unescaped(text(node).lstrip("&^@r").strip("\"'")))
        case "true" | "false" | "null":
            return s.Literal(here, _CONSTANTS[node.type])
        case "identifier":
            return s.Name(here, text(node))
        case "get_node":
            path = text(node).removeprefix("$").replace('"', "").replace("'", "")
            return s.Call(here, None, "get_node", (s.Literal(here, path),))
        case "array":
            return s.ArrayOf(here, tuple(map(_expression, parts(node))))
        case "dictionary":
            return s.DictionaryOf(here, tuple(map(_pair, parts(node, "pair"))))
    return None


def _pair(node: Syntax) -> tuple[s.Node, s.Node]:
    key, value = node.child_by_field_name("left"), node.child_by_field_name("value")
    is_lua_style = key and key.type == "identifier" and any(c.type == "=" for c in node.children)
    return s.Literal(line(node), text(key)) if is_lua_style else _expression(key), _expression(
        value
    )


def _access(node: Syntax) -> s.Node | None:
    if node.type not in ("call", "base_call", "subscript", "attribute"):
        return None
    first, *rest = parts(node)
    arguments = _arguments(node)
    if node.type == "attribute":
        result = _expression(first)
        for step in rest:
            result = _step(result, step)
        return result
    if node.type == "subscript":
        return s.Index(line(node), _expression(first), (*arguments, s.Opaque(line(node)))[0])
    if node.type == "base_call":
        return s.Call(line(node), s.Name(line(node), "super"), text(first), arguments)
    if first.type == "subscript":  # A typed array in a scene: `Array[int]([1, 2])`.
        first = parts(first)[0]
    return s.Call(line(node), None, text(first), arguments)


def _step(owner: s.Node, node: Syntax) -> s.Node:
    here, name = line(node), text((parts(node) or [node])[0])
    if node.type == "attribute_call":
        return s.Call(here, owner, name, _arguments(node))
    member = s.Member(here, owner, name)
    return s.Index(here, member, _arguments(node)[0]) if _arguments(node) else member


def _arguments(node: Syntax) -> s.Body:
    return tuple(map(_expression, parts(node.child_by_field_name("arguments"))))


def _operation(node: Syntax) -> s.Node | None:
    here, field = line(node), node.child_by_field_name
    spelling = " ".join(child.type for child in node.children if not child.is_named)
    operator = _OPERATORS.get(spelling, spelling)
    match node.type:
        case "parenthesized_expression" | "await_expression" if len(parts(node)) == 1:
            return _expression(parts(node)[0])
        case "binary_operator" if operator == "as":
            return _expression(field("left"))
        case "binary_operator" | "unary_operator":
            return s.Operation(here, operator, tuple(map(_expression, parts(node))))
        case "conditional_expression":
            return s.Choice(here, *(_expression(field(n)) for n in ("condition", "left", "right")))
        case "assignment" | "augmented_assignment":
            target, value = _expression(field("left")), _expression(field("right"))
            if operator != "=":
                value = s.Operation(here, operator.removesuffix("="), (target, value))
            return s.Assign(here, target, value)
    return None
