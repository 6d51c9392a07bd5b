"""What every check is given."""

from dataclasses import dataclass
from functools import cached_property

from inference_events.builder import LoadedModel
from inference_events.formats.graph import Graph
from inference_events.records import Agent, Framework, Runtime
from inference_events.runtimes import GODOT_RUNTIME, UNITY_PACKAGES, ml_agents_major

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
    def ml_agents_version(self) -> str | None:
        """`0.x` stands for an SDK from before 1.0 that a project holds as its own scripts."""
        return self.agent.ml_agents_version if self.agent else self.project_version

    @property
    def ml_agents_major(self) -> int | None:
        return ml_agents_major(self.runtime, self.ml_agents_version)

    @property
    def producer(self) -> str:
        file = self.model.file
        return " ".join(filter(None, (file.producer, file.producer_version))) or "an unnamed tool"
