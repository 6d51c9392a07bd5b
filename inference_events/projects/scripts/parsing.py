"""What the two languages' readers share of tree-sitter."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from blake3 import blake3
from tree_sitter import Language, Parser, Tree
from tree_sitter import Node as Syntax

from inference_events.projects.scripts.syntax import Body, If, Jump, Literal, Node, Opaque

_REMARKS = {"comment", "line_continuation", "region_start", "region_end"}
_REMARKS |= {"preproc_region", "preproc_endregion", "preproc_pragma"}
_WITHOUT_MEANING = {*_REMARKS, ",", ";", "#"}
# GDScript's grammar has nodes for their quotes, but none for what is between them.
_TEXTS = {"string", "string_name", "node_path", "get_node"}
_CHUNK_BYTES = 64
_MAX_FUNCTION_BYTES = 65_536
_SECONDS_PER_SCRIPT, _SECONDS_PER_BYTE = 0.2, 5e-6
_ESCAPES = {"n": "\n", "t": "\t"}


def parse(grammar: str, source: bytes) -> Syntax:
    """The tree is empty for text so far from code that the parser would labour over it."""
    parser, trial = _parser(grammar), _parsed_in_time(grammar, source)
    # Only a tree of bytes has its nodes' texts at hand. It takes over all that the trial has built.
    return (parser.parse(source, trial) if trial else parser.parse(b"")).root_node


def _parsed_in_time(grammar: str, source: bytes) -> Tree | None:
    """Recovering from errors can take minutes. Real code needs a sixth of what is allowed."""
    deadline = time.thread_time() + _SECONDS_PER_SCRIPT + len(source) * _SECONDS_PER_BYTE

    def read(start: int, _: object) -> bytes:
        return source[start : start + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    tree = _parser(grammar).parse(read)
    return tree if time.thread_time() < deadline else None


@cache
def _parser(grammar: str) -> Parser:
    return Parser(Language(import_module(grammar).language()))


def text(node: Syntax | None) -> str:
    return node.text.decode() if node and node.text else ""


def line(node: Syntax) -> int:
    return node.start_point[0] + 1


def parts(node: Syntax | None, *types: str) -> list[Syntax]:
    """The named children, without comments, and of these types if any are given."""
    children = node.named_children if node else []
    if types:
        return [child for child in children if child.type in types]
    return [child for child in children if child.type not in _REMARKS]


def holds(node: Syntax, *types: str) -> bool:
    """Whether the node, or any below it, is of one of these types."""
    pending = [node]
    while pending:
        if (item := pending.pop()).type in types:
            return True
        pending += item.named_children
    return False


def digest_of(body: Syntax | None) -> str:
    """Of the tree and not only the words, since in GDScript an indent is more than spacing."""
    words: list[bytes] = []
    pending: list[Syntax | None] = [body]
    while pending:
        node = pending.pop()
        if node is None:
            words.append(b")")
        elif node.type == "parenthesized_expression":  # Formatters add these to wrap a line.
            pending += parts(node)
        elif not node.children or node.type in _TEXTS:
            words += [] if node.type in _WITHOUT_MEANING else [node.text or b""]
        elif node.type not in _WITHOUT_MEANING:
            words.append(b"(")
            pending += [None, *reversed(node.children)]
    return blake3(b"\0".join(words)).hexdigest(8)


@dataclass(frozen=True)
class Fallback:
    """Stands in for code that is not converted. `effect` converts a part that changes something."""

    effect: Callable[[Syntax], Body]

    def opaque(self, node: Syntax) -> Opaque:
        effects: list[Node] = []
        pending = node.named_children[::-1]
        while pending:
            item = pending.pop()
            effects += (found := () if item.has_error else self.effect(item))
            pending += () if found else item.named_children[::-1]
        return Opaque(line(node), tuple(effects))

    def skipped(self, node: Syntax) -> Body:
        """Statements, which may also return, and nothing is known of the result."""
        here = line(node)
        return (If(here, self.opaque(node), (Jump(here, "return", Opaque(here)),)),)

    def guarded(self, node: Syntax | None, convert: Callable[[Syntax], Body]) -> Body:
        """A function's body, unless the parser had to guess at it."""
        if node is None:
            return ()
        if node.end_byte - node.start_byte <= _MAX_FUNCTION_BYTES:
            with suppress(RecursionError):
                return self.skipped(node) if node.has_error else convert(node)
        return (Jump(line(node), "return", Opaque(line(node))),)


def number(node: Syntax) -> Node:
    spelling = text(node).lower().replace("_", "")
    try:
        if "integer" in node.type:
            digits = spelling.rstrip("ul")
            value = int(digits, 10 if digits.isdecimal() else 0)
            is_held = value.bit_length() <= 64  # No integer type of either language has more.
            return Literal(line(node), value) if is_held else Opaque(line(node))
        return Literal(line(node), float(spelling.rstrip("fdm")))
    except ValueError:
        return Opaque(line(node))


def unescaped(content: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), content)
