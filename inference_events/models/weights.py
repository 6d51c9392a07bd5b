"""A model's weights, apart from the graph that an exporter wrote around them.

The id is a stored format. It is made of the digests of all tensors that `layers` finds, each
kernel's with its depth.
"""

import struct
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from blake3 import blake3

from inference_events.files.limits import MIB
from inference_events.models.formats.graph import ModelFile, Skeleton
from inference_events.models.formats.onnx import read_values
from inference_events.models.layers import Use, find_layers
from inference_events.models.parts import Part, UnknownLayoutError, Values
from inference_events.records import imprints
from inference_events.records.ids import shorten
from inference_events.records.weights import Weights

# Of the weights that must be read again, to be rearranged or scaled.
_MAX_READ_BYTES = 256 * MIB
# A normalizer's deviation may have been worked out in half precision, and so rounded repeatedly.
_NORMALIZER_SLACK = 4
_HIGH_HALVES = bytes(byte >> 4 for byte in range(256))
_ZERO, _ONE = struct.pack("<f", 0), struct.pack("<f", 1)


class _Plan(NamedTuple):
    """How to read the weights of any file of one skeleton."""

    # Each with its depth as bytes, and whether the weight is PyTorch's tensor as it stands.
    uses: list[tuple[Use, bytes, bool]]
    read_again: set[str]
    is_rounded: bool
    has_normalizer: bool


_plans = WeakKeyDictionary[Skeleton, _Plan]()


def weights_of(file: ModelFile) -> Weights | None:
    """None if the model has no layers, or if its weights cannot be told."""
    if not file.format.is_onnx or file.is_outline:
        return None
    try:
        plan = _plans.get(file.skeleton) if file.skeleton else None
        if plan is None:
            plan = _plan(file)
            if file.skeleton:
                _plans[file.skeleton] = plan
        return _weights(file, plan)
    except (UnknownLayoutError, OverflowError):  # A scaled value may be beyond float32.
        return None


def _plan(file: ModelFile) -> _Plan:
    layers, weights = find_layers(file), file.graph.weights

    def is_plain(part: Part) -> bool:
        is_whole = not part.is_transposed and part.block_count == 1
        return is_whole and weights[part.name].dtype == "float32"

    uses = [(use, use.depth.to_bytes(4), is_plain(use.part)) for use in layers.uses]
    parts = [use.part for use, _, is_plain in uses if not is_plain]
    names = [name for part in parts for name in (part.name, *part.scales, part.zero_point)]
    large = [name for name in names if name in weights and weights[name].small_data is None]
    if sum(weights[name].size_bytes for name in large) > _MAX_READ_BYTES:
        raise UnknownLayoutError
    has_normalizer = any(use.role == "normalizer" for use in layers.uses)
    return _Plan(uses, set(large), layers.is_rounded, has_normalizer)


def _weights(file: ModelFile, plan: _Plan) -> Weights | None:
    weights = file.graph.weights
    contents = read_values(file, plan.read_again) if plan.read_again else {}
    if contents is None:
        return None
    values = Values(weights, contents)
    digests: set[bytes] = set()
    kept: dict[str, set[bytes]] = {"layer": set(), "normalizer": set(), "other": set()}
    for (part, role, _, is_factor), depth, is_plain in plan.uses:
        weight = weights[part.name]
        if is_plain:
            digest, size, error = weight.digest, weight.size_bytes // 4, 0.0
            sample = weight.sample or imprints.sample_of(weight.small_data or b"")
        else:
            slack = _NORMALIZER_SLACK if role == "normalizer" else 1
            digest, size, sample, error = values.describe(part, slack)
        neutral = _ONE if is_factor else _ZERO
        if sample.startswith(neutral) and sample == neutral * (len(sample) // 4):
            if error:  # It may be rounded from a tensor that the original does not keep.
                digests.add(depth + digest)
                continue
            if digest == _uniform_digest(neutral, size):  # Exporters drop these.
                continue
        if is_plain and is_factor and role == "normalizer" and weight.small_data:
            digest = _coarse_digest(weight.small_data)
        digests.add(depth + digest)
        kept[role].add(imprints.pack(digest, size, sample, error))
    if not kept["layer"]:
        return None
    tensors = imprints.encode(sorted(kept["layer"]))
    if kept["normalizer"]:
        tensors += "." + imprints.encode(sorted(kept["normalizer"]))
    is_vast = len(kept["layer"]) + len(kept["normalizer"]) > imprints.MAX_IMPRINTS
    flags = bytes((plan.is_rounded, plan.has_normalizer))  # One id has one record.
    return Weights(
        id=shorten(blake3(flags + b"".join(sorted(digests))).digest()),
        kind="rounded" if plan.is_rounded else "model",
        has_normalizer=plan.has_normalizer,
        tensors="" if is_vast else tensors,
    )


def _coarse_digest(data: bytes) -> bytes:
    """Of a deviation's first 12 binary digits. Each exporter takes the root in its own way."""
    return blake3(data[3::4] + data[2::4] + data[1::4].translate(_HIGH_HALVES)).digest()


@lru_cache(maxsize=256)
def _uniform_digest(value: bytes, size: int) -> bytes:
    hasher = blake3()
    for start in range(0, size, MIB):
        hasher.update(value * min(MIB, size - start))
    return hasher.digest()
