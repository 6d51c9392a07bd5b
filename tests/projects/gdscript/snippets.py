"""The controllers of `snippets.txt`, as projects."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from tests.projects.gdscript.grammar import ROOT, files

_BRAIN = """extends Node
{members}
func get_obs():
{body}
func get_action_space():
\treturn {{"move": {{"size": 2, "action_type": "discrete"}}}}
"""


class Snippet(NamedTuple):
    name: str
    lengths: set[int]
    is_known: bool
    files: dict[str, str]


def _snippet(heading, text):
    name, *words = heading.split()
    members, body, *root = re.split(r"(?m)^--\n", text)
    body = textwrap.indent(f'var obs = [0]\n{body}return {{"obs": obs}}', "\t")
    project = files(_BRAIN.format(members=members, body=body), ROOT + "".join(root))
    return Snippet(name, set(map(int, filter(str.isdecimal, words))), "known" in words, project)


_, *_PARTS = re.split(r"(?m)^== (.*)\n", Path(__file__).with_suffix(".txt").read_text("utf-8"))
SNIPPETS = list(map(_snippet, _PARTS[::2], _PARTS[1::2]))
