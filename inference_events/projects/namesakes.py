"""The files that a missing model's path was probably meant to name."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from inference_events.files.folders import Project, is_model_name
from inference_events.projects.scan import LocatedAgent


def with_namesakes(project: Project, agents: list[LocatedAgent]) -> list[LocatedAgent]:
    """A path from another machine, or from before a move, still has the file's name."""
    if all(item.model_path or not item.model_reference for item in agents):
        return agents
    by_name: dict[str, list[str]] = defaultdict(list)
    for path in sorted(filter(is_model_name, project.files)):
        inner = Path(path).relative_to(project.root).as_posix()
        by_name[os.path.basename(path).lower()].append(inner)

    def completed(item: LocatedAgent) -> LocatedAgent:
        found = by_name.get(PureWindowsPath(item.model_reference).name.lower())
        return replace(item, namesakes=tuple(found)) if found and not item.model_path else item

    return list(map(completed, agents))
