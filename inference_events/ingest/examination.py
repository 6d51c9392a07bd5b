"""A project's agents, each with its model, its event and what `check` says of it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from inference_events.checks.checker import remembered_model
from inference_events.checks.findings import warning
from inference_events.checks.located import Outcome, outcome_of
from inference_events.files.folders import Project
from inference_events.files.lfs import AbsentObjectError
from inference_events.models.builder import LoadedModel, assemble_event
from inference_events.projects import LocatedAgent, Scan, scan_project
from inference_events.records import Finding, InferenceEvent, Origin
from inference_events.records.entry import Content
from inference_events.records.errors import InputError
from inference_events.records.privacy import Privacy


class Examined(NamedTuple):
    located: LocatedAgent
    # None if it has no model file, and the error if that cannot be read.
    model: LoadedModel | InputError | None
    # None where there is nothing to check.
    outcome: Outcome | None
    # None for an agent that runs no model.
    content: Content | None
    # If its model is missing, the one in the project's file of that name.
    namesake_hash: str | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.outcome.findings if self.outcome else ()

    @property
    def model_hash(self) -> str | None:
        if isinstance(self.model, AbsentObjectError):
            return f"sha256:{self.model.file_sha256}"
        return self.model.record.hash if isinstance(self.model, LoadedModel) else None

    @property
    def own_content(self) -> Content | None:
        """A model that a script swaps in is not what the agent has in place."""
        return None if self.located.is_swapped_in else self.content


class Examination(NamedTuple):
    scan: Scan
    agents: list[Examined]


class Released(NamedTuple):
    """A project that was examined for its release. Its new events have that release's date."""

    examination: Examination
    released_at: str


def examine(project: Project, privacy: Privacy, game_hash: str, release: str | None) -> Examination:
    tree = project.tree
    key = "scan", project.engine, project.root, tuple(project.files)
    scan = tree.remember(key, partial(scan_project, project))
    scan = replace(scan, errors=scan.errors.copy(), unread=scan.unread.copy())
    origin: Origin = "unity-project" if project.engine == "unity" else "godot-project"
    load = cache(partial(remembered_model, tree))

    def agents() -> Iterator[Examined]:
        for located in scan.located_agents:
            model = load(located.model_path) if located.model_path else None
            if isinstance(model, InputError):
                yield Examined(located, model, _unreadable(located, tree.explain(model)), None)
                continue
            with scan.surviving(located.location):
                outcome, event = tree.remember(
                    ("agent", located, model and (model.record.hash, model.file.sha256)),
                    partial(_judge, located, model, origin, privacy),
                )
                content = Content(event, game_hash, release) if event else None
                other = load(project.root / located.namesakes[0]) if located.namesakes else None
                namesake_hash = other.record.hash if isinstance(other, LoadedModel) else None
                yield Examined(located, model, outcome, content, namesake_hash)

    return Examination(scan, list(agents()))


def _unreadable(located: LocatedAgent, cause: InputError) -> Outcome:
    problem = f"The model's file {cause.problem}"
    return Outcome((warning("model-unreadable", problem, cause.advice, located.model_reference),))


def _judge(
    located: LocatedAgent, model: LoadedModel | None, origin: Origin, privacy: Privacy
) -> tuple[Outcome | None, InferenceEvent | None]:
    event = None
    if model and located.is_use:
        event = assemble_event(model, located.agent, origin=origin, privacy=privacy)
    return outcome_of(located, model, None, run=False), event
