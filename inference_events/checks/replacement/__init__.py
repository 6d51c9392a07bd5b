"""Can B take A's place? B gets the checks of `check`, with each agent that A may be serving."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from inference_events.checks.findings import Code, listed, sizes
from inference_events.checks.fit import check_case
from inference_events.checks.matching import same_sizes
from inference_events.checks.replacement.agents import implied_cases
from inference_events.checks.sensors import length, total_length
from inference_events.models.builder import LoadedModel
from inference_events.records import Finding, Port

Answer = Literal["no", "unknown", "note"]
Topic = Literal[
    "framework", "observations", "actions", "inputs", "outputs", "batch", "weights", "runtime"
]

# A Godot file does not say what its inputs and outputs mean, so its topics are those.
_TOPICS: dict[str, tuple[Topic, Topic]] = {
    "observation": ("observations", "inputs"),
    "action": ("actions", "outputs"),
    "input": ("inputs", "inputs"),
    "memory": ("inputs", "inputs"),
    "tensor": ("outputs", "outputs"),
    "fixed": ("batch", "batch"),
    "weights": ("weights", "weights"),
}
# Not errors, yet B may then not serve as A did.
_OPEN: set[Code] = {"observation-unknown", "action-unknown", "action-order", "fixed-batch"}
_OPEN |= {"tensor-missing"}


class Objection(NamedTuple):
    """`no` rules a replacement out, `unknown` leaves it open, and a `note` does neither."""

    answer: Answer
    topic: Topic
    message: str


def objections(a: LoadedModel, b: LoadedModel) -> list[Objection]:
    """What speaks against B. Either model may be an outline."""
    old, new = a.interface.framework, b.interface.framework
    if old != new:
        return [Objection("no", "framework", f"A follows the convention {old}, and B {new}.")]
    if a.record.hash == b.record.hash:
        return []
    if old != "ml-agents" and not (a.has_ports and b.has_ports):
        message = "The store lacks the inputs and outputs of a model."
        return [Objection("unknown", "inputs", message)]
    found = _from_checks(a, b)
    if _may_join_sensors(a, b):
        found = [o._replace(answer="unknown") if o.topic == "observations" else o for o in found]
    if not a.has_network_of(b):
        asked = {item.topic for item in found if item.answer != "note"}
        found += (item for item in _beyond_checks(a, b) if item.topic not in asked)
    if not found and old != "ml-agents" and not a.has_network_of(b):
        message = "The inputs and outputs agree, but a file does not say what its columns mean."
        found.append(Objection("note", "outputs", message))
    return found


def _from_checks(a: LoadedModel, b: LoadedModel) -> list[Objection]:
    """An error with every agent rules B out, and one with only some leaves the answer open."""
    results = sorted(_results(a, b), key=lambda findings: _count(findings, "error"))
    found: dict[str, Objection] = {}
    for finding in results[0]:
        if finding.severity == "error":
            found[finding.message] = _objection("no", finding, a)
    said = {finding.code for finding in results[0] if finding.severity == "error"}
    for finding in (finding for findings in results for finding in findings):
        if finding.code not in said and (answer := _doubt(finding, b)):
            said.add(finding.code)
            is_always = all(finding in findings for findings in results)
            lead = "" if is_always else "With some of the agents that A fits: "
            found[finding.message] = _objection(answer, finding, a, lead)
    return list(found.values())


def _results(a: LoadedModel, b: LoadedModel) -> Iterator[list[Finding]]:
    """B's findings with each of the agents that fit A best, less the remarks that A gets too."""
    tried = [(case, check_case(case)) for case in implied_cases(a, b)]
    best = min(_misfit(findings) for _, findings in tried)
    for case, own in tried:
        if _misfit(own) == best:
            found = check_case(replace(case, model=b))
            yield [item for item in found if item.severity == "error" or item not in own]


def _misfit(findings: list[Finding]) -> tuple[int, int]:
    return _count(findings, "error"), _count(findings, "warning")


