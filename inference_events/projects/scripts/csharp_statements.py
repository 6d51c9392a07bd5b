"""C#'s statements to the shared syntax."""

from tree_sitter import Node as Syntax

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.csharp_values import (
    FALLBACK,
    declarations,
    matches,
    sections,
    value_of,
)
from inference_events.projects.scripts.parsing import holds, line, parts, text


def body_of(node: Syntax, returned_type: str = "") -> s.Body:
    if node.type == "arrow_expression_clause":
        return (s.Jump(line(node), "return", value_of(parts(node)[0], returned_type)),)
    if holds(node, "local_function_statement"):
        return FALLBACK.skipped(node)
    return _statement(node)


def _statement(node: Syntax | None) -> s.Body:
    if node is None:
        return ()
    here, field = line(node), node.child_by_field_name
    match node.type:
        case "block":
            return tuple(item for pair in sections(node) for item in _section(*pair))
        case "expression_statement":
            return (value_of(node.children[0]),)
        case "local_declaration_statement":
            return tuple(declarations(parts(node, "variable_declaration")[0]))
        case "if_statement":
            branches = _statement(field("consequence")), _statement(field("alternative"))
            return (s.If(here, value_of(field("condition")), *branches),)
        case "for_statement" | "foreach_statement" | "while_statement":
            return _loop(node)
        case "return_statement" | "break_statement" | "continue_statement" | "throw_statement":
            value = node.children[1]
            kind = node.type.partition("_")[0]
            return (s.Jump(here, kind, None if value.type == ";" else value_of(value)),)
        case "empty_statement":
            return ()
        case "switch_statement" if not holds(node, "continue_statement"):
            return _switch(node)
    leaves = ("return_statement", "yield_statement", "continue_statement", "goto_statement")
    return FALLBACK.skipped(node) if holds(node, *leaves) else (FALLBACK.opaque(node),)


def _section(node: Syntax, is_conditional: bool) -> s.Body:
    body = _statement(node)
    return (s.If(line(node), s.Opaque(line(node)), body),) if is_conditional else body


def _loop(node: Syntax) -> s.Body:
    here, field = line(node), node.child_by_field_name
    body = _statement(field("body"))
    if node.type == "foreach_statement":
        return (s.Each(here, text(field("left")), value_of(field("right")), body),)
    start: list[s.Node] = []
    for item in node.children_by_field_name("initializer"):
        start += declarations(item) if item.type == "variable_declaration" else [value_of(item)]
    steps = tuple(value_of(item) for item in node.children_by_field_name("update") if item.is_named)
    loop = s.While(here, value_of(field("condition")), body, steps)
    return (s.If(here, s.Literal(here, True), (*start, loop)),)  # A block, for its variable.


def _switch(node: Syntax) -> s.Body:
    """As a loop of one round, which `break` leaves."""
    here = line(node)
    subject, cases = s.Name(here, f"switch {here}"), []
    labels: list[Syntax | None] = []
    for section in parts(node.child_by_field_name("body")):
        code = [item for item in parts(section) if item.type.endswith(("statement", "block"))]
        heads = [item for item in parts(section) if item not in code]
        labels += heads or [None]
        if code:
            cases.append((labels, tuple(item for part in code for item in _statement(part))))
            labels = []
    result = next((body for labels, body in cases if None in labels), ())
    for labels, body in reversed(cases):
        if None not in labels:
            result = (s.If(here, matches(subject, list(filter(None, labels))), body, result),)
    values = s.ArrayOf(here, (value_of(node.child_by_field_name("value")),))
    return (s.Each(here, subject.name, values, result),)
