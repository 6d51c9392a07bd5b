"""GDScript's statements and expressions to the shared syntax."""

import re

from tree_sitter import Node as Syntax

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.parsing import Fallback, line, number, parts, text, unescaped

# From the loosest to the tightest. The grammar gets `not` and `**` wrong, so its nesting is redone.
_LEVELS = ["as", "or", "and", "not", "in,not in", "==,!=,<,<=,>,>=", "|", "^", "&", "<<,>>"]
_LEVELS += ["+,-", "*,/,%", "sign", "**", "is,is not"]
_PRECEDENCE = {name: level for level, names in enumerate(_LEVELS) for name in names.split(",")}
_CONVERSION = re.compile(r"int|float|bool|Vector[23]i?|(Packed\w+)?Array")
_WAITS = re.compile(rb"\bawait\b|\byield\(")
_CONSTANT_PATTERNS = {*s.CONSTANTS, "integer", "float", "string", "string_name", "identifier"}
_CONSTANT_PATTERNS |= {"attribute", "unary_operator"}


def type_of(node: Syntax, field: str = "type") -> str:
    stated = node.child_by_field_name(field)
    if stated and stated.type == "inferred_type":
        return "var"
    name, _, items = text(stated).partition("[")
    return text(stated) if re.search(r"\b(int|float|Vector)", items) else name


def until_waiting(body: Syntax | None) -> s.Body:
    """A function's body. What comes after an `await` may run at any time."""
    statements = parts(body)
    waits = (index for index, item in enumerate(statements) if _WAITS.search(item.text or b""))
    end = next(waits, len(statements))
    now = tuple(item for statement in statements[:end] for item in _statement(statement))
    if not (rest := statements[end:]):
        return now
    effects = (effect for item in rest for effect in _effect(item) or FALLBACK.opaque(item).effects)
    return (*now, s.Jump(line(rest[0]), "return", s.Opaque(line(rest[0]), tuple(effects))))


def body_of(node: Syntax | None) -> s.Body:
    return tuple(item for statement in parts(node) for item in _statement(statement))


def _statement(node: Syntax) -> s.Body:
    here, field = line(node), node.child_by_field_name
    match node.type:
        case "expression_statement":
            return tuple(map(value_of, parts(node)))
        case "variable_statement" | "const_statement":
            return (s.Declare(here, text(field("name")), type_of(node), optional(field("value"))),)
        case "if_statement":
            return _branches([node, *node.children_by_field_name("alternative")])
        case "for_statement":
            name, body = text(field("left")), body_of(field("body"))
            if stated := type_of(node):
                body = (s.Declare(here, name, stated, s.Name(here, name)), *body)
            return (s.Each(here, name, value_of(field("right")), body),)
        case "while_statement":
            return (s.While(here, value_of(field("condition")), body_of(field("body"))),)
        case "match_statement":
            subject = s.Declare(here, f"match {here}", "", value_of(field("value")))
            return (subject, *_sections(subject.name, parts(field("body"), "pattern_section")))
        case "return_statement" | "break_statement" | "continue_statement":
            value = next(map(value_of, parts(node)), None)
            return (s.Jump(here, node.type.partition("_")[0], value),)
        case "pass_statement" | "breakpoint_statement" | "annotation" | "annotations":
            return ()
    return FALLBACK.skipped(node)


def _branches(clauses: list[Syntax]) -> s.Body:
    result: s.Body = ()
    for clause in reversed(clauses):
        condition = clause.child_by_field_name("condition")
        if text(condition) != "Engine.is_editor_hint()":  # What it changes is not in a game.
            body = body_of(clause.child_by_field_name("body"))
            result = (s.If(line(clause), value_of(condition), body, result),) if condition else body
    return result


def _sections(subject: str, sections: list[Syntax]) -> s.Body:
    result: s.Body = ()
    for section in reversed(sections):
        here, body = line(section), body_of(section.child_by_field_name("body"))
        patterns = [item for item in parts(section) if item.type != "body"]
        condition: s.Node = s.Literal(here, False)
        for pattern in patterns:
            equal = s.Operation(here, "matches", (s.Name(here, subject), value_of(pattern)))
            condition = s.Operation(here, "or", (condition, equal))
        if any(item.type not in _CONSTANT_PATTERNS for item in patterns):  # It may bind or guard.
            bound = re.findall(r"\bvar\s+(\w+)", " ".join(map(text, patterns)))
            unknown = tuple(s.Declare(here, name, "", s.Opaque(here)) for name in bound)
            guards = map(FALLBACK.opaque, parts(section, "pattern_guard"))
            condition = s.Opaque(here, (s.Name(here, subject), *unknown, *guards))
            body = (*unknown, *body)
        is_default = list(map(text, patterns)) == ["_"]
        result = body if is_default else (s.If(here, condition, body, result),)
    return result


