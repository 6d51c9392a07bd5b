"""From whatever path a user names to results."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import get_args

from inference_events.agents import scan_project
from inference_events.builder import load_model
from inference_events.checks.findings import listed, unreadable
from inference_events.checks.fit import check_model
from inference_events.checks.groups import check_grouped
from inference_events.checks.results import CheckResult, Verdict, shown
from inference_events.errors import InferenceEventsError, InputError, Reason, reading
from inference_events.folders import Project, enclosing_project, is_model_name, walk
from inference_events.privacy import bare_behavior
from inference_events.records import Agent, Runtime

_SCENE_SUFFIXES = (".unity", ".prefab", ".tscn", ".scn")


def check(
    path: str | PathLike[str],
    *,
    agent: Agent | None = None,
    behavior: str | None = None,
    runtime: Runtime | str | None = None,
    run: bool = False,
) -> list[CheckResult]:
    """Check a model, a scene or prefab, or every project and model in a folder. Worst first.

    With `agent`, each model at `path` is checked against it, and projects' own agents are not.
    `behavior` keeps only a project's agents of that name. A file that cannot be read gives an
    `unknown` result; a path with nothing to check raises `InputError`.
    """
    if run and not find_spec("onnxruntime"):
        raise InferenceEventsError(
            "Running a model needs ONNX Runtime, which is the extra inference-events[run]. "
            "Install it with `pip install onnxruntime`."
        )
    path = Path(path)
    runtime = Runtime.parse(runtime) if isinstance(runtime, str) else runtime
    checker = _Checker(agent, behavior and bare_behavior(behavior), runtime, run)
    with reading(path):
        path.stat()
        results = list(checker.results(path))
        if checker.behavior and checker.behaviors and checker.behavior not in checker.behaviors:
            advice = f"Its behaviors are {listed(sorted(checker.behaviors))}."
            raise InputError(Reason.INVALID_VALUE, "has no such behavior", advice, checker.behavior)
    return sorted(results, key=_worst_first)


@dataclass
class _Checker:
    agent: Agent | None
    behavior: str | None
    runtime: Runtime | None
    run: bool
    # Every behavior that was seen, for when `behavior` is none of them.
    behaviors: set[str] = field(default_factory=set)

    def results(self, path: Path) -> Iterator[CheckResult]:
        if path.is_dir():
            yield from self._folder(path)
        elif path.suffix.lower() in _SCENE_SUFFIXES:
            yield from self._scene(path)
        elif path.name == "project.godot":
            yield from self._folder(path.parent)
        else:
            yield self._model(path)

    def _scene(self, path: Path) -> Iterator[CheckResult]:
        project = enclosing_project(path.resolve())
        if project is None or self.agent:
            problem = "is not a model" if self.agent else "is not in a Unity or Godot project"
            advice = "Name the model, and pass its prefab or spec file as --agent."
            raise InputError(Reason.INVALID_VALUE, problem, advice)
        yield from self._project(project, path.resolve())

    def _folder(self, path: Path) -> Iterator[CheckResult]:
        listing = walk(path)
        yield from map(_unreadable_file, listing.errors)
        models = [Path(file) for file in listing.files if is_model_name(file)]
        projects = [] if self.agent else listing.projects
        outer = None if self.agent or projects else enclosing_project(path.resolve() / "any")
        if not (models or projects or outer or listing.errors):
            problem = "holds no model" if self.agent else "holds no model and no project"
            raise InputError(Reason.INVALID_VALUE, problem, "Check the path.")
        if outer and (results := self._project(outer, path.resolve())):
            yield from results
            return
        for project in projects:
            results = self._project(project)
            yield from results
            # Models that no agent names are old checkpoints, unless there is nothing else.
            is_bare = not results and not self.behavior
            kept = set(map(Path, project.files if is_bare else ()))
            models = [item for item in models if item in kept or project.root not in item.parents]
        yield from map(self._model, models)

    def _model(self, path: Path) -> CheckResult:
        try:
            model = load_model(path)
        except InputError as error:
            findings = [unreadable("model-unreadable", error)]
        else:
            findings = check_model(model, self.agent, runtime=self.runtime, run=self.run)
        behavior = self.agent.behavior if self.agent else None
        return CheckResult.of(shown(path), behavior or self.behavior, shown(path), findings)

    def _project(self, project: Project, within: Path | None = None) -> list[CheckResult]:
        """`within` narrows it to the agents that are placed there, or whose model lies there."""

        def is_wanted(*paths: Path | None) -> bool:
            return within is None or any(path and path.is_relative_to(within) for path in paths)

        scan = scan_project(project)
        located_agents = [
            item for item in scan.located_agents if is_wanted(item.location, item.model_path)
        ]
        self.behaviors.update(item.agent.behavior or "" for item in located_agents)
        named = (item for item in located_agents if self.behavior in (None, item.agent.behavior))
        results = check_grouped(named, self.runtime, self.run)
        # A scene is also unread when a prefab in it is, so then every failure may matter.
        if any(map(is_wanted, scan.unread)):
            results += map(_unreadable_file, scan.errors.values())
        return results


def _unreadable_file(error: InputError) -> CheckResult:
    subject = shown(Path(error.path or ""))
    return CheckResult.of(subject, None, None, [unreadable("file-unreadable", error)])


def _worst_first(result: CheckResult) -> tuple[int, bool, bool]:
    rank = get_args(Verdict).index(result.verdict)
    return rank, not result.failures(), not result.failures(strict=True)
