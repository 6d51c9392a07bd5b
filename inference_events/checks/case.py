"""What every check is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from inference_events.models.builder import LoadedModel
from inference_events.models.formats.graph import Graph
from inference_events.models.runtimes import (
    GODOT_RUNTIME,
    ML_AGENTS,
    UNITY_PACKAGES,
    ml_agents_major,
    runtime_of,
)
from inference_events.records import Agent, Framework, ObservationSpec, Runtime

_UNITY_DEVICES = ("burst", "compute_shader", "pixel_shader")


@dataclass(frozen=True)
class Case:
    """A model, and as much as is known of where it is to run."""

    model: LoadedModel
    agent: Agent | None
    runtime: Runtime | None
    # How many such agents share the model, if a scene says so.
    agent_count: int | None = None
    # For a model that lies in a Unity project with no agent: that project's ML-Agents.
    project_version: str | None = None
    # The agent as its project has it, if `agent` is what an upgrade would make of it.
    saved_agent: Agent | None = None

    @classmethod
    def of(
        cls,
        model: LoadedModel,
        agent: Agent | None,
        runtime: Runtime | None,
        agent_count: int | None = None,
        project_version: str | None = None,
    ) -> Self:
        """`runtime` wins over the agent's, and may be a release of ML-Agents."""
        if runtime is None or runtime.name != ML_AGENTS:
            runtime = runtime or (agent.runtime if agent else None)
            return cls(model, agent, runtime, agent_count, project_version)
        version = runtime.version or ""
        upgraded = agent and _upgraded(agent, version)
        return cls(model, upgraded, runtime_of(version), agent_count, version or None, agent)

    @property
    def graph(self) -> Graph:
        return self.model.file.graph

    @cached_property
    def framework(self) -> Framework:
        """Whose rules apply. A spec file does not say, so it is told by what the spec does say."""
        agent, runtime = self.agent, self.runtime and self.runtime.name
        if agent is None:
            own = self.model.interface.framework
            # RLlib names its tensors as Godot does. In Unity it is ML-Agents that would drive it.
            return "ml-agents" if own == "godot-rl" and runtime in UNITY_PACKAGES.values() else own
        if agent.framework:
            return agent.framework
        if agent.ml_agents_version or runtime in UNITY_PACKAGES.values():
            return "ml-agents"
        if runtime == GODOT_RUNTIME:
            return "godot-rl"
        return "ml-agents" if agent.device in _UNITY_DEVICES else self.model.interface.framework

    def follows(self, framework: Framework) -> bool:
        """Whether both sides keep this convention, without which sizes cannot be compared."""
        return self.framework == self.model.interface.framework == framework

    @property
    def action_prefix(self) -> str:
        """What ML-Agents puts before the names of the action outputs that it reads."""
        return "deterministic_" if self.agent and self.agent.deterministic else ""

    @property
    def ml_agents_version(self) -> str | None:
        """`0.x` stands for an SDK from before 1.0 that a project holds as its own scripts."""
        return self.agent.ml_agents_version if self.agent else self.project_version

    @property
    def ml_agents_major(self) -> int | None:
        return ml_agents_major(self.runtime, self.ml_agents_version)


def _upgraded(agent: Agent, version: str) -> Agent:
    update: dict[str, object] = {"ml_agents_version": version, "runtime": runtime_of(version)}
    majors = ml_agents_major(agent.runtime, agent.ml_agents_version), ml_agents_major(None, version)
    if majors == (2, 3) and agent.observation_specs:
        update["observation_specs"] = tuple(map(_misread, agent.observation_specs))
    return agent.model_copy(update=update)


def _misread(sensor: ObservationSpec) -> ObservationSpec:
    """A custom sensor's `ObservationSpec.Visual(h, w, c)` still compiles, but 3.0 wants c first."""
    if sensor.sensor_type != "unknown" or not sensor.shape or len(sensor.shape) != 3:
        return sensor
    return sensor.model_copy(update={"shape": (*sensor.shape[1:], sensor.shape[0])})
