"""A model's weights, apart from the graph that an exporter wrote around them."""

from inference_events.models.formats.graph import ModelFile
from inference_events.records.ids import digest, shorten
from inference_events.records.weights import Weights


def weights_of(file: ModelFile) -> Weights | None:
    ids = sorted({shorten(item.digest) for item in file.weights if item.count > 1})
    return (
        Weights(id=digest("m", ids), kind="model", tensors=" ".join(map(str, ids))) if ids else None
    )
