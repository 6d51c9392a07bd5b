"""An agent's actions: its own, and those of its actuator components, in Unity's order."""

from typing import NamedTuple

from inference_events.projects.layouts import Block
from inference_events.projects.scripts.values import Array, Instance, Line, Unknown, Value, as_count
from inference_events.projects.unity import match3
from inference_events.projects.unity.engine import Engine, Placed, argument, settled
from inference_events.projects.unity.fields import Fields
from inference_events.projects.unity.sensors import name_order
from inference_events.records import Action, ActionSpec, Actuator, ActuatorType
from inference_events.records.base import MAX_ITEMS


class Actions(NamedTuple):
    spec: ActionSpec
    actuators: tuple[Actuator, ...]
    may_have_more: bool
    # Where a script leaves the sizes in doubt.
    line: Line | None
    blocks: tuple[Block, ...]


class _Part(NamedTuple):
    """One actuator. Without a `spec`, nothing is known of its actions."""

    name: str
    actuator_type: ActuatorType
    spec: ActionSpec | None
    line: Line | None = None

    @property
    def actuator(self) -> Actuator:
        return Actuator(
            actuator_type=self.actuator_type,
            num_continuous_actions=self.spec and self.spec.num_continuous_actions,
            num_discrete_actions=self.spec and self.spec.num_discrete_actions,
        )

    def block(self, rank: int) -> Block:
        spec = self.spec or ActionSpec()
        sizes = {
            "the number of continuous actions": spec.num_continuous_actions,
            "the branches": None if spec.branch_sizes is None else list(spec.branch_sizes),
        }
        known = tuple((name, str(size)) for name, size in sizes.items() if size is not None)
        name = "the agent" if self.actuator_type == "agent_vector" else self.name
        return Block(name or "a custom actuator", known, rank=rank if name else None)


def read_actions(fields: Fields, components: list[Placed]) -> Actions:
    parts = [_Part("VectorActuator", "agent_vector", own_actions(fields))]
    parts += (part for placed in components for part in _parts(placed))
    with_branches = [part for part in parts if part.spec and part.spec.num_discrete_actions]
    if len(with_branches) > 1:  # The order of the branches is that of the names.
        parts = [part if part.name else part._replace(spec=None) for part in parts]
    parts.sort(key=lambda part: name_order(part.name))
    actions = tuple(action for part in parts if part.spec for action in part.spec.actions)
    unread = [part for part in parts if part.spec is None]
    is_open = any(item.role == "unknown" for item in components)
    return Actions(
        ActionSpec(actions=actions) if unread else ActionSpec.of(actions),
        tuple(part.actuator for part in parts),
        bool(unread) or is_open or any(p.actuator_type == "input_action" for p in parts),
        next((part.line for part in unread if part.line), None),
        tuple(p.block(i) for i, p in enumerate(parts) if p.spec is None or p.spec.actions),
    )


def own_actions(fields: Fields) -> ActionSpec:
    spec = _saved_spec(fields, "BrainParameters.ActionSpec")
    if spec.actions or fields.number("BrainParameters.hasUpgradedBrainParametersWithActionSpec"):
        return spec
    sizes = fields.numbers("BrainParameters.VectorActionSize")
    if fields.number("BrainParameters.VectorActionSpaceType") == 1:
        return ActionSpec.of_sizes(sum(sizes[:1]))
    return ActionSpec.of_sizes(0, sizes)


def _saved_spec(fields: Fields, path: str) -> ActionSpec:
    continuous = fields.number(f"{path}.NumContinuousActions")
    return ActionSpec.of_sizes(continuous, fields.numbers(f"{path}.BranchSizes"))


def _parts(placed: Placed) -> list[_Part]:
    if placed.overrides("CreateActuators", "CreateActuator") and (line := placed.line):
        parts = settled(placed, lambda engine, this: _created(engine, this, placed, line))
        return [_Part("", "unknown", None, line)] if parts is None else parts
    if placed.kind == "Match3Actuator":
        return [_match3(placed)]
    if placed.kind == "InputActuator":  # The Editor saves what the input actions add up to.
        spec = _saved_spec(placed.component.fields(), "ActionSpec")
        return [_Part("InputActionActuator", "input_action", spec if spec.actions else None)]
    return [_Part("", "unknown", None, placed.line)] if placed.role == "actuator" else []


def _match3(placed: Placed) -> _Part:
    board = match3.board_of(placed)
    spec = ActionSpec.of([Action(kind="discrete", size=board and board.move_count)])
    return _Part(placed.component.fields().text("ActuatorName", "Match3 Actuator"), "match3", spec)


def _created(engine: Engine, this: Instance, placed: Placed, line: Line) -> list[_Part]:
    if placed.overrides("CreateActuators"):
        made = _items(engine, engine.call_method(this, "CreateActuators", line))
    else:
        made = (engine.call_method(this, "CreateActuator", line),)
    return [_part(engine, item, placed, line) for item in made]


def _part(engine: Engine, made: Value, placed: Placed, line: Line) -> _Part:
    name, stated = None, made
    if isinstance(made, Instance):
        if placed.kind == "Match3Actuator" and made.engine_type in ("Match3Actuator", "built-in"):
            return _match3(placed)
        name, stated = (engine.read(made, member, line) for member in ("Name", "ActionSpec"))
    sizes = _sizes(engine, stated)
    counts = [count for count in map(as_count, sizes) if count is not None]
    if len(counts) < len(sizes) or len(counts) > MAX_ITEMS:
        doubts = (size.line for size in sizes if isinstance(size, Unknown))
        return _Part("", "unknown", None, next(doubts, line))
    spec = ActionSpec.of_sizes(counts[0], counts[1:])
    return _Part(name if isinstance(name, str) else "", "unknown", spec, line)


def _sizes(engine: Engine, spec: Value) -> tuple[Value, ...]:
    """The number of continuous actions, and then each branch."""
    if not isinstance(spec, Instance):
        return (spec,)
    match spec.engine_type, tuple(spec.arguments.values()):
        case "ActionSpec.MakeContinuous", (count,):
            return (count,)
        case "ActionSpec.MakeDiscrete", branches:
            return 0, *(size for item in branches for size in _items(engine, item))
        case "ActionSpec", _:
            given = argument(spec, 1, "discreteBranchSizes")
            count = argument(spec, 0, "numContinuousActions", 0)
            is_changed = any(holder is spec for holder, _ in engine.state.changes)
            return (None,) if is_changed else (count, *(_items(engine, given) if given else ()))
    return (None,)


def _items(engine: Engine, value: Value) -> tuple[Value, ...]:
    """An array's items. Anything else, an array of unknown length too, counts as one item."""
    content = engine.state.content(value) if isinstance(value, Array) else (value,)
    return content if isinstance(content, tuple) else (content,)
