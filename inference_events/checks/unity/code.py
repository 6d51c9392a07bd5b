"""An agent's own script against the sizes that its Behavior Parameters declare."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from inference_events.checks.case import Case
from inference_events.checks.findings import Code, counted, error, info, listed, warning
from inference_events.records import Finding, ObservationCount, UnreachableAction

# An edit of a script makes another fault of these, though the agent's sizes and its model stay.
OF_THE_CODE: set[Code] = {"observation-count", "action-unreachable"}

_MAX_NAMED_COUNTS = 3


def check_count(case: Case) -> Iterator[Finding]:
    count = case.agent and case.agent.observation_count
    if not count or count.space_size in count.counts:
        return
    size = count.space_size
    problem = f"CollectObservations adds {values(count)}, but Space Size is {size}"
    if count.counts == (0,):
        problem = f"The agent's script adds no observations, but Space Size is {size}"
    # Unity's default, left on an agent that has only sensors. Its model was trained on that zero.
    if (count.counts, size) == ((0,), 1):
        advice = "That only makes Unity log a warning. Set it to 0 before you next train."
        yield info("observation-count", problem, advice, at=count.at)
    else:
        advice = f"{consequence(count)} Undo what changed, or make the two agree and train again."
        yield warning("observation-count", problem, advice, at=count.at)


def values(count: ObservationCount) -> str:
    *fewer, most = count.counts
    if len(count.counts) > _MAX_NAMED_COUNTS:
        return f"between {fewer[0]} and {most} values"
    return " or ".join([*map(str, fewer), counted(most, "value")])


def consequence(count: ObservationCount) -> str:
    if not count.space_size:
        return "Unity then hands it no sensor to add them to."
    if count.counts[-1] < count.space_size:
        return "Unity fills the rest with zeros."
    return f"The model never sees those past the first {count.space_size}."


def check_reads(case: Case) -> Iterator[Finding]:
    """One finding for each branch's values, and one for each kind's indexes."""
    groups: defaultdict[object, list[UnreachableAction]] = defaultdict(list)
    for item in case.agent.unreachable_actions if case.agent else ():
        groups[item.kind, item.always_throws, None if item.choice is None else item.index].append(
            item
        )
    for group in groups.values():
        yield _past_the_actions(group) if group[0].choice is None else _past_the_branch(group)


def _past_the_branch(group: Sequence[UnreachableAction]) -> Finding:
    first, choices = group[0], sorted({item.choice or 0 for item in group})
    gives = f"0 to {first.size - 1}" if first.size > 1 else "0"
    problem = (
        f"OnActionReceived tests branch {first.index} for {listed(choices)}, "
        f"but a branch of size {first.size} gives only {gives}"
    )
    advice = (
        "The model can never choose that. Enlarge the branch and train again, or drop the case."
    )
    if choices[0] < 0:
        advice = "The model can never choose that. Number the cases from 0."
    return warning("action-unreachable", problem, advice, at=first.at)


def _past_the_actions(group: Sequence[UnreachableAction]) -> Finding:
    first, indexes = group[0], sorted({item.index for item in group})
    declared = counted(first.size, "continuous action")
    if first.kind == "discrete":
        declared = f"{first.size} discrete {'branch' if first.size == 1 else 'branches'}"
    problem = (
        f"OnActionReceived reads the {first.kind} actions at index {listed(indexes)}, "
        f"but the agent has {declared}"
    )
    remedy = "Correct the index, or declare the action and train again."
    if first.always_throws:
        return error(
            "action-unreachable", problem, f"That throws at every step. {remedy}", at=first.at
        )
    return warning(
        "action-unreachable", problem, f"That fails if the line is reached. {remedy}", at=first.at
    )
