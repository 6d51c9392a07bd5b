"""What a sparse checkout leaves out of the projects that it has a part of."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

_OF_A_PROJECT = re.compile(r"(|.*?/)(?:project\.godot|Assets/.*\.(?:meta|unity|prefab))", re.DOTALL)


def parts_of_projects(top: Path, names: Sequence[str], left_out: Sequence[str]) -> list[str]:
    """A project that is left out whole is one that the user does not want here."""
    roots = {match[1] for match in map(_OF_A_PROJECT.fullmatch, names) if match}
    wanted = tuple(root for root in roots if os.path.isdir(top / root))
    unwanted = tuple(roots.difference(wanted))
    return [name for name in left_out if name.startswith(wanted) and not name.startswith(unwanted)]


def outermost(top: Path, left_out: Sequence[str]) -> list[Path]:
    """Each folder that is absent, in the place of all its files."""
    is_there = cache(lambda folder: os.path.isdir(top / folder))
    found = set()
    for name in left_out:
        while not is_there(folder := name.rpartition("/")[0]):
            name = folder
        found.add(name)
    return [top / name for name in sorted(found)]
