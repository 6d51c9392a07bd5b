"""C#'s expressions to the shared syntax."""

from collections.abc import Iterator

from tree_sitter import Node as Syntax

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.parsing import Fallback, line, number, parts, text, unescaped

_KEYWORDS = {"this": "self", "base": "super"}
_TYPES = {"List": "Array", "IList": "Array", "string": "String"}


def type_name(node: Syntax | None) -> str:
    """Without namespaces and type arguments, and under GDScript's name for the same thing."""
    if text(node) in ("int[]", "List<int>"):  # Unity saves these in a way of their own.
        return "int[]"
    while node and node.type in ("qualified_name", "alias_qualified_name", "generic_name"):
        node = node.child_by_field_name("name") or parts(node)[0]
    return "Array" if node and node.type == "array_type" else _TYPES.get(text(node), text(node))


def sections(node: Syntax | None) -> Iterator[tuple[Syntax, bool]]:
    """A node's children, each with whether it stands between `#if` and `#endif`."""
    depth = 0
    for child in parts(node):
        depth += {"preproc_if": 1, "preproc_endif": -1}.get(child.type, 0)
        if not child.type.startswith("preproc"):
            yield child, depth > 0


def declarations(node: Syntax) -> list[s.Declare]:
    stated = type_name(node.child_by_field_name("type"))
    return [
        s.Declare(
            line(item),
            text(item.child_by_field_name("name")),
            stated,
            value_of(parts(item)[-1], stated) if len(parts(item)) > 1 else None,
        )
        for item in parts(node, "variable_declarator")
    ]


def matches(subject: s.Node, patterns: list[Syntax]) -> s.Node:
    here = subject.line
    if any(item.type not in ("constant_pattern", "discard") for item in patterns):
        return s.Opaque(here)
    tests = (
        s.Operation(here, "==", (subject, value_of(item.children[0])))
        if item.type == "constant_pattern"
        else s.Literal(here, True)
        for item in patterns
    )
    return s.Operation(here, "or", tuple(tests))


def value_of(node: Syntax | None, expected_type: str = "") -> s.Node:
    """`expected_type` gives a type to `new()`."""
    if node is None:
        return s.Opaque(1)
    found = _atom(node) or _access(node) or _creation(node, expected_type) or _operation(node)
    return found or FALLBACK.opaque(node)


def _atom(node: Syntax) -> s.Node | None:
    here = line(node)
    match node.type:
        case "integer_literal" | "real_literal":
            found = number(node)
            # A float has 32 bits, so sums of tenths end up on another side of a bound than here.
            value = found.value if isinstance(found, s.Literal) else None
            return s.Opaque(here) if isinstance(value, float) and value * 1024 % 1 else found
        case "string_literal":
            return s.Literal(here, unescaped(text(node)[1:-1]))
        case "verbatim_string_literal":
            return s.Literal(here, text(node)[2:-1].replace('""', '"'))
        case "boolean_literal" | "null_literal":
            return s.Literal(here, s.CONSTANTS[text(node)])
        case "identifier" | "this" | "base":
            return s.Name(here, _KEYWORDS.get(node.type) or text(node))
        case "typeof_expression":
            return s.Name(here, type_name(node.child_by_field_name("type")))
        case "interpolated_string_expression":
            pieces = map(_piece, parts(node, "string_content", "interpolation"))
            return s.Call(here, None, "str", tuple(pieces))
    return None


def _piece(node: Syntax) -> s.Node:
    if node.type == "string_content":
        return s.Literal(line(node), unescaped(text(node)))
    has_format = len(parts(node)) != 3
    return FALLBACK.opaque(node) if has_format else value_of(parts(node)[1])


def _access(node: Syntax) -> s.Node | None:
    here, field = line(node), node.child_by_field_name
    match node.type:
        case "member_access_expression":
            return s.Member(here, value_of(node.children[0]), type_name(field("name")))
        case "element_access_expression" if len(keys := parts(field("subscript"))) == 1:
            return s.Index(here, value_of(field("expression")), value_of(keys[0].children[-1]))
        case "invocation_expression":
            return _invocation(node)
    return None


def _invocation(node: Syntax) -> s.Node | None:
    name, owner = node.children[0], None
    if name.type == "member_access_expression":
        name, owner = name.children[-1], value_of(name.children[0])
    elif name.type == "conditional_access_expression":
        name, owner = name.children[-1].children[-1], value_of(name.children[0])
    if name.type not in ("identifier", "generic_name"):
        return None
    arguments = node.child_by_field_name("arguments")
    if text(name) == "nameof":
        return s.Literal(line(node), text(arguments).strip("() ").rpartition(".")[2])
    call = call_of(line(node), owner, text((parts(name) or [name])[0]), arguments)
    call.syntax = node
    for types in parts(name, "type_argument_list"):
        call.type_name = type_name(next(iter(parts(types)), None))
    return call


def call_of(here: int, owner: s.Node | None, name: str, arguments: Syntax | None) -> s.Call:
    plain, keywords = [], []
    for item in parts(arguments):
        is_written = any(child.type in ("out", "ref") for child in item.children)
        value = value_of(item.children[-1])
        value = s.Assign(here, value, s.Opaque(here)) if is_written else value
        if keyword := item.child_by_field_name("name"):
            keywords.append((text(keyword), value))
        else:
            plain.append(value)
    return s.Call(here, owner, name, tuple(plain), tuple(keywords))


