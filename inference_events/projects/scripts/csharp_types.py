"""The static type of a C# expression, which picks the overload of `AddObservation`.

It is right or it is None. The code is taken to compile.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Node as Syntax

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.csharp_api import INDEXED, NUMBER, NUMBERS, member_type
from inference_events.projects.scripts.library import Library
from inference_events.projects.scripts.parsing import parts, text


class Type(NamedTuple):
    """An array is a `List`. `script` is set for a type of the project's own."""

    name: str
    arguments: tuple["Type | None", ...] = ()
    script: s.Class | None = None


_NUMBER = Type(NUMBER)
_LITERALS = ("integer_literal", "real_literal", "boolean_literal", "character_literal")
_TESTS = ("==", "!=", "<", "<=", ">", ">=", "&&", "||")
_VECTORS = {"Vector2", "Vector3", "Vector2Int", "Vector3Int", "float2", "float3"}
_LISTS = {"List", "IList", "IReadOnlyList", "IEnumerable", "Queue", "Stack", "HashSet"}
_LISTS |= {"NativeArray"}
_NAMESPACES = {"UnityEngine", "System"}
_FINDERS = {"GetComponent", "GetComponentInChildren", "GetComponentInParent", "FindObjectOfType"}
_FUNCTIONS = ("method_declaration", "property_declaration", "constructor_declaration")
_SCOPES = {"block", "switch_body", "for_statement", "foreach_statement", "while_statement"}
_SCOPES |= {"lambda_expression", "local_function_statement", "switch_expression_arm", *_FUNCTIONS}
# An identifier in one of these may declare a local.
_DECLARATIONS = {"variable_declarator", "parameter", "declaration_expression", "foreach_statement"}
_DECLARATIONS |= {"declaration_pattern", "parameter_list"}
_UNTYPED = {"parenthesized_variable_designation", "tuple_pattern", "var_pattern"}


class StaticTypes:
    """For the code of one class."""

    def __init__(self, library: Library, script: s.Class) -> None:
        self._library = library
        self._script = script
        self.of = cache(self._of)

    def _of(self, node: Syntax | None) -> Type | None:
        """A type's name has that type too, as the owner of its static members."""
        if node is None:
            return None
        field = node.child_by_field_name
        match node.type:
            case kind if kind in (*_LITERALS, "is_expression", "is_pattern_expression"):
                return _NUMBER
            case "identifier":
                return self._name(node)
            case "this" | "base":
                return Type(self._script.name, (), self._script)
            case "predefined_type":
                return self._stated(node)
            case "cast_expression" | "object_creation_expression" | "array_creation_expression":
                return self._stated(field("type"))
            case "as_expression":
                return self._stated(field("right"))
            case "argument" | "parenthesized_expression" | "conditional_access_expression":
                return self.of([item for item in node.children if item.type not in "()"][-1])
            case "implicit_array_creation_expression":
                return Type("List", (_agreed(list(map(self.of, parts(parts(node)[-1])))),))
        return self._access(node) or self._operation(node)

    def _access(self, node: Syntax) -> Type | None:
        match node.type:
            case "member_access_expression" | "member_binding_expression":
                owner = self.owner_of(node)
                return owner and self._member(owner, text(node.child_by_field_name("name")))
            case "element_access_expression" if owner := self.of(node.children[0]):
                if ".." in text(node.child_by_field_name("subscript")) or owner.script:
                    return None
                is_keyed = owner.name == "Dictionary" and len(owner.arguments) == 2
                item = owner.arguments[1] if is_keyed else _item(owner)
                return _NUMBER if owner.name in INDEXED else item
            case "invocation_expression":
                return self._call(node.children[0])
        return None

    def owner_of(self, member: Syntax) -> Type | None:
        """Of the `a` in `a.b` or `a?.b`."""
        if member.type != "member_binding_expression":
            return self.of(member.children[0])
        accesses = (item for item in _around(member) if item.type.startswith("conditional_access"))
        return self.of(next((item.children[0] for item in accesses), None))

    def _operation(self, node: Syntax) -> Type | None:
        field = node.child_by_field_name
        match node.type:
            case "prefix_unary_expression" if node.children[0].type == "!":
                return _NUMBER
            case "prefix_unary_expression" | "postfix_unary_expression":
                found = self.of(next(iter(parts(node)), None))
                return None if found is None or found.script else found
            case "conditional_expression":
                return _agreed([self.of(field("consequence")), self.of(field("alternative"))])
            case "switch_expression":
                arms = parts(node, "switch_expression_arm")
                return _agreed([self.of(parts(arm)[-1]) for arm in arms])
            case "binary_expression" if text(field("operator")) in _TESTS:
                return _NUMBER
            case "binary_expression":
                return _result(self.of(field("left")), self.of(field("right")))
        return None

    def _name(self, node: Syntax) -> Type | None:
        name = text(node)
        if declarations := list(_declarations(node)):
            return self._local(declarations[0]) if len(declarations) == 1 else None
        scope: s.Class | None = self._script
        while scope:
            if self._library.variable(scope, name):
                return self._member(Type(scope.name, (), scope), name)
            scope = scope.outer
        return self._inherited(self._script, name) or self._named(name)

    def _local(self, declaration: Syntax) -> Type | None:
        is_variable = declaration.type == "variable_declarator" and declaration.parent
        stated = (is_variable or declaration).child_by_field_name("type")
        if stated is None or declaration.type == "parameter_list":
            return None
        if stated.type != "implicit_type":
            return self._stated(stated)
        if declaration.type == "foreach_statement":
            values = self.of(declaration.child_by_field_name("right"))
            return values and _item(values)
        return self.of(parts(declaration)[-1]) if is_variable and parts(declaration)[1:] else None

    def _member(self, owner: Type, name: str) -> Type | None:
        if owner.script is None:
            return self._named(name) if owner.name in _NAMESPACES else _built_in(owner, name)
        if found := self._library.variable(owner.script, name):
            script, variable = found
            if variable.syntax is None or "conditional" in variable.marks:
                return None
            return StaticTypes(self._library, script)._stated(
                variable.syntax.child_by_field_name("type")
            )
        if inner := owner.script.classes.get(name):
            return Type(name, (), inner)
        return self._inherited(owner.script, name)

    def _inherited(self, script: s.Class, name: str) -> Type | None:
        if any(item.is_damaged for item in self._library.lineage(script)):
            return None
        return _built_in(Type(self._library.engine_base(script)), name)

    def _call(self, called: Syntax) -> Type | None:
        name = called.child_by_field_name("name")
        owner = self.owner_of(called) if name else Type(self._script.name, (), self._script)
        if not name and any(_declarations(called)):  # A delegate.
            return None
        name = name or called
        word = text(parts(name)[0] if name.type == "generic_name" else name)
        returned = [
            StaticTypes(self._library, script)._stated(item.syntax.child_by_field_name("returns"))
            for script in self._library.lineage(owner and owner.script)
            for item in script.functions.get(word, ())
            if item.syntax
        ]
        if returned:
            return _agreed(returned)
        if word in _FINDERS and name.type == "generic_name":
            return self._stated(parts(parts(name)[-1])[0])
        if owner and owner.script:
            return self._inherited(owner.script, word)
        return owner and _built_in(owner, word)

    def _stated(self, node: Syntax | None) -> Type | None:
        if node is None:
            return None
        match node.type:
            case "predefined_type" | "identifier":
                return self._named(text(node))
            case "array_type":
                return Type("List", (self._stated(node.child_by_field_name("type")),))
            case "generic_name" if not node.has_error:
                name, arguments = parts(node)
                found = self._named(text(name))
                return found._replace(arguments=tuple(map(self._stated, parts(arguments))))
            case "qualified_name":
                outer, name = self._stated(parts(node)[0]), parts(node)[-1]
                inner = outer and outer.script and outer.script.classes.get(text(name))
                return Type(inner.name, (), inner) if inner else self._stated(name)
        return None

    def _named(self, name: str) -> Type:
        if name in NUMBERS:
            return _NUMBER
        return Type(name, (), self._library.find(name, self._script))


