"""An agent's actions against those that an ML-Agents model states."""

from collections.abc import Iterator, Sequence

from inference_events.checks.case import Case
from inference_events.checks.findings import counted, error, info, listed, sizes, softened, warning
from inference_events.checks.matching import left_over, same_size, same_sizes
from inference_events.checks.sensors import RETRAIN
from inference_events.models.frameworks.ml_agents import constant, has, spelled
from inference_events.records import ActionSpec, Finding

_Branches = Sequence[int | None]
_LIST_THEM = "To be sure, list the actions in a spec file and check the model with it as --agent."


def check_actions(case: Case) -> Iterator[Finding]:
    if case.agent is None or case.agent.action_spec is None:
        return
    given, taken = case.agent.action_spec, case.model.interface.action_spec
    is_open = case.agent.may_have_more_actions
    found = [
        *_compare_continuous(given, taken, is_open),
        *_compare_branches(_branches(given), taken, is_open, case.model.interface.api_version),
    ]
    at, rest = case.agent.actions_line, _unexplained(given, taken)
    if "actions" in case.agent.resized:
        yield from map(softened, found)
        problem = "A script changes the agent's actions while the game runs"
        yield info("action-unknown", problem, _LIST_THEM, at=at)
    elif found:
        yield from found
    elif rest:
        problem = (
            f"The model outputs {listed(rest)} more than the agent is known to take, which "
            "an actuator whose size is set in code may account for"
        )
        yield info("action-unknown", problem, _LIST_THEM, at=at)
    elif given.num_continuous_actions is None or None in _branches(given):
        problem = "Only the running game knows the size of one of the agent's actuators"
        yield info("action-unknown", problem, _LIST_THEM, at=at)


def check_action_outputs(case: Case) -> Iterator[Finding]:
    graph = case.graph
    for kind in ("continuous", "discrete"):
        if has(graph, f"{kind}_actions") and constant(graph, f"{kind}_action_output_shape") == 0:
            problem = f"The model has {kind}_actions, but its {kind}_action_output_shape is 0"
            yield error("action-size", problem, "Export the model again.")


def check_previous_action(case: Case) -> Iterator[Finding]:
    port = case.graph.input(spelled(case.graph, "prev_action"))
    agent = case.agent
    if not (port and port.shape and agent and agent.action_spec):
        return
    count = len(_branches(agent.action_spec))
    may_change = agent.may_have_more_actions or "actions" in agent.resized
    if not may_change and not same_size(count, port.shape[-1]):
        problem = (
            f"The agent's number of discrete branches is {count}, "
            f"but the model's prev_action takes {port.shape[-1]}"
        )
        yield error("action-size", problem, RETRAIN)


def _compare_continuous(given: ActionSpec, taken: ActionSpec, is_open: bool) -> Iterator[Finding]:
    count, wanted = _continuous(given), taken.num_continuous_actions
    may_grow = is_open or given.num_continuous_actions is None
    if wanted is not None and (count > wanted or (count < wanted and not may_grow)):
        problem = (
            f"The agent takes {counted(count, 'continuous action')}, but the model outputs {wanted}"
        )
        yield error("action-size", problem, RETRAIN)


def _compare_branches(
    branches: _Branches, taken: ActionSpec, is_open: bool, api_version: int | None
) -> Iterator[Finding]:
    wanted, total = taken.branch_sizes, taken.total_branch_size
    given = f"the discrete branches {sizes(branches)}" if branches else "no discrete branches"
    if wanted is not None and api_version != 2:
        is_part = is_open and left_over(branches, wanted, same_size) is not None
        if not is_part and not same_sizes(branches, wanted):
            problem = (
                f"The agent has {given}, but the model has {sizes(wanted) if wanted else 'none'}"
            )
            yield error("action-size", problem, RETRAIN)
    elif total is not None:  # API 2 states only the sum.
        count, may_grow = sum(filter(None, branches)), is_open or None in branches
        if count > total or (count < total and not may_grow):
            theirs = f"{sizes(wanted)}, which sum" if wanted else "branches that sum"
            problem = f"The agent has {given}{f', which sum to {count}' if branches else ''}"
            problem += f", but the model has {f'{theirs} to {total}' if total else 'none'}"
            yield error("action-size", problem, RETRAIN)
        elif count == total and not same_sizes(branches, wanted):
            problem = f"The agent has {given}, but the model's graph is cut into {sizes(wanted)}"
            advice = f"Unity compares only their sum, and will mix up the branches. {RETRAIN}"
            yield warning("action-order", problem, advice)


def _unexplained(given: ActionSpec, taken: ActionSpec) -> list[str]:
    continuous = (taken.num_continuous_actions or 0) - _continuous(given)
    choices = (taken.total_branch_size or 0) - sum(filter(None, _branches(given)))
    surplus = {"continuous action": continuous, "discrete choice": choices}
    return [counted(count, noun) for noun, count in surplus.items() if count > 0]


def _continuous(spec: ActionSpec) -> int:
    """The continuous actions whose number is known."""
    listed_sizes = (action.size or 0 for action in spec.actions if action.kind == "continuous")
    return spec.num_continuous_actions or sum(listed_sizes)


def _branches(spec: ActionSpec) -> _Branches:
    return spec.branch_sizes or [item.size for item in spec.actions if item.kind == "discrete"]
