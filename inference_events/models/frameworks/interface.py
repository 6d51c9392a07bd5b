"""What every framework reads off a graph."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

from inference_events.records import ActionSpec, Framework, ObservationSpec, Port


@dataclass(frozen=True)
class Interface:
    framework: Framework
    observation_specs: tuple[ObservationSpec, ...]
    action_spec: ActionSpec
    memory_size: int | None
    fixed_batch_size: int | None
    api_version: int | None = None


def observation(port: Port, *, channels_last: bool) -> ObservationSpec:
    """An input without its batch dimension. An input of rank 1 has none."""
    shape = port.shape[1:] if port.shape and len(port.shape) > 1 else port.shape
    spec = ObservationSpec(name=port.name, shape=shape)
    return spec.channels_first() if channels_last else spec


def fixed_batch_size(ports: Iterable[Port]) -> int | None:
    """The first size that an input of rank 2 or more fixes for its leading dimension."""
    return next((p.shape[0] for p in ports if p.shape and len(p.shape) > 1 and p.shape[0]), None)


def size_per_agent(port: Port, batch_axis: int = 0) -> int | None:
    if port.shape is None:
        return None
    sizes = [size for axis, size in enumerate(port.shape) if axis != batch_axis]
    return None if None in sizes else prod(size for size in sizes if size is not None)


def natural_order(name: str) -> list[str]:
    """A sort key under which `obs_10` follows `obs_9`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