def optional(node: Syntax | None) -> s.Node | None:
    return value_of(node) if node else None


def value_of(node: Syntax | None) -> s.Node:
    if node is None:
        return s.Opaque(1)
    return _atom(node) or _access(node) or _operation(node) or FALLBACK.opaque(node)


def _atom(node: Syntax) -> s.Node | None:
    here = line(node)
    match node.type:
        case "integer" | "float":
            return number(node)
        case "string" | "string_name" | "node_path":
            return s.Literal(here, unescaped(text(node).lstrip("&^@r").strip("\"'")))
        case "true" | "false" | "null":
            return s.Literal(here, s.CONSTANTS[node.type])
        case "identifier":
            return s.Name(here, text(node))
        case "get_node":
            path = text(node).removeprefix("$").replace('"', "").replace("'", "")
            return s.Call(here, None, "get_node", (s.Literal(here, path),))
        case "array":
            return s.ArrayOf(here, tuple(map(value_of, parts(node))))
        case "dictionary":
            return s.DictionaryOf(here, tuple(map(_pair, parts(node, "pair"))))
    return None


def _pair(node: Syntax) -> tuple[s.Node, s.Node]:
    key, value = node.child_by_field_name("left"), node.child_by_field_name("value")
    is_lua_style = key and key.type == "identifier" and any(c.type == "=" for c in node.children)
    return s.Literal(line(node), text(key)) if is_lua_style else value_of(key), value_of(value)


def _access(node: Syntax) -> s.Node | None:
    if node.type not in ("call", "base_call", "subscript", "attribute"):
        return None
    first, *rest = parts(node)
    arguments = _arguments(node)
    if node.type == "attribute":
        result = value_of(first)
        for step in rest:
            result = _step(result, step)
        return result
    if node.type == "subscript":
        return s.Index(line(node), value_of(first), (*arguments, s.Opaque(line(node)))[0])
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
    return tuple(map(value_of, parts(node.child_by_field_name("arguments"))))


def _operation(node: Syntax) -> s.Node | None:
    here, field = line(node), node.child_by_field_name
    match node.type:
        case "parenthesized_expression" if len(parts(node)) == 1:
            return value_of(parts(node)[0])
        case "binary_operator" | "unary_operator":
            return _nested(_tokens(node)[::-1], 0)
        case "conditional_expression":
            return s.Choice(here, *(value_of(field(n)) for n in ("condition", "left", "right")))
        case "assignment" | "augmented_assignment":
            target, value = value_of(field("left")), value_of(field("right"))
            whole = s.assignment(here, target, _operator(node), value)
            # As `a = a + b`, it would make the calls in `a` twice.
            calls = {item.name for item in s.walk(target) if isinstance(item, s.Call)}
            is_doubled = node.type != "assignment" and calls - {"get_node", "get_parent"}
            return s.Opaque(here, (whole,)) if is_doubled else whole
    return None


def _operator(node: Syntax) -> str:
    spelling = " ".join(child.type for child in node.children if not child.is_named)
    return s.OPERATORS.get(spelling, spelling)


def _tokens(node: Syntax) -> list[s.Node | str]:
    """The operands and operators of a formula, as they were written."""
    if node.type not in ("binary_operator", "unary_operator"):
        return [value_of(node)]
    *first, last = map(_tokens, parts(node))
    return [*(first[0] if first else ()), _operator(node), *last]


def _nested(tokens: list[s.Node | str], level: int) -> s.Node:
    """Takes from the end of `tokens` all that binds at least as tightly as `level`."""
    result = tokens.pop()
    if isinstance(result, str):
        operand = _nested(tokens, _PRECEDENCE["not" if result == "not" else "sign"])
        # Godot reads `-2 ** 2` as 4, and `-n ** 2` as -4.
        is_settled = result == "not" or getattr(operand, "operator", "") != "**"
        result = s.Operation(operand.line, result if is_settled else "?", (operand,))
    while tokens and (own := _PRECEDENCE.get(str(tokens[-1]), level)) >= level:
        operator, right = str(tokens.pop()), _nested(tokens, own + 1)
        if operator == "as" and isinstance(right, s.Name) and _CONVERSION.fullmatch(right.name):
            result = s.Call(result.line, None, right.name, (result,))
        elif operator == "as" and isinstance(right, s.Index):  # As in `as Array[float]`.
            result = s.Call(result.line, None, "Array[]", (result,))
        else:
            result = s.Operation(result.line, operator, (result, right))
    return result


def _effect(node: Syntax) -> s.Body:
    if node.type == "variable_statement":
        return _statement(node)
    is_effect = node.type in ("assignment", "augmented_assignment", "call", "attribute")
    return (value_of(node),) if is_effect or node.type in ("identifier", "subscript") else ()


FALLBACK = Fallback(_effect)
