"""`ingest --parent`: what a model was made from, where its weights cannot show that."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from inference_events.checks.diff.sides import from_store, is_hash_prefix, original_named
from inference_events.event_store import EventStore
from inference_events.ingest.batch import SCANS, Batch
from inference_events.ingest.search import expanded
from inference_events.models.builder import load_model
from inference_events.records.errors import InputError, Reason
from inference_events.records.weights import Weights
from inference_events.store.catalog import weights


class Parentage(NamedTuple):
    """That these models come from one original."""

    model_hashes: list[str]
    original: str
    weights: Weights | None


def read_parentage(store: EventStore, arguments: Sequence[str], parent: str) -> Parentage:
    """Raises `InputError`, so that a slip stores nothing."""
    if is_hash_prefix(parent):
        original, own = from_store(store, parent).model.hash, None
    else:
        original, own = original_named(parent)
    hashes = []
    for path in expanded(arguments):
        if os.path.isdir(path):
            advice = "Name the model files that were made from that parent."
            raise InputError(Reason.INVALID_VALUE, "is a folder, which has no parent", advice).at(
                path
            )
        hashes.append(load_model(Path(path)).record.hash)
        if hashes[-1] == original:
            advice = "Give the checkpoint that it was made from."
            raise InputError(Reason.INVALID_VALUE, "cannot be its own parent", advice).at(path)
    return Parentage(hashes, original, own)


def store_parentage(batch: Batch, parentage: Parentage) -> None:
    with batch.commit(SCANS) as commit:
        # The parent may be an export, which only its weights tie to a checkpoint.
        weights.add(commit.tx, {parentage.original: parentage.weights})
        weights.state_parents(commit.tx, dict.fromkeys(parentage.model_hashes, parentage.original))