def _built_in(owner: Type, name: str) -> Type | None:
    if owner.name in (*_LISTS, "Dictionary"):
        if name in ("Count", "Length", "GetLength", "Contains", "ContainsKey", "IndexOf", "Any"):
            return _NUMBER
        if name in ("First", "Last", "ElementAt", "Peek", "Dequeue"):
            return _item(owner)
        if name in ("ToArray", "ToList", "Where", "OrderBy", "Take", "Skip"):
            return Type("List", (_item(owner),))
    match owner.name, name, owner.arguments:
        case ("KeyValuePair", "Key", (found, _)) | ("KeyValuePair", "Value", (_, found)):
            return found
        case ("Dictionary", "Keys", (found, _)) | ("Dictionary", "Values", (_, found)):
            return Type("List", (found,))
    return Type(kind) if (kind := member_type(owner.name, name)) else None


def _item(values: Type) -> Type | None:
    if values.script:
        return None
    if values.name == "Dictionary":
        return Type("KeyValuePair", values.arguments)
    return values.arguments[0] if values.name in _LISTS and values.arguments else None


def _agreed(types: list[Type | None]) -> Type | None:
    return types[0] if len(set(types)) == 1 else None


def _result(left: Type | None, right: Type | None) -> Type | None:
    """Of arithmetic, or of `??`."""
    if left is None or right is None or left.script or right.script:
        return None
    names = {left.name, right.name}
    if left.name == "Quaternion":  # It turns a vector, which gets a third axis if it has none.
        return Type("Vector3") if right.name in _VECTORS else _agreed([left, right])
    if left == right:
        return left if names <= {NUMBER, *_VECTORS} else None
    # A vector of whole numbers converts to the other, and a number scales either.
    names -= {NUMBER, *(f"{name}Int" for name in names)}
    return Type(names.pop()) if len(names) == 1 and names <= _VECTORS else None


def _around(node: Syntax) -> Iterator[Syntax]:
    """Outward, as far as its function."""
    while node.type not in _FUNCTIONS and node.parent:
        yield (node := node.parent)


def _declarations(use: Syntax) -> Iterator[Syntax]:
    """The declarations of locals by this name that are in scope."""
    scopes, name = list(_around(use)), use.text or b""
    for word in identifiers(scopes[-1], name) if scopes else ():
        parent = word.parent
        if parent is None or word == use:
            continue
        is_named = word in (parent.child_by_field_name(item) for item in ("name", "left"))
        if word.type == "implicit_parameter" or parent.type in _UNTYPED:
            declaration = word
        elif is_named and parent.type in _DECLARATIONS:
            declaration = parent
        else:
            continue
        scope = next((item for item in _around(word) if item.type in _SCOPES), None)
        # The values of a `foreach` are worked out before its variable exists.
        if scope in scopes and declaration.child_by_field_name("right") not in (use, *scopes):
            yield declaration


def identifiers(node: Syntax, name: bytes) -> Iterator[Syntax]:
    """Each place in or below a node where a name stands, outside comments and strings."""
    source, start = node.text or b"", -1
    while (start := source.find(name, start + 1)) >= 0:
        first = node.start_byte + start
        found = node.named_descendant_for_byte_range(first, first + len(name))
        if found and found.type in ("identifier", "implicit_parameter") and found.text == name:
            yield found
