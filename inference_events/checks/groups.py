"""A project's agents to results, with equal ones as one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from inference_events.agents import LocatedAgent
from inference_events.builder import LoadedModel, load_model
from inference_events.checks.findings import unreadable
from inference_events.checks.located import Outcome, outcome_of
from inference_events.checks.results import CheckResult, Location, Origin, shown
from inference_events.errors import InputError
from inference_events.records import Runtime
from inference_events.runtimes import GODOT_RUNTIME

_Model = LoadedModel | InputError | None


@dataclass(frozen=True)
class Grouper:
    """`game` is the name that the project states for itself."""

    game: str | None
    runtime: Runtime | None
    run: bool

    def results(self, located_agents: Iterable[LocatedAgent]) -> list[CheckResult]:
        """One result for all agents that share a behavior, a model and their findings."""
        by_model: dict[Path | str, list[LocatedAgent]] = defaultdict(list)
        for located in located_agents:
            by_model[located.model_path or located.model_reference].append(located)
        groups = ((users, _load(users[0].model_path)) for users in by_model.values())
        return [result for users, model in groups for result in self._results(users, model)]

    def best_fit(self, agents: list[LocatedAgent], path: Path, reference: str) -> list[CheckResult]:
        """For a model that no scene names, with whichever of the project's agents suits it best."""
        users = [replace(item, model_path=path, model_reference=reference) for item in agents]
        results = self._results(users, _load(path))
        return sorted(results, key=lambda item: len(item.failures(strict=True)))[:1]

    def _results(self, users: list[LocatedAgent], model: _Model) -> Iterator[CheckResult]:
        # Grouped before any run, since no two runs take the same time.
        groups: dict[tuple[str | None, Outcome], list[LocatedAgent]] = defaultdict(list)
        outcomes = [(user, self._outcome(user, model, run=False)) for user in users]
        # Of the agents that a scene may give a model to, one that fits it explains it.
        explained = {
            user.location for user, outcome in outcomes if outcome and not outcome.is_softened
        }
        for user, outcome in outcomes:
            is_guess = not (user.is_certain or user.is_ambiguous) and user.location in explained
            if outcome and not (is_guess and outcome.is_softened):
                groups[user.agent.behavior, outcome].append(user)
        for (behavior, outcome), group in groups.items():
            # A fault that a prefab shares with its instances is mended in the prefab.
            source = min(group, key=lambda item: (not item.is_base, item.agent_count or 0))
            ran = self._outcome(source, model, run=True) if self.run else None
            places, path = _locations(group), source.model_path
            yield CheckResult.of(
                places[0].location,
                behavior,
                shown(path) if path else source.model_reference or None,
                (ran or outcome).findings,
                places,
                outcome.compared,
                Origin(shown(source.location), source.line, (self.game, source.model_reference)),
            )

    def _outcome(self, located: LocatedAgent, model: _Model, *, run: bool) -> Outcome | None:
        if isinstance(model, InputError):
            return Outcome((unreadable("model-unreadable", model),))
        runtime = self.runtime
        # A folder may hold games of both engines, and a runtime belongs to one.
        if runtime and (runtime.name == GODOT_RUNTIME) != (located.agent.framework == "godot-rl"):
            runtime = None
        return outcome_of(located, model, runtime, run=run)


def _load(path: Path | None) -> _Model:
    try:
        return load_model(path, scan=True) if path else None
    except InputError as error:
        return error


def _locations(located_agents: list[LocatedAgent]) -> tuple[Location, ...]:
    """Scenes first, as they are what a game runs."""
    counts: dict[Path, int | None] = {}
    for located in sorted(located_agents, key=lambda item: item.location.suffix == ".prefab"):
        so_far, count = counts.get(located.location, 0), located.agent_count
        counts[located.location] = None if so_far is None or count is None else so_far + count
    return tuple(Location(location=shown(path), agent_count=n) for path, n in counts.items())
