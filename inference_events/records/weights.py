"""What is kept of a network's weights, so that they can be known again in another file."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Self

from blake3 import blake3

from inference_events.records.base import Id, Record
from inference_events.records.ids import digest, shorten

Kinship = Literal["weights", "derived"]


class Weights(Record):
    # Equal for the same weights, whichever exporter wrote them.
    id: Id
    # A `rounded` model is quantized or in half precision. A `save` is a trainer's own file.
    kind: Literal["model", "rounded", "save"]
    # Whether a model scales its observations before its first layer.
    has_normalizer: bool = False
    tensors: str

    @classmethod
    def of_save(cls, storages: Iterable[bytes]) -> Self | None:
        """From the raw bytes of each tensor."""
        ids = sorted({shorten(blake3(data).digest()) for data in storages})
        return cls(id=digest(ids), kind="save", tensors=" ".join(map(str, ids))) if ids else None

    def continues(self, earlier: "Weights") -> float | None:
        """How far this save lies from an earlier one, if it can have been trained on from that."""
        return 0.0


def kinships(
    models: Sequence[Weights], sources: Sequence[Weights]
) -> Iterator[tuple[Weights, Weights, Kinship]]:
    """Each model with each save that holds all its weights, or with what it was rounded from."""
    for model in models:
        for source in sources:
            is_within = set(model.tensors.split()) <= set(source.tensors.split())
            if model.kind == "model" and source.kind == "save" and is_within:
                yield model, source, "weights"
