"""From whatever path a user names to results."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import get_args

from inference_events.agents import Scan, scan_project
from inference_events.builder import load_model
from inference_events.checks.case import Case
from inference_events.checks.findings import listed, unreadable
from inference_events.checks.groups import Grouper
from inference_events.checks.located import Outcome
from inference_events.checks.pointers import with_pointers_grouped
from inference_events.checks.results import CheckResult, Origin, shown
from inference_events.errors import InferenceEventsError, InputError, Reason, reading
from inference_events.folders import Project, enclosing_project, walk
from inference_events.games import stated_name
from inference_events.privacy import bare_behavior
from inference_events.recognition import is_model_file, is_unread_model
from inference_events.records import Agent, Runtime, Verdict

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
        results = with_pointers_grouped(list(checker.results(path)), shown(path))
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
            yield self._model(path, path.parent)

    def _scene(self, path: Path) -> Iterator[CheckResult]:
        project = enclosing_project(path.resolve())
        if project is None or self.agent:
            problem = "is not a model" if self.agent else "is not in a Unity or Godot project"
            advice = "Name the model, and pass its prefab or spec file as --agent."
            raise InputError(Reason.INVALID_VALUE, problem, advice)
        yield from self._project(project, scan_project(project), path.resolve())

    def _folder(self, path: Path) -> Iterator[CheckResult]:
        listing = walk(path)
        yield from map(_unreadable_file, listing.errors)
        models = [Path(f) for f in listing.files if is_model_file(f) or is_unread_model(f)]
        projects = [] if self.agent else listing.projects
        outer = None if self.agent or projects else enclosing_project(path.resolve() / "any")
        if not (models or projects or outer or listing.errors):
            problem = "holds no model" if self.agent else "holds no model and no project"
            raise InputError(Reason.INVALID_VALUE, problem, "Check the path.")
        scan = scan_project(outer) if outer else None
        if outer and scan and (results := self._project(outer, scan, path.resolve())):
            yield from results
            return
        for project in projects:
            yield from self._whole_project(project, models)
            models = [item for item in models if project.root not in item.parents]
        yield from (self._model(item, path, scan) for item in models)

    def _whole_project(self, project: Project, models: list[Path]) -> Iterator[CheckResult]:
        scan = scan_project(project)
        yield from self._project(project, scan)
        # Models that no agent names are old checkpoints, unless no agent is known to name any.
        if self.behavior or scan.unread or not all(item.model_line for item in scan.located_agents):
            return
        own = set(map(Path, project.files)).intersection(models)
        agents = scan.idle_agents() if own else []
        for path in sorted(own):
            reference = path.relative_to(project.root).as_posix()
            found = self._grouper(project).best_fit(agents, path, reference) if agents else []
            yield from found or [self._model(path, project.root, scan)]

    def _model(self, path: Path, folder: Path, scan: Scan | None = None) -> CheckResult:
        """`scan` is of the project that the model lies in, if no agent there runs it."""
        agent = self.agent
        try:
            model = load_model(path, scan=True)
        except InputError as error:
            outcome = Outcome((unreadable("model-unreadable", error),))
        else:
            runtime = self.runtime or (agent.runtime if agent else None)
            version = scan.ml_agents_version if scan else None
            outcome = Outcome.of(Case(model, agent, runtime, None, version), run=self.run)
        behavior = (agent and agent.behavior) or self.behavior
        origin = Origin(shown(path), None, (path.relative_to(folder).as_posix(),))
        findings, compared = outcome
        return CheckResult.of(shown(path), behavior, shown(path), findings, (), compared, origin)

    def _grouper(self, project: Project) -> Grouper:
        return Grouper(stated_name(project.engine, str(project.root)), self.runtime, self.run)

    def _project(
        self, project: Project, scan: Scan, within: Path | None = None
    ) -> list[CheckResult]:
        """`within` narrows it to the agents that are placed there, or whose model lies there."""

        def is_wanted(*paths: Path | None) -> bool:
            return within is None or any(path and path.is_relative_to(within) for path in paths)

        located_agents = [
            item for item in scan.located_agents if is_wanted(item.location, item.model_path)
        ]
        self.behaviors.update(item.agent.behavior or "" for item in located_agents)
        named = (item for item in located_agents if self.behavior in (None, item.agent.behavior))
        results = self._grouper(project).results(named)
        # A scene is also unread when a prefab in it is, so then every failure may matter.
        if any(map(is_wanted, scan.unread)):
            results += map(_unreadable_file, scan.errors.values())
        return results


def _unreadable_file(error: InputError) -> CheckResult:
    subject = shown(Path(error.path or ""))
    return CheckResult.of(subject, None, None, [unreadable("file-unreadable", error)])


def _worst_first(result: CheckResult) -> tuple[bool, int, bool]:
    rank = get_args(Verdict).index(result.verdict)
    return not result.failures(), rank, not result.failures(strict=True)
