"""What an agent observes and how it acts."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field

from inference_events.records.base import MAX_RANK, Count, Items, Lenient, Shape, Text

# Both lists are in the order of Unity's enums: a name's index is Unity's number.
SensorType = Literal[
    "unknown",
    "vector",
    "stacking",
    "ray_perception",
    "reflection",
    "camera",
    "render_texture",
    "buffer",
    "physics_body",
    "match3",
    "grid",
]
ActuatorType = Literal["unknown", "agent_vector", "vector", "match3", "input_action"]


class ObservationSpec(Lenient):
    name: Text | None = None
    shape: Shape | None = None
    sensor_type: SensorType | None = None
    compression: Literal["none", "png"] | None = None
    observation_type: Literal["default", "goal_signal"] | None = None
    dimension_flags: Annotated[tuple[Count, ...], Field(max_length=MAX_RANK)] | None = None

    def channels_first(self) -> Self:
        """Turn an image that was stated as H, W, C into C, H, W."""
        update = {
            field: (value[2], value[0], value[1])
            for field in ("shape", "dimension_flags")
            if (value := getattr(self, field)) and len(value) == 3
        }
        return self.model_copy(update=update)

    def stacked(self, stacks: int) -> Self:
        """The sensor as Unity's `StackingSensor` presents it, under a new name."""
        if stacks <= 1:
            return self
        name = self.name and f"StackingSensor_size{stacks}_{self.name}"
        shape = self.shape and list(self.shape)
        if shape:
            axis = 0 if len(shape) == 3 else -1
            size = shape[axis]
            shape[axis] = size and size * stacks
        return self.model_validate({**self.model_dump(), "name": name, "shape": shape})


class Action(Lenient):
    name: Text | None = None
    kind: Literal["continuous", "discrete"]
    size: Count | None


class Actuator(Lenient):
    actuator_type: ActuatorType
    num_continuous_actions: Count | None = None
    num_discrete_actions: Count | None = None


class ActionSpec(Lenient):
    num_continuous_actions: Count | None = None
    num_discrete_actions: Count | None = None
    branch_sizes: Items[Count] | None = None
    total_branch_size: Count | None = None
    actions: Items[Action] = ()

    @classmethod
    def of(cls, actions: Iterable[Action]) -> Self:
        """Total the actions. A size that is not known leaves its totals unknown."""
        actions = tuple(actions)
        branch_count = sum(action.kind == "discrete" for action in actions)
        continuous = _sizes(actions, "continuous")
        branches = _sizes(actions, "discrete")
        return cls(
            num_continuous_actions=None if continuous is None else sum(continuous),
            num_discrete_actions=branch_count,
            branch_sizes=branches,
            total_branch_size=None if branches is None else sum(branches),
            actions=actions,
        )

    @classmethod
    def of_sizes(cls, continuous: int | None, branches: Iterable[int] = ()) -> Self:
        """Unity's form: nameless, with the continuous actions first."""
        first = [] if continuous == 0 else [Action(kind="continuous", size=continuous)]
        return cls.of([*first, *(Action(kind="discrete", size=size) for size in branches)])


def _sizes(actions: tuple[Action, ...], kind: str) -> tuple[int, ...] | None:
    sizes = [action.size for action in actions if action.kind == kind]
    return None if None in sizes else tuple(size for size in sizes if size is not None)
