"""Agents and lone models to their outcomes, under the options of one `check`."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

from inference_events.checks.case import Case
from inference_events.checks.findings import unreadable
from inference_events.checks.located import Outcome, outcome_of
from inference_events.files import FileTree
from inference_events.models.builder import LoadedModel, load_model
from inference_events.models.runtimes import GODOT_RUNTIME, ML_AGENTS, runtime_of
from inference_events.projects import Godot, LocatedAgent
from inference_events.records import Agent, Runtime
from inference_events.records.errors import InferenceEventsError, InputError, Reason


class CheckedAgent(NamedTuple):
    located: LocatedAgent
    # None if it has no model file, and the error if that cannot be read.
    model: LoadedModel | InputError | None
    # None where there is nothing to check.
    outcome: Outcome | None


class CheckedModel(NamedTuple):
    """A model that no agent of a project names."""

    path: Path
    # Its path from the folder that was checked.
    name: str
    model: LoadedModel | InputError
    outcome: Outcome
    # That of the project which it lies in.
    ml_agents_version: str | None


@dataclass(frozen=True)
class Checker:
    agent: Agent | None
    runtime: Runtime | None
    run: bool
    engine: Godot | None
    # Each that it has read, by its hash.
    models: dict[str, LoadedModel] = field(default_factory=dict, compare=False)

    @classmethod
    def of(
        cls,
        agent: Agent | None,
        runtime: Runtime | str | None,
        run: bool,
        engine: str | PathLike[str] | None = None,
    ) -> Self:
        if run:
            require_onnx_runtime()
        runtime = Runtime.parse(runtime) if isinstance(runtime, str) else runtime
        if runtime and runtime.name == ML_AGENTS and not runtime_of(runtime.version or ""):
            advice = "Add its version, as in ml-agents-4.0.0."
            raise InputError(Reason.INVALID_VALUE, "is no release of ML-Agents", advice).at(
                str(runtime)
            )
        return cls(agent, runtime, run, None if engine is None else Godot.at(engine))

    def agents(self, located_agents: Iterable[LocatedAgent], tree: FileTree) -> list[CheckedAgent]:
        load = cache(partial(self._load, tree))
        # Equal agents share one run, since no two runs take the same time.
        runs: dict[Hashable, Outcome | None] = {}
        checked = []
        for located in located_agents:
            model = load(located.model_path) if located.model_path else None
            content = isinstance(model, LoadedModel) and (model.record.hash, model.file.sha256)
            judge = partial(self.outcome, located, model, run=False)
            outcome = tree.remember(("outcome", located, content), judge) if content else judge()
            if self.run and content:
                key = located.model_path, located.agent.behavior, outcome
                if key not in runs:
                    runs[key] = tree.remember(("run", key, content), partial(judge, run=True))
                outcome = runs[key]
            checked.append(CheckedAgent(located, model, outcome))
        return checked

    def outcome(
        self, located: LocatedAgent, model: LoadedModel | InputError | None, *, run: bool
    ) -> Outcome | None:
        if isinstance(model, InputError):
            return Outcome((unreadable("model-unreadable", model),))
        runtime = self.runtime
        # A folder may hold games of both engines, and a runtime belongs to one.
        if runtime and (runtime.name == GODOT_RUNTIME) != (located.agent.framework == "godot-rl"):
            runtime = None
        return outcome_of(located, model, runtime, run=run)

    def model(
        self, path: Path, name: str, tree: FileTree, ml_agents_version: str | None = None
    ) -> CheckedModel:
        model = self._load(tree, path)
        if isinstance(model, InputError):
            outcome = Outcome((unreadable("model-unreadable", model),))
        else:
            case = Case.of(model, self.agent, self.runtime, project_version=ml_agents_version)
            outcome = Outcome.of(case, run=self.run)
        return CheckedModel(path, name, model, outcome, ml_agents_version)

    def _load(self, tree: FileTree, path: Path) -> LoadedModel | InputError:
        model = remembered_model(tree, path)
        if isinstance(model, LoadedModel):
            self.models.setdefault(model.record.hash, model)
        return model


def require_onnx_runtime() -> None:
    if not find_spec("onnxruntime"):
        raise InferenceEventsError(
            "Running a model needs ONNX Runtime, which is the extra inference-events[run]. "
            "Install it with `pip install onnxruntime`."
        )


def remembered_model(tree: FileTree, path: Path) -> LoadedModel | InputError:
    return tree.remember(("model", path), partial(_try_loading, tree, path))


def _try_loading(tree: FileTree, path: Path) -> LoadedModel | InputError:
    try:
        return load_model(path, tree, scan=True)
    except InputError as error:
        error.__cause__ = error.__context__ = None  # Their frames hold the file's bytes.
        return error.with_traceback(None)
