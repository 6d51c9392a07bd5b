"""What there is to check at whatever path a user names."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from inference_events.checks.checker import CheckedAgent, CheckedModel, Checker
from inference_events.checks.clones import Cloning
from inference_events.checks.findings import listed
from inference_events.files import DISK, FileTree
from inference_events.files.folders import Project, enclosing_project, walk
from inference_events.files.tracking import Tracking
from inference_events.models.recognition import is_model_file, is_unread_model
from inference_events.projects import LocatedAgent, Scan, scan_project
from inference_events.records.errors import InputError, Reason

_SCENE_SUFFIXES = (".unity", ".prefab", ".tscn", ".scn")


class CheckedProject(NamedTuple):
    project: Project
    scan: Scan
    agents: list[CheckedAgent]
    # Where no scene names a model: each of the project's models with each of its agents.
    guesses: list[CheckedAgent]
    errors: list[InputError]
    # The scene or folder that it was narrowed to.
    within: Path | None = None
    cloning: Cloning | None = None


class NothingToCheckError(InputError):
    """A folder holds no model and no project."""


Subject = CheckedProject | CheckedModel | InputError


@dataclass
class Finder:
    checker: Checker
    behavior: str | None = None
    tree: FileTree = DISK
    with_layouts: bool = False
    # The commit that `tree` stands for, if that is not the working tree.
    commit: str | None = None
    # Every behavior that was seen, for when `behavior` is none of them.
    _behaviors: set[str] = field(default_factory=set)

    def subjects(self, path: Path) -> Iterator[Subject]:
        """Raises `InputError` for a path with nothing to check."""
        path.stat()
        if path.is_dir():
            yield from self._folder(path)
        elif path.suffix.lower() in _SCENE_SUFFIXES:
            yield self._scene(path)
        elif path.name == "project.godot":
            yield from self._folder(path.parent)
        else:
            yield self._model(path, path.parent)
        if self.behavior and self._behaviors and self.behavior not in self._behaviors:
            advice = f"Its behaviors are {listed(sorted(self._behaviors))}."
            raise InputError(Reason.INVALID_VALUE, "has no such behavior", advice, self.behavior)

    def project(self, project: Project, within: Path | None = None) -> CheckedProject:
        """`within` narrows it to the agents that are placed there, or whose model lies there."""

        def is_wanted(*paths: Path | None) -> bool:
            return within is None or any(path and path.is_relative_to(within) for path in paths)

        tracking = Tracking(project.root, self.commit)  # Git answers while the scan runs.
        key = "scan", project.engine, project.root, *project.narrowed(self._is_model).files
        scan, guesses = self.tree.remember(key, partial(self._scan, project))
        wanted = [item for item in scan.located_agents if is_wanted(item.location, item.model_path)]
        # Who names a scene asks about that scene, whether or not a build loads it.
        wanted = [replace(i, is_spare=False) if i.location == within else i for i in wanted]
        self._behaviors.update(item.agent.behavior or "" for item in wanted)
        named = (item for item in wanted if self.behavior in (None, item.agent.behavior))
        return CheckedProject(
            project,
            scan,
            agents := self.checker.agents(named, self.tree),
            [] if within else self.checker.agents(guesses, self.tree),
            # A scene is also unread when a prefab in it is, so then every failure may matter.
            list(scan.errors.values()) if any(map(is_wanted, scan.unread)) else [],
            within,
            Cloning(project, scan, agents, tracking),
        )

    def _scan(self, project: Project) -> tuple[Scan, list[LocatedAgent]]:
        scan = scan_project(project, with_layouts=self.with_layouts, engine=self.checker.engine)
        models = self._unnamed_models(project, scan)
        agents = scan.idle_agents() if models else []
        return scan, [
            replace(item, model_path=path, model_reference=_name(path, project.root))
            for path in models
            for item in agents
        ]

    def _unnamed_models(self, project: Project, scan: Scan) -> list[Path]:
        """Models that no agent names are old checkpoints, unless no agent is known to name any."""
        if self.behavior or scan.unread or not all(item.model_line for item in scan.located_agents):
            return []
        return sorted(map(Path, filter(self._is_model, project.files)))

    @cached_property
    def _is_model(self) -> Callable[[str], bool]:
        """A file is asked about several times, and some must be opened to tell."""
        return cache(lambda file: is_model_file(file, self.tree) or is_unread_model(file))

    def _scene(self, path: Path) -> CheckedProject:
        project = enclosing_project(path.resolve(), self.tree)
        if project is None or self.checker.agent:
            problem = "is not in a Unity or Godot project"
            advice = "Name the model, and pass its prefab or spec file as --agent."
            problem = "is not a model" if self.checker.agent else problem
            raise InputError(Reason.INVALID_VALUE, problem, advice)
        return self.project(project, path.resolve())

    def _folder(self, path: Path) -> Iterator[Subject]:
        listing, has_agent = walk(path, self.tree), self.checker.agent is not None
        yield from listing.errors
        models = list(map(Path, filter(self._is_model, listing.files)))
        projects = [] if has_agent else listing.projects
        inside = path.resolve() / "any"
        outer = None if has_agent or projects else enclosing_project(inside, self.tree)
        if not (models or projects or outer or listing.errors):
            raise _nothing_in(listing.files, has_agent=has_agent)
        part = self.project(outer, path.resolve()) if outer else None
        if part:
            yield part
            if part.errors or any(item.outcome for item in part.agents):
                return
        for project in projects:
            yield (whole := self.project(project))
            for model in () if whole.guesses else self._unnamed_models(project, whole.scan):
                yield self._model(model, project.root, whole.scan)
            models = [item for item in models if project.root not in item.parents]
        yield from (self._model(item, path, part.scan if part else None) for item in models)

    def _model(self, path: Path, folder: Path, scan: Scan | None = None) -> CheckedModel:
        version = scan.ml_agents_version if scan else None
        return self.checker.model(path, _name(path, folder), self.tree, version)


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _nothing_in(files: Collection[str], *, has_agent: bool) -> NothingToCheckError:
    from inference_events.training import failed_export

    problem = "holds no model" if has_agent else "holds no model and no project"
    advice = "Check the path."
    if failure := failed_export(files):
        problem, _, advice = f"holds a training run that {failure}".partition(". ")
    return NothingToCheckError(Reason.INVALID_VALUE, problem, advice)
