"""One agent's step from the merge base to the working tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from inference_events.checks.gate.base import Base
from inference_events.checks.gate.differences import Difference, differences_of
from inference_events.checks.gate.pairs import Version
from inference_events.checks.sensors import length
from inference_events.models.builder import LoadedModel


@dataclass
class Step:
    old: Version
    new: Version
    base: Base
    # Whether a fault of this agent is one of the game, as far as the project shows.
    matters: bool

    @property
    def keeps_model(self) -> bool:
        return self.old.model_id == self.new.model_id

    @property
    def can_break(self) -> bool:
        """A model that was only a guess for the agent, and did not fit it, cannot."""
        return self.matters and not self.old.outcome.is_softened

    @cached_property
    def differences(self) -> list[Difference]:
        is_godot = self.new.located.agent.framework == "godot-rl"
        found = differences_of(self.old.layout, self.new.layout, is_ordered_by_code=is_godot)
        if is_godot and not any(item.is_breaking and item.topic == "sensors" for item in found):
            found += self._lengths()
        return found

    def _lengths(self) -> Iterator[Difference]:
        """Keys of `get_obs()` that the model has no input for are never sent."""
        model = self.new.checked.model
        ports = model.interface.observation_specs if isinstance(model, LoadedModel) else ()
        old, new = (
            {item.name: length(item) for item in side.located.agent.observation_specs or ()}
            for side in (self.old, self.new)
        )
        for key in (port.name for port in ports):
            if key in old and key in new and old[key] != new[key]:
                text = f"the length of {key} went from {old[key]} to {new[key]}"
                yield Difference("sensors", text, True)