def _count(findings: list[Finding], severity: str) -> int:
    return sum(item.severity == severity for item in findings)


def _doubt(finding: Finding, b: LoadedModel) -> Answer | None:
    if finding.code == "api-version" and b.interface.api_version == 3:
        return "note"  # A newer package mends it, with no change to the agent.
    if finding.severity == "error" or finding.code in _OPEN:
        return "unknown"
    return "note" if finding.severity == "warning" else None


def _objection(answer: Answer, finding: Finding, a: LoadedModel, lead: str = "") -> Objection:
    topics = _TOPICS.get(finding.code.partition("-")[0], ("runtime", "runtime"))
    topic = topics[a.interface.framework != "ml-agents"]
    message = finding.with_names().message.replace("The model", "B").replace("the model", "B")
    return Objection(answer, topic, lead + message)


def _beyond_checks(a: LoadedModel, b: LoadedModel) -> Iterator[Objection]:
    """What no agent can stand for: sizes that a model does not state, and a generic caller."""
    framework = a.interface.framework
    if framework == "generic":
        yield from _of_caller(a, b)
        return
    is_unity = framework == "ml-agents"
    for name, model in (("A", a), ("B", b)):
        sensors, actions = model.interface.observation_specs, model.interface.action_spec
        if not sensors or None in map(length, sensors):
            message = f"Not every size of {name}'s observations is known."
            yield Objection("unknown", "observations" if is_unity else "inputs", message)
        if is_unity and actions.num_continuous_actions is None:
            message = f"The number of {name}'s continuous actions is not known."
            yield Objection("unknown", "actions", message)
        elif is_unity and actions.branch_sizes is None:
            message = (
                f"{name} does not state the size of each branch, so they may be cut otherwise."
            )
            yield Objection("unknown", "actions", message)


def _may_join_sensors(a: LoadedModel, b: LoadedModel) -> bool:
    """Unity's event lists the sensors that B had, but not whether B took them as one input."""
    old, new = (total_length(m.interface.observation_specs) for m in (a, b))
    return b.record.inputs is None and b.interface.api_version != 3 and old == new


def _of_caller(a: LoadedModel, b: LoadedModel) -> Iterator[Objection]:
    """A model of no framework has no agent. Its caller is taken to use each input and output."""
    old, new = ({port.name: port for port in model.record.inputs or ()} for model in (a, b))
    if old.keys() != new.keys():
        message = f"A takes {listed(old)} and B {listed(new)}, and inputs are fed by name."
        yield Objection("no", "inputs", message)
    for name in (name for name in old if name in new):
        yield from _compare("inputs", old[name], new[name])
    outputs = {port.name: port for port in b.record.outputs or ()}
    for port in a.record.outputs or ():
        if port.name in outputs:
            yield from _compare("outputs", port, outputs[port.name])
        else:
            yield Objection("no", "outputs", f"B lacks the output {port.name}.")


def port_text(port: Port) -> str:
    return f"{port.dtype or '?'} {'?' if port.shape is None else sizes(port.shape)}"


def _compare(topic: Literal["inputs", "outputs"], old: Port, new: Port) -> Iterator[Objection]:
    both = f"{old.name} is {port_text(old)} in A and {port_text(new)} in B"
    if len({old.dtype, new.dtype} - {None}) == 2 or not same_sizes(old.shape, new.shape):
        yield Objection("no", topic, f"{both}.")
    elif old.shape is None or new.shape is None:
        yield Objection("unknown", topic, f"{both}: its shape is not stated.")
    # The last axis is a width even where it is left free.
    elif len(old.shape) > 1 and None in (old.shape[-1], new.shape[-1]):
        yield Objection("unknown", topic, f"{both}: its width is not stated.")
    elif topic == "inputs" and any(
        x is None and y for x, y in zip(old.shape, new.shape, strict=True)
    ):
        yield Objection("unknown", topic, f"{both}: B fixes a size that A leaves free.")
