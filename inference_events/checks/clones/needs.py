"""The files that each agent needs beside its scene, and those that a clone will not get whole."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from inference_events.checks.checker import CheckedAgent
from inference_events.checks.clones.faults import Fault, by
from inference_events.checks.results import shown
from inference_events.files.folders import Project
from inference_events.files.limits import LFS_HEAD_BYTES
from inference_events.files.tracking import Attributes, Tracking
from inference_events.models.builder import LoadedModel
from inference_events.models.formats import MAX_MODEL_BYTES
from inference_events.projects import LocatedAgent, scan_project
from inference_events.projects.layouts import Script
from inference_events.projects.unity.references import LOADED_BY_NAME
from inference_events.records.errors import InputError

_AGENT_CLASS = re.compile(rb"\bclass\s+\w+\s*:\s*[\w.]*Agent\b")


class _Need(NamedTuple):
    path: Path
    # Once git has this, the other is no longer work in progress.
    partner: Path | None = None
    # False for a file that this copy lacks too, or has made up anew.
    is_here: bool = True


class Needs:
    def __init__(
        self, project: Project, tracking: Tracking, agents: Sequence[CheckedAgent]
    ) -> None:
        self._project, self._tracking, self._agents = project, tracking, agents
        self._read = cache(self._bytes_of)

    def faults(self) -> list[list[Fault]]:
        """For each agent. One whose own scene is ignored is in no clone."""
        tracking = self._tracking
        needs = [list(self._of(item)) for item in self._agents]
        scenes = {item.located.location for item in self._agents}
        rules = tracking.ignoring(scenes | {need.path for found in needs for need in found})
        damage = self._damage()

        def of_agent(item: CheckedAgent, found: list[_Need]) -> Iterator[Fault]:
            for path, partner, is_here in found:
                if path in rules:
                    yield Fault("ignored" if is_here else "absent", path, by(rules[path]), is_here)
                elif is_here and partner and tracking.has(partner) and not tracking.spelling(path):
                    yield Fault("untracked", path)
            yield from filter(None, map(damage.get, _model_files(item)))
            yield from self._letter_case(item.located)

        pairs = zip(self._agents, needs, strict=True)
        return [[] if a.located.location in rules else list(of_agent(a, n)) for a, n in pairs]

    def _of(self, item: CheckedAgent) -> Iterator[_Need]:
        located, model = item.located, item.located.model_path
        if model is None:
            return
        is_unity = self._project.engine == "unity"
        yield _Need(model, meta_of(model) if is_unity else None)
        yield from (_Need(path, model) for path in _model_files(item) if path != model)
        if not is_unity:
            yield from self._builds
            return
        yield _Need(meta_of(model), model)
        place = located.location
        is_by_guid = located.is_base or LOADED_BY_NAME.isdisjoint(place.parts)
        if place.suffix.lower() == ".prefab" and is_by_guid:
            yield _Need(meta_of(place), place, self._project.tree.is_file(meta_of(place)))
        for script in self._scripts_without_meta:
            own = self._scripts.get((place, located.agent.behavior), [])
            if any(other.path == script and other.is_needed for other in own):
                yield _Need(meta_of(script), script)
            elif any(not other.path for other in own) and _AGENT_CLASS.search(self._read(script)):
                yield _Need(meta_of(script), is_here=False)

    @cached_property
    def _builds(self) -> list[_Need]:
        """The `.csproj` names ONNX Runtime, and one that Godot makes anew does not."""
        root, files = self._project.root, self._project.files
        found = [p for p in (Path(f) for f in files if f.endswith(".csproj")) if p.parent == root]
        if not found and any(file.endswith("ONNXInference.cs") for file in files):
            return [_Need(root / "*.csproj", is_here=False)]
        return [_Need(path) for path in found if b"OnnxRuntime" in self._read(path)]

    @cached_property
    def _scripts_without_meta(self) -> list[Path]:
        names = self._tracking.names
        lone = [n for n in names if n.endswith(".cs") and f"{n}.meta" not in names]
        imported = set(map(os.path.normpath, self._project.files)) if lone else set()
        return [path for name in sorted(lone) if str(path := self._project.root / name) in imported]

    @cached_property
    def _scripts(self) -> dict[tuple[Path, str | None], list[Script]]:
        """Only layouts have them, which a plain check does not otherwise wait for."""
        agents = [item.located for item in self._agents]
        if not all(item.layout for item in agents):
            agents = scan_project(self._project, with_layouts=True).located_agents
        found: dict[tuple[Path, str | None], list[Script]] = {}
        for item in agents:
            scripts = item.layout.scripts if item.layout else ()
            found.setdefault((item.location, item.agent.behavior), []).extend(scripts)
        return found

    def _damage(self) -> dict[Path, Fault]:
        """Of the models that are whole here. `Causes` has the others."""
        whole = (item for item in self._agents if isinstance(item.model, LoadedModel))
        attributes = self._tracking.attributes(p for item in whole for p in _model_files(item))
        plain = {path: found for path, found in attributes.items() if found.filter != "lfs"}
        suspects = [p for p, found in plain.items() if is_text(found) or self._tracking.has_lfs(p)]
        stored, faults = self._tracking.stored_bytes(suspects), {}
        for path in suspects:
            size_bytes = self._project.tree.size_bytes(path)
            if 0 < stored.get(path, 0) <= LFS_HEAD_BYTES < size_bytes:
                faults[path] = Fault("pointer", path)
            elif is_text(plain[path]):  # If git has it whole, only a clone on Windows converts it.
                is_cut = stored.get(path) != size_bytes and b"\r\n" in self._read(path)
                faults[path] = Fault("text", path, is_certain=is_cut or plain[path].eol == "crlf")
        return faults

    def _letter_case(self, located: LocatedAgent) -> Iterator[Fault]:
        """Unity goes by GUID, so it needs only a model and its `.meta` to agree."""
        model, tracking = located.model_path, self._tracking
        spelling = model and tracking.spelling(model)
        if not (model and spelling):
            return
        if self._project.engine == "unity":
            meta = tracking.spelling(meta_of(model))
            paths = [model, meta_of(model)] if meta and meta != meta_of(spelling) else []
        else:
            name = located.model_reference.removeprefix("res://").replace("\\", "/")
            in_git = spelling.as_posix()
            differs = in_git.lower().endswith(f"/{name.lower()}") and not in_git.endswith(name)
            paths = [model] if differs else []
        for path in paths:
            if not tracking.has(path) and tracking.hides_case(path):
                yield Fault("renamed", path, f"git has {shown(tracking.spelling(path) or path)}")

    def _bytes_of(self, path: Path) -> bytes:
        with suppress(InputError, OSError):  # The scan has said so, if it matters.
            return self._project.tree.read_start(path, MAX_MODEL_BYTES)
        return b""


def meta_of(path: Path) -> Path:
    return Path(f"{path}.meta")


def is_text(attributes: Attributes) -> bool:
    """With `text=auto`, git sees for itself that a model is binary."""
    has_line_ends = attributes.text == "unspecified" and attributes.eol in ("lf", "crlf")
    return attributes.filter != "lfs" and (attributes.text == "set" or has_line_ends)


def _model_files(item: CheckedAgent) -> list[Path]:
    weights = item.model.file.external_files if isinstance(item.model, LoadedModel) else ()
    return [item.located.model_path, *weights] if item.located.model_path else []
