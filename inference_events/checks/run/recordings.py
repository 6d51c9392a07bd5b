"""The observations of a demonstration's steps, as the trainer would decode them."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inference_events.checks.run.feeds import MAX_INPUT_VALUES
from inference_events.projects import demo
from inference_events.records.errors import InferenceEventsError, InputError, Reason, reading

_PNG_START = b"\x89PNG\r\n\x1a\n"


class Step(NamedTuple):
    """What one agent observes. An image has its channels first."""

    sensors: list[NDArray[Any]]
    # 1 for each discrete action that is allowed. Empty if all are.
    allowed: NDArray[Any]
    ends_episode: bool


def recorded_steps(path: Path) -> Iterator[Step]:
    with reading(path):
        for info in demo.read_steps(path):
            try:
                sensors = [_values(item) for item in info.observations if all(item.shape)]
            except (ValueError, OSError, SyntaxError) as error:  # The last two are Pillow's.
                problem = "holds an observation that does not match its own shape"
                raise InputError(Reason.CORRUPT, problem, "Record it again.") from error
            yield Step(sensors, 1 - np.array(info.action_mask, np.float32), info.done)


def _values(item: Any) -> NDArray[Any]:
    shape = [size or 0 for size in demo.observation_spec(item).shape or ()]
    if item.image:
        return _image(item.image, list(item.channel_mapping), shape)
    values = np.array(item.floats.values, np.float32).reshape(item.shape)
    is_channels_last = len(shape) == 3 and not demo.has_channels_first(item)
    return values.transpose(2, 0, 1) if is_channels_last else values


def _image(data: bytes, mapping: list[int], shape: list[int]) -> NDArray[Any]:
    """Each PNG holds three channels. `mapping` gives the channel that each is a part of, or -1."""
    try:
        from PIL import Image
    except ImportError:
        raise InferenceEventsError(
            "A demonstration with images needs Pillow, which is in the extra "
            "inference-events[run]. Install it with `pip install pillow`."
        ) from None
    (count, height, width), parts = shape, data.split(_PNG_START)[1:]
    if 3 * max(len(parts), count) * height * width > MAX_INPUT_VALUES:
        raise ValueError("too large")
    layers = []
    for part in parts:
        try:
            image = Image.open(io.BytesIO(_PNG_START + part), formats=["PNG"])
        except Image.DecompressionBombError as error:
            raise ValueError("too large") from error
        if image.size != (width, height):
            raise ValueError("another size")
        layers.append(np.asarray(image.convert("RGB"), np.float32).transpose(2, 0, 1) / 255)
    channels = np.concatenate(layers)
    targets = np.array(mapping or ([0, 0, 0] if count == 1 else range(len(channels))))
    if len(targets) != len(channels) or not set(range(count)) <= set(targets):
        raise ValueError("other channels")
    return np.stack([channels[targets == index].mean(axis=0) for index in range(count)])
