"""The width of `output` against the action space. The plugin itself checks nothing."""

from collections.abc import Iterator, Sequence

from inference_events.checks.case import Case
from inference_events.checks.findings import counted, error, info, placed, warning
from inference_events.checks.godot.columns import expects_log_stds, table
from inference_events.checks.sensors import RETRAIN
from inference_events.models.formats.graph import ModelFile
from inference_events.models.formats.onnx import inferred_outputs
from inference_events.records import Action, Finding, Port

# Every exporter's producer is `pytorch`, so they are told apart by their weights' names.
_EXPORTERS = {
    "action_net.": "Stable Baselines3",
    "actor.mu.": "Stable Baselines3",
    "actor_mean.": "CleanRL",
    "_logits._model.": "RLlib",
    "_hidden_layers.": "RLlib",
}
_UPDATE_ADDON = "Update the godot_rl_agents addon."


def check_actions(case: Case) -> Iterator[Finding]:
    agent = case.agent
    if case.framework != "godot-rl" or agent is None or not case.graph.output("output"):
        return
    if agent.action_spec is None and agent.framework is None:
        return  # A spec file that leaves its actions out.
    actions = agent.action_spec.actions if agent.action_spec else None
    width = output_width(case.model.file)
    if actions is None or any(action.size is None for action in actions):
        problem = "No script was found that defines get_action_space()"
        if agent.actions_line:
            problem = "What get_action_space() returns depends on the running game"
        advice = f"The model outputs {counted(width, 'value')}. " if width else ""
        advice += "To compare, list the actions in a spec file and pass it as --agent."
        yield info("action-unknown", problem, advice, at=agent.actions_line)
        return
    has_log_stds = expects_log_stds(actions, width, is_old=agent.has_old_addon)
    if width is None:
        problem = "The file does not say how wide its output is"
        yield info("action-unknown", problem, "Export it with only the batch axis free.")
    elif fault := (_old_fault if agent.has_old_addon else _fault)(case, actions, width):
        yield placed(fault, agent.actions_line)
    else:
        layout = table(actions, has_log_stds=has_log_stds)
        problem = f"The plugin reads the output columns as {layout}"
        yield info("action-columns", problem, "Keep the keys in the order that was trained.")
    is_means_only = _exporter(case) not in (None, "RLlib")
    for item in _check_order(actions, width, has_log_stds and not is_means_only):
        yield placed(item, agent.actions_line)


def _fault(case: Case, actions: Sequence[Action], width: int) -> Finding | None:
    continuous, discrete = _total(actions, "continuous"), _total(actions, "discrete")
    exporter = _exporter(case)
    outputs = f"The model outputs {counted(width, 'value')}"
    if not discrete and width == continuous:
        if exporter != "RLlib":
            return None
        problem = f"{outputs}, half of them RLlib's log-stds, but the agent takes {width} means"
        return error("action-size", problem, RETRAIN)
    needed = discrete + 2 * continuous
    if width == needed:
        if not continuous or exporter in (None, "RLlib"):
            return None
        problem = (
            f"{outputs} and, being from {exporter}, no log-stds, but the plugin would skip "
            f"{continuous} as such, since the agent takes {counted(continuous, 'continuous value')}"
        )
        return error("action-size", problem, RETRAIN)
    if _has_float_per_binary_key(actions, width):
        return error(
            "action-size",
            f"{outputs}, one float for each binary key, and the plugin will misread them: it "
            f"expects {needed}, as {table(actions, has_log_stds=True)}",
            "Declare each binary key as continuous of size 1 and treat values above 0 as on, "
            "or train with RLlib.",
        )
    wanted = needed if discrete else f"{continuous} (or {needed} with log-stds)"
    layout = table(actions, has_log_stds=bool(discrete))
    return error("action-size", f"{outputs}, but the agent takes {wanted}: {layout}", RETRAIN)


def _old_fault(case: Case, actions: Sequence[Action], width: int) -> Finding | None:
    """Before April 2024 the addon took each key's size in columns, and rounded a discrete one."""
    continuous, discrete = _total(actions, "continuous"), _total(actions, "discrete")
    is_last_alone = [action.kind for action in actions[:-1]].count("discrete") == 0
    if _has_float_per_binary_key(actions, width) and is_last_alone:
        problem = "This copy of the addon rounds the binary key, which training turned on above 0"
        return warning("action-size", problem, "Declare it as continuous, and compare it with 0.")
    if fault := _fault(case, actions, width):
        return fault
    if any(action.kind == "discrete" and action.size != 1 for action in actions):
        problem = (
            f"The model outputs {counted(discrete, 'logit')}, and this copy of the addon will "
            "misread them: it rounds each key's first logit instead of picking the largest"
        )
        return error("action-size", problem, _UPDATE_ADDON)
    if width > continuous + discrete and len(actions) > 1:
        problem = "This copy of the addon will misread the model's log-stds as the next key's means"
        return error("action-size", problem, _UPDATE_ADDON)
    return None


def _check_order(
    actions: Sequence[Action], width: int | None, has_log_stds: bool
) -> Iterator[Finding]:
    by_name = sorted(actions, key=lambda action: action.name or "")
    if all(action.name for action in actions) and by_name != list(actions):
        declared, alphabetical = (_order(item, width, has_log_stds) for item in (actions, by_name))
        yield warning(
            "action-order",
            f"The action keys are not alphabetical: the plugin reads the columns as {declared}, "
            f"but a trainer that sorted the keys wrote {alphabetical}",
            "godot-rl 0.8.2 with gymnasium 1.0.0 sorts them, as did addons before December 2023. "
            "If the agent acts wrongly, declare the keys in alphabetical order.",
        )


def _order(actions: Sequence[Action], width: int | None, has_log_stds: bool) -> str:
    """With numbers only where the model has those very columns."""
    if width and _has_float_per_binary_key(actions, width):
        return table(actions, has_log_stds=False, has_logits=False)
    needed = _total(actions, "discrete") + _total(actions, "continuous") * (1 + has_log_stds)
    if width in (None, needed):
        return table(actions, has_log_stds=has_log_stds)
    return ", ".join(action.name or "" for action in actions)


def _has_float_per_binary_key(actions: Sequence[Action], width: int) -> bool:
    branches = [action.size for action in actions if action.kind == "discrete"]
    return set(branches) == {2} and width == _total(actions, "continuous") + len(branches)


def _total(actions: Sequence[Action], kind: str) -> int:
    return sum(action.size or 0 for action in actions if action.kind == kind)


def _exporter(case: Case) -> str | None:
    names = case.graph.weights
    return next((tool for mark, tool in _EXPORTERS.items() if any(mark in n for n in names)), None)


def output_width(file: ModelFile) -> int | None:
    """Shape inference is slow, so it runs only where the file leaves the width symbolic."""
    return _width(file.graph.outputs) or _width(inferred_outputs(file))


def _width(outputs: Sequence[Port]) -> int | None:
    shape = next((port.shape for port in outputs if port.name == "output"), None)
    return shape[-1] if shape and len(shape) > 1 else None
