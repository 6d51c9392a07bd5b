"""A function with `#if` in it, as each build may compile it.

The parser keeps only the first branch of an `#if`, and which symbols are defined is not known.
"""

import re
from functools import lru_cache
from itertools import product

from inference_events.projects.scripts import csharp
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.csharp_values import sections

_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(if|elif|else|endif)\b[ \t]*([^\n]*)", re.MULTILINE)
_MAX_CONDITIONS = 3


@lru_cache(maxsize=1024)
def variants(script: s.Class, function: s.Function) -> list[s.Function]:
    """Empty if they cannot be told, as for a function that only some builds have."""
    if function.syntax and (function.syntax, True) in sections(function.syntax.parent):
        return []
    directives = _DIRECTIVE.findall(function.source)
    conditions = sorted({_condition(rest)[0] for word, rest in directives if word.endswith(b"if")})
    conditions = list(filter(None, conditions))
    if not directives:
        return [function]
    if len(conditions) > _MAX_CONDITIONS:
        return []
    found = []
    for truths in product((True, False), repeat=len(conditions)):
        body = _compiled(function.source, dict(zip(conditions, truths, strict=True)))
        source = b"class Variant {" + b"\n" * (function.line - 1) + body + b"}"
        classes = csharp.read(source, script.path_of(function))
        if not (classes and function.name in classes[0].functions):
            return []
        found.append(classes[0].functions[function.name][0])
    return found


def hides(source: bytes, name: str) -> bool:
    """Whether a name may stand in a branch that the parser leaves out."""
    _, *rest = re.split(rb"#[ \t]*el(?:se|if)\b", source, maxsplit=1)
    return any(name.encode() in item.rpartition(b"endif")[0] for item in rest)


def _condition(rest: bytes) -> tuple[bytes, bool]:
    """And whether it is negated. Any two are taken to be independent, which only adds variants."""
    stated = rest.partition(b"//")[0].strip()
    return (stated[1:], True) if re.fullmatch(rb"!\w+", stated) else (stated, False)


def _compiled(source: bytes, truths: dict[bytes, bool]) -> bytes:
    """What is left out becomes blank lines, so that the rest keeps its numbers."""
    lines = []
    # For each open `#if`, whether each of its branches so far holds.
    open_ifs: list[list[bool]] = []
    for line in source.split(b"\n"):
        if directive := _DIRECTIVE.match(line):
            if directive[1] == b"if":
                open_ifs.append([])
            condition, is_negated = _condition(directive[2])
            if directive[1] == b"endif":
                del open_ifs[-1:]
            elif open_ifs:
                open_ifs[-1].append(truths.get(condition, True) != is_negated)
        is_kept = not directive and all(held[-1] and not any(held[:-1]) for held in open_ifs)
        lines.append(line if is_kept else b"")
    return b"\n".join(lines)
