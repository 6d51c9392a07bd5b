"""The classes of a C# file to the shared syntax."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tree_sitter import Node as Syntax

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.csharp_statements import body_of
from inference_events.projects.scripts.csharp_values import (
    FALLBACK,
    call_of,
    declarations,
    sections,
    type_name,
    value_of,
)
from inference_events.projects.scripts.parsing import digest_of, line, parse, parts, text

_CLASSES = ("class_declaration", "struct_declaration", "enum_declaration")


def read(source: bytes, path: Path) -> list[s.Class]:
    """An enum outside any class is a class of constants, marked by the base `Enum`."""
    return list(_classes(parse("tree_sitter_c_sharp", source), path, ""))


def _classes(node: Syntax | None, path: Path, namespace: str) -> Iterator[s.Class]:
    for child, _ in sections(node):
        name = text(child.child_by_field_name("name"))
        if child.type == "namespace_declaration":
            yield from _classes(child.child_by_field_name("body"), path, f"{namespace}.{name}")
        elif child.type == "file_scoped_namespace_declaration":
            namespace = name
            yield from _classes(child, path, namespace)
        elif child.type in _CLASSES:
            yield _class(child, path, namespace.lstrip("."), None)
        elif child.type == "ERROR":
            yield from _classes(child, path, namespace)


def _class(node: Syntax, path: Path, namespace: str, outer: s.Class | None) -> s.Class:
    result = s.Class(
        text(node.child_by_field_name("name")),
        path,
        line(node),
        tuple(type_name(base) for bases in parts(node, "base_list") for base in parts(bases)),
        namespace,
        is_partial="partial" in _modifiers(node),
        is_struct=node.type == "struct_declaration",
        outer=outer,
    )
    if node.type == "enum_declaration":
        return _enum(node, result)
    for member, is_conditional in sections(node.child_by_field_name("body")):
        name = text(member.child_by_field_name("name"))
        marks = _modifiers(member) | ({"conditional"} if is_conditional else set())
        if member.type == "field_declaration":
            for item in declarations(declared := parts(member, "variable_declaration")[0]):
                result.variables[item.name] = s.Variable(
                    item.name, item.line, item.type_name, item.value, marks, _attributes(member)
                )
                result.variables[item.name].syntax = declared
        elif member.type == "property_declaration":
            result.variables[name] = _property(member, name, marks | {"property"})
        elif member.type == "method_declaration":
            result.add(_function(member, name))
        elif member.type == "constructor_declaration":
            result.add(_function(member, "_static_init" if "static" in marks else "_init"))
        elif member.type in _CLASSES:
            result.classes[name] = _class(member, path, namespace, result)
        result.is_damaged |= member.type == "ERROR"
    return result


def _enum(node: Syntax, result: s.Class) -> s.Class:
    members = []
    for item, is_conditional in sections(node.child_by_field_name("body")):
        stated = item.child_by_field_name("value")
        members.append((text(item.child_by_field_name("name")), stated and value_of(stated)))
        result.is_damaged |= is_conditional or item.has_error
    result.bases = ("Enum",)
    result.add_constants(result.line, s.enum_values(result.line, members))
    return result


def _modifiers(node: Syntax) -> frozenset[str]:
    return frozenset(map(text, parts(node, "modifier")))


def _attributes(node: Syntax) -> tuple[s.Call, ...]:
    return tuple(
        call_of(
            line(item),
            None,
            type_name(item.child_by_field_name("name")).removesuffix("Attribute"),
            next(iter(parts(item, "attribute_argument_list")), None),
        )
        for group in parts(node, "attribute_list")
        for item in parts(group, "attribute")
    )


def _property(node: Syntax, name: str, marks: frozenset[str]) -> s.Variable:
    stated, value = type_name(node.child_by_field_name("type")), node.child_by_field_name("value")
    variable = s.Variable(name, line(node), stated, None, marks, _attributes(node), syntax=node)
    if value and value.type == "arrow_expression_clause":
        variable.getter = _code(node, name, (), value)
        return variable
    variable.value = value and value_of(value, stated)
    accessors = parts(node.child_by_field_name("accessors"), "accessor_declaration")
    kinds = {text(item.child_by_field_name("name")): item for item in accessors}
    if "get" not in kinds:
        variable.marks |= {"write-only"}
    elif body := kinds["get"].child_by_field_name("body"):
        variable.getter = _code(kinds["get"], name, (), body)
    if "set" in kinds and (body := kinds["set"].child_by_field_name("body")):
        given = (s.Declare(line(node), "value", stated, None),)
        variable.setter = _code(kinds["set"], name, given, body)
    return variable


def _function(node: Syntax, name: str) -> s.Function:
    parameters = []
    for item in parts(node.child_by_field_name("parameters"), "parameter"):
        stated, own_name = (item.child_by_field_name(field) for field in ("type", "name"))
        default = value_of(last) if (last := parts(item)[-1]) != own_name else None
        parameters.append(s.Declare(line(item), text(own_name), type_name(stated), default))
    function = _code(node, name, tuple(parameters), node.child_by_field_name("body"))
    for chained in parts(node, "constructor_initializer"):
        target = "self" if any(child.type == "this" for child in chained.children) else "super"
        arguments = next(iter(parts(chained, "argument_list")), None)
        function.chained = call_of(line(chained), None, target, arguments)
    return function


def _code(
    node: Syntax, name: str, parameters: tuple[s.Declare, ...], body: Syntax | None
) -> s.Function:
    stated = type_name(node.child_by_field_name("returns") or node.child_by_field_name("type"))
    convert = partial(FALLBACK.guarded, body, partial(body_of, returned_type=stated))
    source, digest = node.text or b"", partial(digest_of, body)
    return s.Function(name, line(node), parameters, convert, source, None, stated, digest, node)
