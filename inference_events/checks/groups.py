"""A project's agents to results, with equal ones as one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from inference_events.agents import LocatedAgent
from inference_events.builder import LoadedModel, load_model
from inference_events.checks.findings import unreadable
from inference_events.checks.located import check_agent
from inference_events.checks.results import CheckResult, Location, shown
from inference_events.errors import InputError
from inference_events.records import Finding, Runtime
from inference_events.runtimes import GODOT_RUNTIME


def check_grouped(
    located_agents: Iterable[LocatedAgent], runtime: Runtime | None, run: bool
) -> list[CheckResult]:
    """One result for all agents that share a behavior, a model and their findings."""
    by_model: dict[Path | str, list[LocatedAgent]] = defaultdict(list)
    for located in located_agents:
        by_model[located.model_path or located.model_reference].append(located)
    return [result for users in by_model.values() for result in _check_users(users, runtime, run)]


def _check_users(
    users: list[LocatedAgent], runtime: Runtime | None, run: bool
) -> Iterator[CheckResult]:
    """`users` share one model, which is read once."""
    path, reference = users[0].model_path, users[0].model_reference
    model: LoadedModel | InputError | None
    try:
        model = load_model(path) if path else None
    except InputError as error:
        model = error
    # Grouped before any run, since no two runs take the same time.
    groups: dict[tuple[str | None, tuple[Finding, ...]], list[LocatedAgent]] = defaultdict(list)
    for user in users:
        groups[user.agent.behavior, _findings(user, model, runtime, run=False)].append(user)
    for (behavior, findings), group in groups.items():
        places = _locations(group)
        yield CheckResult.of(
            places[0].location,
            behavior,
            shown(path) if path else reference or None,
            _findings(group[0], model, runtime, run=True) if run else findings,
            places,
        )


def _findings(
    located: LocatedAgent,
    model: LoadedModel | InputError | None,
    runtime: Runtime | None,
    *,
    run: bool,
) -> tuple[Finding, ...]:
    if isinstance(model, InputError):
        return (unreadable("model-unreadable", model),)
    # A folder may hold games of both engines, and a runtime belongs to one.
    if runtime and (runtime.name == GODOT_RUNTIME) != (located.agent.framework == "godot-rl"):
        runtime = None
    return tuple(check_agent(located, model, runtime=runtime, run=run))


def _locations(located_agents: list[LocatedAgent]) -> tuple[Location, ...]:
    """Scenes first, as they are what a game runs."""
    counts: dict[Path, int | None] = {}
    for located in sorted(located_agents, key=lambda item: item.location.suffix == ".prefab"):
        so_far, count = counts.get(located.location, 0), located.agent_count
        counts[located.location] = None if so_far is None or count is None else so_far + count
    return tuple(Location(location=shown(path), agent_count=n) for path, n in counts.items())
