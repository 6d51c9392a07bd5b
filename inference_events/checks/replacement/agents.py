"""The agents that a model implies. Where it leaves a choice, there is an agent for each side.

These are only proposals. The checks then say which of them the model fits.
"""

from collections.abc import Iterator
from itertools import product

from inference_events.checks.case import Case
from inference_events.checks.godot.actions import output_width
from inference_events.checks.sensors import length
from inference_events.models.builder import LoadedModel
from inference_events.models.runtimes import GODOT_RUNTIME, godot_limits
from inference_events.records import ActionSpec, Agent, ObservationSpec, Runtime
from inference_events.records.base import MAX_ITEMS

_Sensors = tuple[ObservationSpec, ...]

# A release for each set of rules.
_RELEASES = ("2.0.1", "3.0.0", "1.0.8")
_BEFORE_API_2 = "0.x"


def implied_cases(a: LoadedModel, b: LoadedModel) -> list[Case]:
    """Cases of A. What A leaves open is filled in both as B would have it and otherwise."""
    match a.interface.framework:
        case "ml-agents":
            return list(_unity_cases(a, b))
        case "godot-rl":
            return list(_godot_cases(a))
    return [Case(a, None, None)]


def _unity_cases(a: LoadedModel, b: LoadedModel) -> Iterator[Case]:
    is_early = a.record.inputs is not None and (a.interface.api_version or 0) < 2
    releases = (*_RELEASES, _BEFORE_API_2) if is_early else _RELEASES
    # Nothing shows that a model without inputs and outputs has deterministic ones.
    modes = (False,) if None in (a.record.inputs, b.record.inputs) else (False, True)
    for sensors, actions, release, is_deterministic in product(
        _sensor_choices(a, b), _action_choices(a, b), releases, modes
    ):
        agent = Agent(
            framework="ml-agents",
            observation_specs=sensors,
            action_spec=actions,
            ml_agents_version=release,
            deterministic=is_deterministic,
        )
        yield Case(a, agent, None, agent_count=1)
        yield Case(a, agent, None, agent_count=2)


def _sensor_choices(a: LoadedModel, b: LoadedModel) -> list[_Sensors | None]:
    ports = a.interface.observation_specs
    if not ports or not (b.interface.observation_specs or b.record.inputs):
        return [None]
    if all(str(port.name).startswith("obs_") for port in ports):
        return [ports]
    # API 2 joins the flat sensors, and does not say where among the others they come.
    flat = next((length(port) for port in ports if port.name == "vector_observation"), None)
    choices = [_in_sensor_order(ports, ()), b.interface.observation_specs]
    if flat and flat > 1 and len(ports) < MAX_ITEMS:
        choices.append(_in_sensor_order(ports, (1, flat - 1)))
    return [choice for choice in dict.fromkeys(choices) if choice]


def _in_sensor_order(ports: _Sensors, flat_sizes: tuple[int, ...]) -> _Sensors:
    """API 2's inputs as sensors, with the flat one cut into `flat_sizes` if there are any."""
    sensors = [port for port in ports if not str(port.name).startswith("obs_")]
    if flat_sizes:
        sensors = [port for port in sensors if port.name != "vector_observation"]
        sensors += [ObservationSpec(name="a vector sensor", shape=(n,)) for n in flat_sizes]
    for port in ports:
        if (index := str(port.name).removeprefix("obs_")) != port.name:
            sensors.insert(min(int(index[:9]), len(sensors)), port)
    return tuple(sensors)


def _action_choices(a: LoadedModel, b: LoadedModel) -> list[ActionSpec | None]:
    own, other = a.interface.action_spec, b.interface.action_spec
    continuous, total = own.num_continuous_actions, own.total_branch_size
    if continuous is None:
        continuous = other.num_continuous_actions
    cuts = [own.branch_sizes]
    if own.branch_sizes is None:
        is_alike = total in (None, other.total_branch_size)
        cuts = [other.branch_sizes if is_alike else None, (total,) if total else None]
        cuts += [(1, total - 1)] if total and total > 1 else []
    known = dict.fromkeys(cut for cut in cuts if cut is not None)
    return [ActionSpec.of_sizes(continuous, cut) for cut in known] or [None]


def _godot_cases(a: LoadedModel) -> Iterator[Case]:
    """The columns may be means, means and log-stds, or logits."""
    width = output_width(a.file)
    choices = [ActionSpec.of_sizes(width)]
    if width and width > 1:
        choices += [ActionSpec.of_sizes(0, [width]), ActionSpec.of_sizes(width // 2)]
    limits = godot_limits()
    for actions, version in product(choices, (limits[0].version, limits[-1].version)):
        sensors = a.interface.observation_specs
        agent = Agent(framework="godot-rl", observation_specs=sensors, action_spec=actions)
        yield Case(a, agent, Runtime(name=GODOT_RUNTIME, version=version))
