"""What is kept of a network's weights, so that they can be known again in another file.

`Weights.id` and `Weights.tensors` are a stored format. `tensors` has an imprint (see `imprints`)
for each of a save's storages, in their order, or for each tensor of a model's layers. If a model
has a normalizer, a full stop and the imprints of that follow. A save keeps its first 256 imprints.
A model with more keeps none, since a part of its weights would prove nothing.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import dist, sqrt, tanh
from typing import Annotated, Literal, Self

from blake3 import blake3
from pydantic import Field

from inference_events.records import imprints
from inference_events.records.base import Id, Record
from inference_events.records.ids import shorten
from inference_events.records.imprints import MAX_IMPRINTS, Imprint

Kinship = Literal["weights", "derived"]

_Tensors = Annotated[
    str,
    Field(
        max_length=MAX_IMPRINTS * imprints.LENGTH + 1,
        pattern=rf"^{imprints.PATTERN}(?:\.{imprints.PATTERN})?$",
    ),
]
# Saves of two seeds correlate by up to 0.4. A tiny network's few values must correlate more, by
# so many standard errors of Fisher's z, and one full sample is the least that can tell.
_MIN_CORRELATION, _MIN_SIGNIFICANCE, _MIN_FREEDOM = 0.5, 4, 7


class Weights(Record):
    # Equal for the same weights, whichever exporter wrote them.
    id: Id
    # A `rounded` model is quantized or in half precision. A `save` is a trainer's own file.
    kind: Literal["model", "rounded", "save"]
    # Whether a model scales its observations before its first layer.
    has_normalizer: bool = False
    tensors: _Tensors

    @classmethod
    def of_save(cls, storages: Iterable[bytes]) -> Self | None:
        """From the raw bytes of each storage, in the file's order. All count as float32."""
        packed = [
            imprints.pack(blake3(data).digest(), len(data) // 4, imprints.sample_of(data))
            for data in storages
            if data
        ]
        if not packed:
            return None
        own_id = shorten(blake3(b"save" + b"".join(packed)).digest())
        return cls(id=own_id, kind="save", tensors=imprints.encode(packed[:MAX_IMPRINTS]))

    def continues(self, earlier: "Weights") -> float | None:
        """How far this save lies from an earlier one, if it can have been trained on from that.

        Runs of one seed start from the same values, so they pass too, at a greater distance.
        """
        now, before = _layers(self), _layers(earlier)
        if [item.size for item in now] != [item.size for item in before]:
            return None
        distance, agreement, freedom = 0.0, 0.0, 0
        for a, b in zip(now, before, strict=True):
            if not (a.is_finite and b.is_finite):
                return None
            distance += dist(a.sample, b.sample) ** 2
            if a.is_telling and b.is_telling:
                agreement += _correlation(a.sample, b.sample) * (len(a.sample) - 1)
                freedom += len(a.sample) - 1
        if freedom < _MIN_FREEDOM:
            return None
        needed = max(_MIN_CORRELATION, tanh(_MIN_SIGNIFICANCE / sqrt(freedom)))
        return sqrt(distance) if agreement / freedom > needed else None


def kinships(
    models: Sequence[Weights], sources: Sequence[Weights]
) -> Iterator[tuple[Weights, Weights, Kinship]]:
    """Each model with each save that holds all its weights, or with what it was rounded from."""
    exact = [model for model in models if model.kind == "model"]
    rounded = [model for model in models if model.kind == "rounded"]
    saves = _Index([item for item in sources if item.kind == "save"] if exact or rounded else [])
    for model in exact:
        for save in saves.holding(model):
            yield model, save, "weights"
    originals = _Index([item for item in sources if item.kind == "model"] if rounded else [])
    for model in rounded:
        for save in saves.holding(model):
            yield model, save, "derived"
        for original in originals.holding(model):
            is_alike = model.has_normalizer == original.has_normalizer
            ours, theirs = _normalizer(model), _normalizer(original)
            # One that has not yet seen an observation has no imprints.
            if is_alike and bool(ours) == bool(theirs) and _is_within(ours, theirs):
                yield model, original, "derived"


class _Index:
    """Sources by the size and the first value of each of their tensors."""

    def __init__(self, sources: list[Weights]) -> None:
        self._sources = [(source, _layers(source)) for source in sources]
        self._by_size: dict[int, list[tuple[float, int]]] = defaultdict(list)
        for number, (_, layers) in enumerate(self._sources):
            for item in layers:
                if item.is_finite:
                    self._by_size[item.size].append((item.sample[0], number))
        for entries in self._by_size.values():
            entries.sort()

    def holding(self, model: Weights) -> Iterator[Weights]:
        layers = _layers(model) if self._sources else []
        if not all(item.is_finite for item in layers):
            return
        spans = [(self._near(item), item.size) for item in layers if item.is_telling]
        span, size = min(spans, key=lambda pair: len(pair[0]), default=(range(0), 0))
        for number in sorted({self._by_size[size][at][1] for at in span}):
            source, theirs = self._sources[number]
            if _is_within(layers, theirs):
                yield source

    def _near(self, item: Imprint) -> range:
        entries, first = self._by_size[item.size], item.sample[0]
        start = bisect_left(entries, (first - item.error, 0))
        return range(start, bisect_right(entries, (first + item.error, len(self._sources))))


def _layers(weights: Weights) -> list[Imprint]:
    return imprints.decode(weights.tensors.partition(".")[0])


def _normalizer(weights: Weights) -> list[Imprint]:
    return imprints.decode(weights.tensors.partition(".")[2])


def _is_within(ours: list[Imprint], theirs: list[Imprint]) -> bool:
    """One of theirs may stand for several of ours, as a save holds a shared tensor once."""
    return all(any(map(item.agrees_with, theirs)) for item in ours)


def _correlation(a: Sequence[float], b: Sequence[float]) -> float:
    # Importing `statistics` would cost every command several milliseconds.
    a, b = ([value - sum(values) / len(values) for value in values] for values in (a, b))
    products = (sum(x * y for x, y in zip(*pair, strict=True)) for pair in ((a, b), (a, a), (b, b)))
    return next(products) / sqrt(next(products) * next(products))
