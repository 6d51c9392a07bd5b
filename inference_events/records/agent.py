"""The agent: what a game declares, whichever file it was read from."""

from typing import Literal

from inference_events.records.base import Items, Record, Text
from inference_events.records.event import Device, Runtime
from inference_events.records.specs import ActionSpec, Actuator, ObservationSpec


class ScriptLine(Record):
    file: str
    line: int


class ObservationCount(Record):
    """How many values a Unity agent's `CollectObservations` adds."""

    # In rising order. There are several where paths through the code differ.
    counts: tuple[int, ...]
    space_size: int
    at: ScriptLine


class UnreachableAction(Record):
    """An index past a Unity agent's actions or, with `choice`, a value past one of its branches."""

    kind: Literal["continuous", "discrete"]
    index: int
    choice: int | None
    # Of the branch if there is a `choice`, and else the number of actions of this kind.
    size: int
    at: ScriptLine
    always_throws: bool = False


class Agent(Record):
    """A field is None where the source does not say."""

    behavior: str | None = None
    framework: Literal["ml-agents", "godot-rl"] | None = None
    device: Device | None = None
    runtime: Runtime | None = None
    observation_specs: Items[ObservationSpec] | None = None
    action_spec: ActionSpec | None = None
    actuators: Items[Actuator] | None = None

    # The rest matters to checks alone, and is no part of an event.
    ml_agents_version: Text | None = None
    deterministic: bool = False
    # Code that cannot be read may add sensors or actions to those listed.
    may_have_more_sensors: bool = False
    may_have_more_actions: bool = False
    # Copies of the Godot addon from before April 2024 know nothing of logits or log-stds.
    has_old_addon: bool = False
    # A copy of the Godot plugin that was edited to use other names for tensors.
    plugin_line: ScriptLine | None = None
    # The keys of Godot's `get_obs()`, which may be known where its lengths are not.
    observation_keys: Items[Text] | None = None
    # Where a script states the sizes or, if they are not known, where it leaves them in doubt.
    observations_line: ScriptLine | None = None
    actions_line: ScriptLine | None = None
    # A script changes these while the game runs, so the saved settings may not be what counts.
    resized: tuple[Literal["observations", "actions"], ...] = ()
    # The sensors in a demonstration of this behavior, which may be older than the agent.
    demo_observations: Items[ObservationSpec] | None = None
    # What a Unity agent's own script does with its sizes, if it has a model and that is known.
    observation_count: ObservationCount | None = None
    unreachable_actions: tuple[UnreachableAction, ...] = ()
