"""A GameObject with Behavior Parameters to an agent, as `Agent.cs` sets one up."""

from typing import NamedTuple

from inference_events.agents.unity import sensors
from inference_events.agents.unity.assets import Assets
from inference_events.agents.unity.fields import Fields
from inference_events.agents.unity.packages import Packages
from inference_events.agents.unity.scripts import BUILT_IN
from inference_events.agents.unity.tree import Component, GameObject
from inference_events.privacy import bare_behavior
from inference_events.records import Action, ActionSpec, Actuator, Agent, ObservationSpec
from inference_events.runtimes import device_from_number, ml_agents_major

_HEURISTIC_ONLY, _INFERENCE_ONLY = 1, 2


class Behavior(NamedTuple):
    agent: Agent
    model_guid: str
    is_inference_only: bool


def read_behavior(
    owner: GameObject, parameters: Component, assets: Assets, packages: Packages
) -> Behavior | None:
    """None for an agent that is heuristic only, and so uses no model."""
    fields = parameters.fields()
    if fields.number("BehaviorType") == _HEURISTIC_ONLY:
        return None
    major = ml_agents_major(packages.runtime, packages.ml_agents_version)
    observations, more_sensors = _observations(owner, fields, assets)
    action_spec, actuators, more_actions = _actions(owner, fields, assets)
    agent = Agent(
        behavior=bare_behavior(fields.text("BehaviorName", "My Behavior")),
        framework="ml-agents",
        device=device_from_number(fields.number("InferenceDevice"), major),
        runtime=packages.runtime,
        observation_specs=tuple(sorted(observations, key=sensors.unity_order)),
        action_spec=action_spec,
        actuators=actuators,
        ml_agents_version=packages.ml_agents_version,
        deterministic=bool(fields.number("DeterministicInference")),
        may_have_more_sensors=more_sensors,
        may_have_more_actions=more_actions,
    )
    return Behavior(agent, fields.guid("Model"), fields.number("BehaviorType") == _INFERENCE_ONLY)


def _observations(
    owner: GameObject, fields: Fields, assets: Assets
) -> tuple[list[ObservationSpec], bool]:
    found = []
    roles = set()
    for component in owner.components(with_children=bool(fields.number("UseChildSensors", 1))):
        role = assets.scripts.role(component.script_guid)
        roles.add(role)
        if role == "sensor":
            found.append(ObservationSpec(sensor_type="unknown"))
        found += sensors.component_sensors(component, assets)
    if fields.number("ObservableAttributeHandling") and any(
        assets.scripts.may_have_observables(item.script_guid) for item in owner.components()
    ):
        found.append(ObservationSpec(sensor_type="reflection"))
    if (size := fields.number("BrainParameters.VectorObservationSize", 1)) > 0:
        stacks = fields.number("BrainParameters.NumStackedVectorObservations", 1)
        found.append(sensors.agent_vector(size, stacks))
    # Each of these stands for any number of sensors.
    is_open = any(item.sensor_type in ("unknown", "reflection", "match3") for item in found)
    return found, is_open or "unknown" in roles


def _actions(
    owner: GameObject, fields: Fields, assets: Assets
) -> tuple[ActionSpec, tuple[Actuator, ...], bool]:
    own = _own_actions(fields)
    own_actuator = Actuator(
        actuator_type="agent_vector",
        num_continuous_actions=own.num_continuous_actions,
        num_discrete_actions=own.num_discrete_actions,
    )
    named: list[tuple[str, Actuator, tuple[Action, ...]]] = [
        ("VectorActuator", own_actuator, own.actions)
    ]
    may_have_more = False
    for component in owner.components(with_children=bool(fields.number("UseChildActuators", 1))):
        built_in, role = (
            BUILT_IN.get(component.script_guid),
            assets.scripts.role(component.script_guid),
        )
        may_have_more |= role == "unknown"
        if built_in == "Match3Actuator":
            actuator = Actuator(
                actuator_type="match3", num_continuous_actions=0, num_discrete_actions=1
            )
            name = component.fields().text("ActuatorName", "Match3 Actuator")
            named.append((name, actuator, (Action(kind="discrete", size=None),)))
        elif built_in == "InputActuator":
            named.append(("InputActionActuator", Actuator(actuator_type="input_action"), ()))
        elif role == "actuator":
            named.append(("", Actuator(actuator_type="unknown"), ()))
    named.sort(key=lambda item: sensors.name_order(item[0]))
    actuators = tuple(actuator for _, actuator, _ in named)
    actions = tuple(action for _, _, actions in named for action in actions)
    if any(actuator.num_discrete_actions is None for actuator in actuators):
        return ActionSpec(actions=actions), actuators, True
    return ActionSpec.of(actions), actuators, may_have_more


def _own_actions(fields: Fields) -> ActionSpec:
    continuous = fields.number("BrainParameters.ActionSpec.NumContinuousActions")
    branches = fields.numbers("BrainParameters.ActionSpec.BranchSizes")
    is_upgraded = fields.number("BrainParameters.hasUpgradedBrainParametersWithActionSpec")
    if continuous or branches or is_upgraded:
        return ActionSpec.of_sizes(continuous, branches)
    sizes = fields.numbers("BrainParameters.VectorActionSize")
    if fields.number("BrainParameters.VectorActionSpaceType") == 1:
        return ActionSpec.of_sizes(sum(sizes[:1]))
    return ActionSpec.of_sizes(0, sizes)
