"""A statement laid out for a person to read. Only the space between its words changes."""

import re

from inference_events.store.portable import to_sql
from inference_events.store.steps import Statement

_WIDTH = 100
_INDENT = "  "
_QUOTED = re.compile(r"'[^']*'")
# A quoted value is part of one word, whatever it holds.
_WORD_OR_BREAK = re.compile(rf"(?:{_QUOTED.pattern}|\S)+|\n")


def readable(statement: Statement) -> str:
    """With its values in place, and each line indented by the brackets that are open."""
    lines: list[str] = []
    depth, is_new_clause = 0, True
    for word in _WORD_OR_BREAK.findall(to_sql(statement, inline=True).text):
        if word == "\n":
            is_new_clause = True
            continue
        if is_new_clause or word in ("GROUP", "HAVING", "UNION") or (word == "ORDER" and not depth):
            lines.append(_INDENT * (depth + word.startswith("(")) + word)
        elif len(lines[-1]) + len(word) >= _WIDTH:
            lines.append(_INDENT * (depth + 1) + word)
        else:
            lines[-1] += f" {word}"
        code = _QUOTED.sub("", word)
        depth += code.count("(") - code.count(")")
        is_new_clause = False
    return "\n".join(lines)
