"""What a store knows of the training of the models that are checked or compared."""

from typing import NamedTuple

from inference_events.event_store import EventStore
from inference_events.models.builder import LoadedModel
from inference_events.records.evidence import Evidence, Trend
from inference_events.store.catalog.weights import unstored_kin
from inference_events.store.evidence import ScoreChoice, pair
from inference_events.store.portable import to_sql


class Compared(NamedTuple):
    old: Evidence | None
    new: Evidence | None
    # None unless both have scores that mean the same. With two kinds of score, it is by `reward`.
    trend: Trend | None


def compared(
    store: EventStore, old: LoadedModel | None, new: LoadedModel, score: str | None = None
) -> Compared:
    """Neither model need be stored, and nothing is written."""
    hashes = old.record.hash if old else None, new.record.hash
    with store.reading() as tx:
        kin = unstored_kin(tx, {item.record.hash: item.weights for item in (old, new) if item})
    rows = store.query(*to_sql(pair(*hashes, ScoreChoice(score), kin)))
    before, after = (next((r for r in rows if r["model_hash"] == key), None) for key in hashes)
    return Compared(
        Evidence.model_validate(before) if before else None,
        Evidence.model_validate(after) if after else None,
        after["trend"] if after else None,
    )
