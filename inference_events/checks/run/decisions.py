"""A model's outputs, read as its engine would read them."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference_events.checks.case import Case
from inference_events.checks.findings import error, listed, sizes, warning
from inference_events.checks.godot.columns import Span, expects_log_stds, spans
from inference_events.checks.run.feeds import Tensors
from inference_events.models.builder import LoadedModel
from inference_events.models.frameworks.ml_agents import ACTION_OUTPUTS, spelled
from inference_events.records import Finding
from inference_events.records.decisions import ActionRange

_MAX_SHOWN = 6
_ROUNDING = 1e-4
# A Godot model's means are clipped, and so have no bounds. Those of Godot RL's examples reach 12.
_MAX_USUAL_MEAN = 50


def action_outputs(case: Case, outputs: Tensors) -> list[str]:
    """The outputs that the engine reads, each with a row per agent."""
    if case.model.interface.framework == "godot-rl":
        return ["output"] if "output" in outputs else []
    return list(_unity_outputs(case, outputs).values())


def non_finite(case: Case, steps: list[Tensors]) -> list[str]:
    """Outputs with NaN or infinity. A logit may be minus infinity: that action is never taken."""
    continuous = _unity_outputs(case, steps[0]).get("continuous")
    return sorted(
        {
            name
            for outputs in steps
            for name, values in outputs.items()
            if values.dtype.kind == "f"
            and not (np.isfinite(values) | (np.isneginf(values) & (name != continuous))).all()
        }
    )


def out_of_range(case: Case, steps: list[Tensors]) -> Iterator[Finding]:
    if case.model.interface.framework == "godot-rl" and "output" in steps[0]:
        yield from _godot_range(case, np.concatenate([_rows(item["output"]) for item in steps]))
    names = _unity_outputs(case, steps[0])
    rows = {
        kind: np.concatenate([_rows(outputs[name]) for outputs in steps])
        for kind, name in names.items()
    }
    if "continuous" in rows and (peak := np.abs(rows["continuous"]).max(initial=0)) > 1 + _ROUNDING:
        problem = f"Continuous actions reach {peak:.3g} in size, but agents expect -1 to 1"
        yield warning("run-range", problem, "Clamp them in the model or in OnActionReceived.")
    branches = case.model.interface.action_spec.branch_sizes
    if "discrete" not in rows or not branches or case.model.interface.api_version == 2:
        return
    chosen = rows["discrete"]
    advice = "Under API 3, output one chosen index for each branch, not logits."
    if chosen.shape[1] != len(branches):
        problem = f"The model gives {chosen.shape[1]} values for the branches {sizes(branches)}"
        yield error("run-range", problem, advice)
    elif ((chosen < 0) | (chosen >= branches) | (chosen % 1 != 0)).any():
        span = f"{chosen.min():.3g} to {chosen.max():.3g}"
        problem = f"Discrete actions run from {span}, but the branches are {sizes(branches)}"
        yield error("run-range", problem, advice)


def checked_range(model: LoadedModel) -> ActionRange | None:
    """What it shows if `out_of_range` finds nothing. None unless that looks at every action."""
    interface, graph = model.interface, model.file.graph
    if interface.framework != "ml-agents":
        return "near" if interface.framework == "godot-rl" and graph.output("output") else None
    actions = interface.action_spec
    has_continuous, has_discrete, has_joint = (
        graph.output(spelled(graph, name))
        for name in ("continuous_actions", "discrete_actions", "action")
    )
    if actions.total_branch_size == 0:
        return "inside" if has_continuous or has_joint else None
    is_chosen = has_discrete and actions.branch_sizes and interface.api_version != 2
    return (
        "inside" if is_chosen and (has_continuous or not actions.num_continuous_actions) else None
    )


def _godot_range(case: Case, rows: NDArray[Any]) -> Iterator[Finding]:
    sizes = np.median(np.abs(rows.astype(float)), axis=0)
    layout = _godot_layout(case, len(sizes))
    means = (sizes[s.start : s.start + s.size] for s in layout if s.action.kind == "continuous")
    peak = max((part.max(initial=0) for part in (means if layout else [sizes])), default=0)
    if peak > _MAX_USUAL_MEAN:
        what = "Continuous actions" if layout else "The outputs"
        problem = f"{what} are usually about {peak:.0f} in size, far outside -1 to 1"
        advice = "Clipped to that range, they barely follow the observations."
        if case.agent and case.agent.has_old_addon:
            advice = "This copy of the addon does not clip them, as training did."
        yield warning("run-range", problem, f"{advice} Check the export and how inputs are scaled.")


def decision(case: Case, outputs: Tensors) -> str:
    """The first agent's actions in words."""
    parts = _unity_decision(case, outputs) or _godot_decision(case, outputs)
    parts = parts or dict(list(outputs.items())[:1])
    return listed(f"{name} {_numbers(values)}" for name, values in parts.items())


