"""A GameObject with Behavior Parameters to an agent, as `Agent.cs` sets one up."""

from collections import Counter
from typing import NamedTuple

from inference_events.models.runtimes import device_from_number, ml_agents_major
from inference_events.projects.layouts import AgentLayout
from inference_events.projects.scan import script_line
from inference_events.projects.unity import sensors
from inference_events.projects.unity.actuators import read_actions
from inference_events.projects.unity.agent_code import AgentCode
from inference_events.projects.unity.assets import Assets
from inference_events.projects.unity.custom_sensors import FACTORIES, custom_sensors
from inference_events.projects.unity.decisions import HEURISTIC_ONLY, INFERENCE_ONLY, behavior_name
from inference_events.projects.unity.engine import Placed
from inference_events.projects.unity.fields import Fields
from inference_events.projects.unity.layouts import Layouts, Source
from inference_events.projects.unity.observables import Found, observables
from inference_events.projects.unity.packages import Packages
from inference_events.projects.unity.resizing import Resizing
from inference_events.projects.unity.scripts import BEHAVIOR_PARAMETERS
from inference_events.projects.unity.swaps import Swap, swaps
from inference_events.projects.unity.tree import Component, GameObject
from inference_events.records import Agent, ObservationSpec


class Behavior(NamedTuple):
    agent: Agent
    model_guid: str
    is_inference_only: bool
    swaps: tuple[Swap, ...]
    # Its object has several Behavior Parameters, of which Unity takes one.
    is_ambiguous: bool
    layout: AgentLayout | None


class Behaviors:
    def __init__(self, assets: Assets, packages: Packages, *, with_layouts: bool) -> None:
        self._assets = assets
        self._packages = packages
        self._major = ml_agents_major(packages.runtime, packages.ml_agents_version)
        self._resizing = Resizing(assets.scripts)
        self.code = AgentCode(assets.scripts)
        self._layouts = Layouts(assets.scripts) if with_layouts else None

    def on(self, owner: GameObject) -> list[Behavior]:
        """An agent that is heuristic only uses no model, and is left out."""
        found = [item for item in owner.components() if item.script_guid == BEHAVIOR_PARAMETERS]
        return [
            self._read(owner, parameters, is_ambiguous=len(found) > 1)
            for parameters in found
            if parameters.fields().number("BehaviorType") != HEURISTIC_ONLY
        ]

    def _read(self, owner: GameObject, parameters: Component, *, is_ambiguous: bool) -> Behavior:
        fields = parameters.fields()
        name = behavior_name(fields)
        own = self._components(owner, 0)
        sensing = self._components(owner, fields.number("UseChildSensors", 1))
        sources = _sources(fields, own, sensing)
        observations = [sensor for _, found in sources for sensor in found.sensors]
        line = next((found.line for _, found in sources if found.line), None)
        acting = self._components(owner, fields.number("UseChildActuators", 1))
        actions = read_actions(fields, acting)
        resized = self._resizing.lines([item.script for item in sensing if item.script])
        unread = [item for item in observations if item.shape is None]
        # Each of these stands for any number of sensors.
        is_open = any(item.sensor_type in ("unknown", "reflection", "match3") for item in unread)
        is_open |= any(item.role == "unknown" for item in sensing)
        agent = Agent(
            behavior=name,
            framework="ml-agents",
            device=device_from_number(fields.number("InferenceDevice"), self._major),
            runtime=self._packages.runtime,
            observation_specs=tuple(sorted(observations, key=sensors.unity_order)),
            action_spec=actions.spec,
            actuators=actions.actuators,
            ml_agents_version=self._packages.ml_agents_version,
            deterministic=bool(fields.number("DeterministicInference")),
            may_have_more_sensors=is_open,
            may_have_more_actions=actions.may_have_more,
            observations_line=script_line(resized.get("observations", line)),
            actions_line=script_line(resized.get("actions", actions.line)),
            resized=tuple(sorted(resized)),
            demo_observations=self._recorded(name, observations) if is_open or unread else None,
        )
        held = tuple(dict.fromkeys(swap for item in own for swap in swaps(item)))
        agent = self.code.followed(agent, fields, own, has_model=bool(held or fields.guid("Model")))
        is_inference_only = fields.number("BehaviorType") == INFERENCE_ONLY
        layout = self._layouts.of(fields, own, sources, actions.blocks) if self._layouts else None
        return Behavior(agent, fields.guid("Model"), is_inference_only, held, is_ambiguous, layout)

    def _components(self, agent: GameObject, with_children: int) -> list[Placed]:
        found = agent.scripts(with_children=bool(with_children))
        return [Placed(agent, owner, item, self._assets, self._major) for owner, item in found]

    def _recorded(
        self, behavior: str, observations: list[ObservationSpec]
    ) -> tuple[ObservationSpec, ...] | None:
        """A demonstration of this behavior, unless what is known of the agent has changed since."""
        known = Counter(item.shape for item in observations if item.shape)
        for recording in self._assets.recordings:
            shapes = Counter(item.shape for item in recording.observation_specs or ())
            # Before 1.0 a demonstration was named after its brain, which ended in "Learning".
            if recording.behavior in (behavior, f"{behavior}Learning") and known < shapes:
                return recording.observation_specs
        return None


def _sources(fields: Fields, own: list[Placed], sensing: list[Placed]) -> list[Source]:
    found: list[Source] = [(placed, _component_sensors(placed)) for placed in sensing]
    if handling := fields.number("ObservableAttributeHandling"):
        found.append((None, observables(own, handling)))
    if (size := fields.number("BrainParameters.VectorObservationSize", 1)) > 0:
        stacks = fields.number("BrainParameters.NumStackedVectorObservations", 1)
        vector = sensors.sensor_of("vector", f"VectorSensor_size{size}", (size,))
        found.append((None, Found([vector.stacked(stacks)])))
    return found


def _component_sensors(placed: Placed) -> Found:
    if placed.role == "sensor" and (placed.overrides(*FACTORIES) or not placed.kind):
        return custom_sensors(placed)
    return Found(sensors.built_in_sensors(placed))
