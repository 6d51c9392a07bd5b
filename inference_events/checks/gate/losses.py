"""Files that are gone although the project still names them, where no agent says so.

Without its file, nothing shows that a GUID or a text was a model or held an agent. The merge base
does.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from inference_events.checks.findings import Code, error, warning
from inference_events.checks.gate.base import Base
from inference_events.checks.located import Outcome
from inference_events.checks.results import CheckResult, Origin, shown
from inference_events.checks.subjects import CheckedProject
from inference_events.files import FileTree
from inference_events.files.folders import MODEL_SUFFIXES, Project
from inference_events.files.games import stated_name
from inference_events.models.recognition import GRAPH_SUFFIXES
from inference_events.projects.unity.documents import MAX_ASSET_BYTES
from inference_events.projects.unity.references import LOADED_BY_NAME, read_guid
from inference_events.records import ScriptLine
from inference_events.records.errors import InputError

_UNITY_ASSETS = (".unity", ".prefab", ".asset")
_LOSABLE = (".prefab", *MODEL_SUFFIXES, *GRAPH_SUFFIXES)
_GODOT_TEXTS = (".tscn", ".tres", ".gd", ".cs")


def losses(
    new: CheckedProject, old: CheckedProject, base: Base, behavior: str | None
) -> Iterator[CheckResult]:
    project, agents = new.project, old.scan.located_agents
    prefabs = {a.location for a in agents if a.model_path and a.location.suffix == ".prefab"}
    told = {item.model_reference for item in new.scan.located_agents}
    present = cache(partial(_guids_in, project))
    for path in sorted(old.scan.referenced_models | prefabs):
        is_touched = base.tree.differs(path) or base.tree.differs(f"{path}.meta")
        if not (is_touched and path.is_relative_to(old.project.root)):
            continue
        name = path.relative_to(old.project.root).as_posix()
        users = (a.agent.behavior for a in agents if path in (a.model_path, a.location))
        user = next(users, None)
        is_told = name in told and not project.tree.is_file(project.root / name)
        if is_told or behavior not in (None, user):
            continue
        guid, found = _guid(base.tree, path), None
        if guid and f"GUID {guid}" not in told and guid not in present():  # Or it has only moved.
            found = _by_guid(project, guid)
        found = found or _by_name(project, name, told)
        if found and (new.within is None or Path(found.file).is_relative_to(new.within)):
            matters = user is None or any(a.is_in_game and a.agent.behavior == user for a in agents)
            yield _result(project, user, name, found, is_prefab=path in prefabs, matters=matters)


def _result(
    project: Project,
    behavior: str | None,
    name: str,
    at: ScriptLine,
    *,
    is_prefab: bool,
    matters: bool,
) -> CheckResult:
    code: Code = "agent-missing" if is_prefab else "model-missing"
    problem = (
        f"{'A prefab with an agent' if is_prefab else 'A model'} is gone, but still named here"
    )
    found_as = error if matters else warning
    outcome = Outcome(
        (found_as(code, problem, "Restore it, or remove what names it.", name, at=at),)
    )
    subject, game = (
        shown(Path(at.file)),
        stated_name(project.engine, str(project.root), project.tree),
    )
    origin = Origin(subject, at.line, (game, name))
    return CheckResult.of(subject, behavior, None, outcome, (), origin)


def _guid(tree: FileTree, path: Path) -> str | None:
    with suppress(InputError, OSError):  # The scan has said so, if it matters.
        return read_guid(tree, Path(f"{path}.meta"))
    return None


def _guids_in(project: Project) -> set[str | None]:
    losable = (file for file in project.files if file.lower().endswith(_LOSABLE))
    return {_guid(project.tree, Path(file)) for file in losable}


def _by_guid(project: Project, guid: str) -> ScriptLine | None:
    pattern = re.compile(f"guid: ({guid})".encode())
    return next((at for _, at in _matches(project, _UNITY_ASSETS, pattern)), None)


def _by_name(project: Project, name: str, told: set[str]) -> ScriptLine | None:
    """A text in quotes that the lost path ends with, and no path that is still there."""
    is_unity = project.engine == "unity"
    if is_unity and LOADED_BY_NAME.isdisjoint(name.split("/")):
        return None
    names = [Path(file).relative_to(project.root).as_posix() for file in project.files]
    if is_unity and "Resources" in name.split("/"):  # These are loaded without their suffix.
        name = name.rpartition(".")[0]
        names = [item.rpartition(".")[0] for item in names if not item.endswith(".meta")]
    last = re.escape(name.rpartition("/")[2].encode("utf-8", "surrogateescape"))
    pattern = re.compile(rb"""["']([^"'\n]{0,300}%b)["']""" % last)
    for text, at in _matches(project, (".cs",) if is_unity else _GODOT_TEXTS, pattern):
        tail = "/" + re.sub(r"[\\/]+", "/", text.removeprefix("res://")).lstrip("/")
        is_there = any(f"/{item}".endswith(tail) for item in names)
        if f"/{name}".endswith(tail) and not is_there and text.replace("\\\\", "\\") not in told:
            return at
    return None


def _matches(
    project: Project, suffixes: tuple[str, ...], pattern: re.Pattern[bytes]
) -> Iterator[tuple[str, ScriptLine]]:
    for file in project.files:
        data = _read(project.tree, file) if file.lower().endswith(suffixes) else b""
        for match in pattern.finditer(data):
            before = data[data.rfind(b"\n", 0, match.start()) + 1 : match.start()]
            if not before.lstrip().startswith((b"#", b"//")):
                at = ScriptLine(file=file, line=data.count(b"\n", 0, match.start()) + 1)
                yield match[1].decode("utf-8", "surrogateescape"), at


def _read(tree: FileTree, path: str) -> bytes:
    with suppress(InputError, OSError):  # The scan has said so, if it matters.
        return tree.read_bytes(path, MAX_ASSET_BYTES)
    return b""