def _creation(node: Syntax, expected_type: str) -> s.Node | None:
    here, stated = line(node), node.child_by_field_name("type")
    initializer = next(iter(parts(node, "initializer_expression")), None)
    if any(item.type.startswith("preproc") for item in (*parts(node), *parts(initializer))):
        return None
    match node.type:
        # Braces inside braces make an array of several dimensions.
        case "initializer_expression" if not initializer:
            return s.ArrayOf(here, tuple(map(value_of, parts(node))))
        case "collection_expression":
            items = [parts(item)[0] for item in parts(node)]
            if all(item.type == "expression_element" for item in items):
                return s.ArrayOf(here, tuple(value_of(item.children[0]) for item in items))
        case "array_creation_expression" | "implicit_array_creation_expression" if initializer:
            return value_of(initializer)
        case "array_creation_expression" if stated:
            if len(sizes := parts(stated.child_by_field_name("rank"))) == 1:
                return s.Operation(here, "array", (value_of(sizes[0]),))
        case "object_creation_expression" | "implicit_object_creation_expression":
            arguments = next(iter(parts(node, "argument_list")), None)
            call = call_of(here, None, type_name(stated) or expected_type, arguments)
            return _new(call, parts(initializer))
    return None


def _new(call: s.Call, items: list[Syntax]) -> s.Node:
    if call.name in ("Array", "int[]"):
        call.name = "Array"
        listed = s.ArrayOf(call.line, tuple(map(value_of, items)))
        return s.Operation(call.line, "+", (call, listed))
    pairs = [_entry(item) for item in items]
    is_keyed = any(not isinstance(key, s.Name) for key, _ in pairs)
    if call.name == "Dictionary" or is_keyed:
        return s.Opaque(call.line) if call.arguments else s.DictionaryOf(call.line, tuple(pairs))
    return s.New(call.line, call, tuple((k.name, v) for k, v in pairs if isinstance(k, s.Name)))


def _entry(node: Syntax) -> tuple[s.Node, s.Node]:
    """`{key, value}`, `[key] = value` or `Field = value`."""
    if node.type not in ("initializer_expression", "assignment_expression") or not parts(node):
        return s.Opaque(line(node)), value_of(node)
    key, value = parts(node)[0], parts(node)[-1]
    if key.type == "element_binding_expression":
        key = parts(key)[0].children[-1]
    return value_of(key), value_of(value)


def _operation(node: Syntax) -> s.Node | None:
    here, field = line(node), node.child_by_field_name
    symbols = (child.type for child in node.children if not child.is_named)
    spelling = text(field("operator")) or next(symbols, "")
    operator = s.OPERATORS.get(spelling, spelling)
    match node.type:
        case "parenthesized_expression":
            return value_of(node.children[1])
        case "as_expression":
            return value_of(field("left"))
        case "cast_expression":
            stated, value = type_name(field("type")), value_of(field("value"))
            stated = "float" if stated == "double" else stated
            return s.Call(here, None, stated, (value,)) if stated in ("int", "float") else value
        case "binary_expression":
            return s.Operation(here, operator, (value_of(field("left")), value_of(field("right"))))
        case "prefix_unary_expression" | "postfix_unary_expression" if parts(node):
            return _unary(node, operator, value_of(parts(node)[0]))
        case "conditional_expression":
            names = ("condition", "consequence", "alternative")
            return s.Choice(here, *(value_of(field(name)) for name in names))
        case "switch_expression":
            return _arms(value_of(parts(node)[0]), parts(node, "switch_expression_arm"))
        case "assignment_expression":
            return _assignment(node, operator)
    return None


def _arms(subject: s.Node, arms: list[Syntax]) -> s.Node:
    result: s.Node = s.Opaque(subject.line)
    for *patterns, value in map(parts, reversed(arms)):
        result = s.Choice(subject.line, matches(subject, patterns), value_of(value), result)
    return result


def _assignment(node: Syntax, operator: str) -> s.Node:
    here, left = line(node), node.children[0]
    value = value_of(node.child_by_field_name("right"))
    if left.type == "tuple_expression":
        targets = (value_of(item.children[-1]) for item in parts(left))
        return s.ArrayOf(here, (value, *(s.Assign(here, item, s.Opaque(here)) for item in targets)))
    return s.assignment(here, value_of(left), operator, value)


def _unary(node: Syntax, operator: str, operand: s.Node) -> s.Node:
    here, is_postfix, one = line(node), node.type.startswith("postfix"), s.Literal(line(node), 1)
    if operator not in ("++", "--"):
        return operand if is_postfix else s.Operation(here, operator, (operand,))
    stepped = s.Assign(here, operand, s.Operation(here, operator[0], (operand, one)))
    undone = s.Operation(here, "-" if operator == "++" else "+", (stepped, one))
    return undone if is_postfix else stepped


def _effect(node: Syntax) -> s.Body:
    if node.type == "variable_declaration":
        return tuple(declarations(node))
    is_effect = node.type in ("assignment_expression", "invocation_expression")
    return (value_of(node),) if is_effect or node.type.endswith("fix_unary_expression") else ()


FALLBACK = Fallback(_effect)
