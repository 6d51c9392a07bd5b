"""A project's agents to results, with equal ones as one."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from inference_events.checks.checker import CheckedAgent
from inference_events.checks.located import Outcome
from inference_events.checks.results import CheckResult, Location, Origin, is_failure, shown
from inference_events.checks.subjects import CheckedProject
from inference_events.files.games import stated_name
from inference_events.projects import LocatedAgent


def results_of_project(checked: CheckedProject) -> Iterator[CheckResult]:
    """One result for all agents that share a behavior, a model and their findings."""
    game = stated_name(checked.project.engine, str(checked.project.root))
    for users in _by_model(checked.agents):
        yield from _results(users, game)
    for users in _by_model(checked.guesses):
        yield from sorted(_results(users, game), key=_best_fit_first)[:1]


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
        yield CheckResult.of(places[0].location, behavior, model, outcome, places, origin)


def _locations(located_agents: list[LocatedAgent]) -> tuple[Location, ...]:
    """Scenes first, as they are what a game runs."""
    counts: dict[Path, int | None] = {}
    for located in sorted(located_agents, key=lambda item: item.location.suffix == ".prefab"):
        so_far, count = counts.get(located.location, 0), located.agent_count
        counts[located.location] = None if so_far is None or count is None else so_far + count
    return tuple(Location(location=shown(path), agent_count=n) for path, n in counts.items())
