"""A model of no framework has no agent. Its caller is taken to use each input and output."""

from collections.abc import Iterator
from typing import Literal

from inference_events.checks.findings import listed, sizes
from inference_events.checks.matching import same_sizes
from inference_events.checks.replacement.objections import Objection
from inference_events.models.builder import LoadedModel
from inference_events.records import Port


def objections(a: LoadedModel, b: LoadedModel) -> Iterator[Objection]:
    old, new = ({port.name: port for port in model.record.inputs or ()} for model in (a, b))
    if old.keys() != new.keys():
        message = f"A takes {listed(old)} and B {listed(new)}, and inputs are fed by name."
        yield Objection("no", "inputs", message)
    for name in (name for name in old if name in new):
        yield from _compare("inputs", old[name], new[name])
    outputs = {port.name: port for port in b.record.outputs or ()}
    for port in a.record.outputs or ():
        if port.name in outputs:
            yield from _compare("outputs", port, outputs[port.name])
        else:
            yield Objection("no", "outputs", f"B lacks the output {port.name}.")


def port_text(port: Port) -> str:
    return f"{port.dtype or '?'} {'?' if port.shape is None else sizes(port.shape)}"


def _compare(topic: Literal["inputs", "outputs"], old: Port, new: Port) -> Iterator[Objection]:
    both = f"{old.name} is {port_text(old)} in A and {port_text(new)} in B"
    if len({old.dtype, new.dtype} - {None}) == 2 or not same_sizes(old.shape, new.shape):
        yield Objection("no", topic, f"{both}.")
    elif old.shape is None or new.shape is None:
        yield Objection("unknown", topic, f"{both}: its shape is not stated.")
    # The last axis is a width even where it is left free.
    elif len(old.shape) > 1 and None in (old.shape[-1], new.shape[-1]):
        yield Objection("unknown", topic, f"{both}: its width is not stated.")
    elif topic == "inputs" and any(
        x is None and y for x, y in zip(old.shape, new.shape, strict=True)
    ):
        yield Objection("unknown", topic, f"{both}: B fixes a size that A leaves free.")