def actions_of(case: Case, outputs: Tensors) -> Tensors:
    """The first agent's actions. Each branch's choice is an integer, and all else is floats."""
    if parts := _unity_decision(case, outputs):
        chosen = parts.pop("discrete", np.empty(0))
        is_unsplit = case.model.interface.api_version == 2 and chosen.dtype.kind == "f"
        if is_unsplit and chosen.size:  # The file does not say where its branches end.
            return parts | {"all branches": np.array([chosen.argmax()])}
        return parts | {f"branch {i}": np.array([n], np.int64) for i, n in enumerate(chosen)}
    if parts := _godot_decision(case, outputs):
        return parts
    names = action_outputs(case, outputs) or list(outputs)[:1]
    return {name: _rows(np.atleast_2d(outputs[name]))[0] for name in names}


def _unity_decision(case: Case, outputs: Tensors) -> Tensors:
    parts = {kind: _rows(outputs[name])[0] for kind, name in _unity_outputs(case, outputs).items()}
    stated = case.agent and case.agent.action_spec
    branches = case.model.interface.action_spec.branch_sizes or (stated and stated.branch_sizes)
    is_logits = case.model.interface.api_version == 2 and "discrete" in parts
    if is_logits and branches and sum(branches) == len(parts["discrete"]):
        logits = np.split(parts["discrete"], list(accumulate(branches[:-1])))
        parts["discrete"] = np.array([branch.argmax() for branch in logits])
    return parts


def _unity_outputs(case: Case, outputs: Tensors) -> dict[str, str]:
    """The output that holds each kind of action."""
    if case.model.interface.framework != "ml-agents":
        return {}
    prefix = case.action_prefix
    names = {
        name.removesuffix("_actions"): prefix + name if prefix + name in outputs else name
        for name in ACTION_OUTPUTS
    }
    is_continuous = case.model.interface.action_spec.num_continuous_actions
    for choice in (names, {"continuous" if is_continuous else "discrete": "action"}):
        found = {kind: spelled(case.graph, name) for kind, name in choice.items()}
        if found := {kind: name for kind, name in found.items() if name in outputs}:
            return found
    return {}


def _godot_layout(case: Case, width: int) -> list[Span]:
    agent = case.agent
    if not (case.follows("godot-rl") and agent and agent.action_spec):
        return []
    actions, is_old = agent.action_spec.actions, agent.has_old_addon
    return list(spans(actions, has_log_stds=expects_log_stds(actions, width, is_old=is_old)))


def _godot_decision(case: Case, outputs: Tensors) -> Tensors:
    if not (case.agent and "output" in outputs):
        return {}
    row, is_old = _rows(outputs["output"])[0], case.agent.has_old_addon
    parts: Tensors = {}
    for index, (action, start, size, _) in enumerate(_godot_layout(case, len(row))):
        values = row[start : start + size]
        if action.kind == "continuous":
            values = values if is_old else values.clip(-1, 1)
        elif values.size:
            choice = np.nan_to_num(values[0]).round() if is_old else values.argmax()
            values = np.array([choice], int)
        parts[action.name or f"action {index}"] = values
    return parts


def _rows(values: NDArray[Any]) -> NDArray[Any]:
    values = np.atleast_1d(values)
    return values.reshape(len(values), values.size // len(values)) if len(values) else values[None]


def _numbers(values: NDArray[Any]) -> str:
    shown = [f"{v:.2f}" if v % 1 else f"{v:.0f}" for v in values.ravel()[:_MAX_SHOWN].tolist()]
    return f"[{', '.join(shown + ['...'] * (values.size > _MAX_SHOWN))}]"
