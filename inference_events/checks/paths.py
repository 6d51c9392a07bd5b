"""From whatever path a user names to results, with equal ones as one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from inference_events.checks.checker import CheckedAgent, CheckedModel, Checker
from inference_events.checks.findings import listed, unreadable, warning
from inference_events.checks.located import Outcome
from inference_events.checks.results import (
    CheckResult,
    Location,
    Origin,
    is_failure,
    shown,
    worst_first,
)
from inference_events.checks.subjects import CheckedProject, Finder, Subject
from inference_events.files.games import stated_name
from inference_events.files.limits import LFS_PULL
from inference_events.files.sparse import whole_tree
from inference_events.projects import LocatedAgent
from inference_events.records import Agent, Runtime
from inference_events.records.errors import InputError, reading
from inference_events.records.privacy import bare_behavior

if TYPE_CHECKING:
    from inference_events.event_store import EventStore

_MAX_NAMED = 3


def check(
    path: str | PathLike[str],
    *,
    agent: Agent | None = None,
    behavior: str | None = None,
    runtime: Runtime | str | None = None,
    run: bool = False,
    engine: str | PathLike[str] | None = None,
    store: "EventStore | None" = None,
    scores: Mapping[str, str] | None = None,
) -> list[CheckResult]:
    """Check a model, a scene or prefab, or every project and model in a folder. Worst first.

    With `agent`, each model at `path` is checked against it, and projects' own agents are not.
    `behavior` keeps only a project's agents of that name. A file that cannot be read gives an
    `unknown` result; a path with nothing to check raises `InputError`. `engine` is a Godot
    program to ask for the agents' sizes and models. It runs the project's code.
    `store` adds what it knows of each model's training, and is only read. `scores` names the
    score by which a behavior's runs are judged, if not by their own.
    """
    path = Path(path)
    finder = Finder(Checker.of(agent, runtime, run, engine), behavior and bare_behavior(behavior))
    finder.tree = whole_tree(path)
    name = (agent and agent.behavior) or finder.behavior
    with reading(path):
        found = (result for item in finder.subjects(path) for result in results_of(item, name))
        results = in_order(found, path)
    if store is None:
        return results
    from inference_events.checks.training.results import with_training

    return with_training(results, finder.checker.models, store, scores)


def results_of(subject: Subject, behavior: str | None) -> Iterator[CheckResult]:
    """`behavior` is for a lone model."""
    if isinstance(subject, InputError):
        yield result_of_file(subject, Outcome((unreadable("file-unreadable", subject),)))
    elif isinstance(subject, CheckedModel):
        path = shown(subject.path)
        origin = Origin(path, None, (subject.name,))
        yield CheckResult.of(path, behavior, path, subject.outcome, (), origin).of_model(
            subject.model
        )
    else:
        yield from results_of_project(subject)
        for error in subject.errors:
            yield from results_of(error, None)


def result_of_file(error: InputError, outcome: Outcome) -> CheckResult:
    return CheckResult.of(shown(Path(error.path or "")), None, None, outcome)


def in_order(results: Iterable[CheckResult], path: Path) -> list[CheckResult]:
    return worst_first(_with_pointers_grouped(list(results), shown(path)))


def results_of_project(checked: CheckedProject) -> Iterator[CheckResult]:
    """One result for all agents that share a behavior, a model and their findings."""
    game = stated_name(checked.project.engine, str(checked.project.root), checked.project.tree)
    agents = checked.cloning.applied(checked.agents) if checked.cloning else checked.agents
    for users in _by_model(agents):
        yield from _results(users, game)
    for users in _by_model(checked.guesses):
        for best in sorted(_results(users, game), key=_best_fit_first)[:1]:
            yield best.model_copy(update={"is_guess": True, "is_use": False})


def _by_model(agents: list[CheckedAgent]) -> list[list[CheckedAgent]]:
    groups: dict[Path | str, list[CheckedAgent]] = defaultdict(list)
    for item in agents:
        groups[item.located.model_path or item.located.model_reference].append(item)
    return list(groups.values())


def _best_fit_first(result: CheckResult) -> tuple[bool, int]:
    """A guess fails only if its agent used to fit, and that must not be hidden."""
    faults = sum(is_failure(item, strict=True) for item in result.all_findings)
    return not result.failures(), faults


def _results(users: list[CheckedAgent], game: str | None) -> Iterator[CheckResult]:
    groups: dict[tuple[str | None, Outcome], list[LocatedAgent]] = defaultdict(list)
    # Of the agents that a scene may give a model to, one that fits it explains it.
    explained = {user.location for user, _, outcome in users if outcome and not outcome.is_softened}
    for user, _, outcome in users:
        is_guess = not (user.is_certain or user.is_ambiguous) and user.location in explained
        if outcome and not (is_guess and outcome.is_softened):
            groups[user.agent.behavior, outcome].append(user)
    for (behavior, outcome), group in groups.items():
        # A fault that a prefab shares with its instances is mended in the prefab.
        source = min(group, key=lambda item: (not item.is_base, item.agent_count or 0))
        places, path = _locations(group), source.model_path
        model = shown(path) if path else source.model_reference or None
        origin = Origin(shown(source.location), source.line, (game, source.model_reference))
        result = CheckResult.of(places[0].location, behavior, model, outcome, places, origin)
        yield result.of_model(users[0].model, is_use=any(item.is_use for item in group))


def _locations(located_agents: list[LocatedAgent]) -> tuple[Location, ...]:
    """Scenes first, as they are what a game runs."""
    counts: dict[Path, int | None] = {}
    for located in sorted(located_agents, key=lambda item: item.location.suffix == ".prefab"):
        so_far, count = counts.get(located.location, 0), located.agent_count
        counts[located.location] = None if so_far is None or count is None else so_far + count
    return tuple(Location(location=shown(path), agent_count=n) for path, n in counts.items())


def _with_pointers_grouped(results: list[CheckResult], subject: str) -> list[CheckResult]:
    """A checkout without Git LFS has one fault, however many of its files are pointers."""
    pointers = [r for r in results if [item.advice for item in r.findings] == [LFS_PULL]]
    files = list(dict.fromkeys(result.model or result.subject for result in pointers))
    if len(files) < 2:
        return results
    names = [Path(file).name for file in files]
    if len(names) > _MAX_NAMED + 1:
        names[_MAX_NAMED:] = [f"{len(names) - _MAX_NAMED} more"]
    grouped = warning(
        "model-unreadable" if all(result.model for result in pointers) else "file-unreadable",
        f"{len(files)} files are Git LFS pointers, not the files themselves",
        LFS_PULL,
        listed(names),
    )
    places = tuple(Location(location=file, agent_count=0) for file in files)
    origin = Origin(files[0], None, ())
    result = CheckResult.of(subject, None, None, Outcome((grouped,)), places, origin)
    return [result, *(item for item in results if item not in pointers)]
