"""Can one Godot or generic model replace another? Its caller knows only inputs and outputs."""

from collections.abc import Iterator
from typing import Literal

from inference_events.diff.objections import Objection, shape_text
from inference_events.diff.sides import Side
from inference_events.records import Port

_GODOT_OUTPUTS = ("output", "state_outs")


def objections(a: Side, b: Side) -> Iterator[Objection]:
    if not (a.has_graph and b.has_graph):
        yield Objection("unknown", "inputs", "The store lacks the inputs and outputs of a model.")
        return
    if a.model.architecture_hash and a.model.architecture_hash == b.model.architecture_hash:
        return
    is_godot = a.model.framework == "godot-rl"
    found = [*_inputs(a, b, is_godot), *_outputs(a, b, is_godot)]
    yield from found
    if not found:
        message = "The inputs and outputs agree, but a file does not say what its columns mean."
        yield Objection("note", "outputs", message)


def _inputs(a: Side, b: Side, is_godot: bool) -> Iterator[Objection]:
    old, new = ({port.name: port for port in side.model.inputs or ()} for side in (a, b))
    if old.keys() != new.keys():
        names = [", ".join(ports) or "nothing" for ports in (old, new)]
        message = f"A takes {names[0]} and B {names[1]}, and inputs are fed by name."
        yield Objection("no", "inputs", message)
    for name, port in old.items():
        if name in new:
            yield from _compare("inputs", port, new[name], is_godot)
    size = b.model.fixed_batch_size
    if is_godot and size not in (None, 1, a.model.fixed_batch_size):
        yield Objection("no", "batch", f"B has a fixed batch of {size}, but the plugin sends 1.")


def _outputs(a: Side, b: Side, is_godot: bool) -> Iterator[Objection]:
    new = {port.name: port for port in b.model.outputs or ()}
    for port in a.model.outputs or ():
        if is_godot and port.name not in _GODOT_OUTPUTS:
            continue
        if port.name in new:
            yield from _compare("outputs", port, new[port.name], is_godot)
        else:
            yield Objection("no", "outputs", f"B lacks the output {port.name}.")


def _compare(
    topic: Literal["inputs", "outputs"], old: Port, new: Port, is_godot: bool
) -> Iterator[Objection]:
    both = f"{old.name} is {_port_text(old)} in A and {_port_text(new)} in B"
    if len({old.dtype, new.dtype} - {None}) == 2:
        yield Objection("no", topic, f"{both}.")
    elif old.shape is None or new.shape is None:
        yield Objection("unknown", topic, f"{both}: its shape is not stated.")
    elif len(old.shape) != len(new.shape):
        yield Objection("no", topic, f"{both}.")
    else:
        # The plugin's batch is always 1, and the last axis is a width even where it is left free.
        pairs = list(zip(old.shape, new.shape, strict=True))[1 if is_godot else 0 :]
        if any(x != y and None not in (x, y) for x, y in pairs):
            yield Objection("no", topic, f"{both}.")
        elif len(old.shape) > 1 and None in pairs[-1]:
            yield Objection("unknown", topic, f"{both}: its width is not stated.")
        elif topic == "inputs" and any(x is None and y is not None for x, y in pairs):
            yield Objection("unknown", topic, f"{both}: B fixes a size that A leaves free.")


def _port_text(port: Port) -> str:
    return f"{port.dtype or ''} {shape_text(port.shape)}".strip()
