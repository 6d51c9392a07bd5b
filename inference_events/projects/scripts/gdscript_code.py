"""GDScript's statements and expressions to the shared syntax."""

from tree_sitter import Node as Syntax

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.parsing import Fallback, line, number, parts, text, unescaped

# From the loosest to the tightest. The grammar gets `not` and `**` wrong, so its nesting is redone.
_LEVELS = ["as", "or", "and", "not", "in,not in", "==,!=,<,<=,>,>=", "|", "^", "&", "<<,>>"]
_LEVELS += ["+,-", "*,/,%", "sign", "**", "is,is not"]
_PRECEDENCE = {name: level for level, names in enumerate(_LEVELS) for name in names.split(",")}


def type_of(node: Syntax, field: str = "type") -> str:
    stated = node.child_by_field_name(field)
    if stated and stated.type == "inferred_type":
        return "var"
    name = text(stated).partition("[")[0]
    return "Array" if name.startswith(("Packed", "Pool")) and name.endswith("Array") else name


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
            values = value_of(field("right"))
            return (s.Each(here, text(field("left")), values, body_of(field("body"))),)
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
        body = body_of(clause.child_by_field_name("body"))
        condition = clause.child_by_field_name("condition")
        result = (s.If(line(clause), value_of(condition), body, result),) if condition else body
    return result


def _sections(subject: str, sections: list[Syntax]) -> s.Body:
    result: s.Body = ()
    for section in reversed(sections):
        here, body = line(section), body_of(section.child_by_field_name("body"))
        patterns = [item for item in parts(section) if item.type != "body"]
        condition: s.Node = s.Literal(here, False)
        for pattern in patterns:
            equal = s.Operation(here, "==", (s.Name(here, subject), value_of(pattern)))
            condition = s.Operation(here, "or", (condition, equal))
        if parts(section, "pattern_guard"):
            condition = s.Opaque(here)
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
        case "await_expression":
            return s.Operation(here, "await", tuple(map(value_of, parts(node))))
        case "binary_operator" | "unary_operator":
            return _nested(_tokens(node)[::-1], 0)
        case "conditional_expression":
            return s.Choice(here, *(value_of(field(n)) for n in ("condition", "left", "right")))
        case "assignment" | "augmented_assignment":
            target, value = value_of(field("left")), value_of(field("right"))
            return s.assignment(here, target, _operator(node), value)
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
        result = s.Operation(operand.line, result, (operand,))
    while tokens and (own := _PRECEDENCE.get(str(tokens[-1]), level)) >= level:
        operator, right = str(tokens.pop()), _nested(tokens, own + 1)
        if operator == "as" and isinstance(right, s.Name) and right.name in ("int", "float"):
            result = s.Call(result.line, None, right.name, (result,))
        else:
            result = s.Operation(result.line, operator, (result, right))
    return result


def _effect(node: Syntax) -> s.Body:
    if node.type == "variable_statement":
        return _statement(node)
    is_effect = node.type in ("assignment", "augmented_assignment", "call", "attribute")
    return (value_of(node),) if is_effect else ()


FALLBACK = Fallback(_effect)
