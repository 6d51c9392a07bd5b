"""Asking a store for the runs, steps and scores of some models."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from inference_events.event_store import EventStore
from inference_events.models.builder import LoadedModel
from inference_events.records.evidence import Compared, Evidence
from inference_events.records.privacy import bare_behavior
from inference_events.records.training_terms import Kin
from inference_events.store.catalog.weights import unstored_kin
from inference_events.store.evidence import ScoreChoice, as_rows, evidence, pair
from inference_events.store.portable import to_sql

# Each hash and each kin is a part of a statement, of which SQLite takes 500.
_PARTS_AT_ONCE = 200


class Inquiry:
    """About some models, of which none need be stored. Nothing is written.

    `scores` has the score that the user has named for a behavior.
    """

    def __init__(
        self, store: EventStore, models: Iterable[LoadedModel], scores: Mapping[str, str] | None
    ) -> None:
        self._store = store
        self._scores = {bare_behavior(name): score for name, score in (scores or {}).items()}
        self._pairs: dict[tuple[str | None, ...], Compared] = {}
        weights = {model.record.hash: model.weights for model in models}
        with store.reading() as tx:
            self._kin = unstored_kin(tx, weights)

    def score_of(self, behavior: str | None) -> str | None:
        return self._scores.get(behavior or "")

    def evidence(self, hashes: Iterable[str], score: str | None = None) -> dict[str, Evidence]:
        """For those that are in a stored run. The statement is slow, so it takes many at once."""
        found: dict[str, Evidence] = {}
        for batch in self._batches(hashes):
            asked = evidence(as_rows(batch), self._choice(score), self._kin_of(batch))
            rows = self._store.query(*to_sql(asked.select().where(asked.c.position == 1)))
            found |= {row["model_hash"]: Evidence.model_validate(row) for row in rows}
        return found

    def compared(self, old: str, new: str, score: str | None = None) -> Compared:
        if (old, new, score) not in self._pairs:
            asked = pair(old, new, self._choice(score), self._kin_of([old, new]))
            rows = {row["model_hash"]: row for row in self._store.query(*to_sql(asked))}
            found = {key: Evidence.model_validate(row) for key, row in rows.items()}
            trend = rows[new]["trend"] if new in rows else None
            both = Compared(old=found.get(old), new=found.get(new), trend=trend)
            self._pairs[old, new, score] = both
        return self._pairs[old, new, score]

    def _choice(self, score: str | None) -> ScoreChoice:
        hashed = self._store.privacy.hash
        return ScoreChoice(score, {hashed(name): own for name, own in self._scores.items()})

    def _kin_of(self, hashes: Sequence[str]) -> list[Kin]:
        return [item for key in hashes for item in self._kin.get(key, ())]

    def _batches(self, hashes: Iterable[str]) -> Iterator[list[str]]:
        batch, parts = [], 0
        for key in dict.fromkeys(hashes):
            batch.append(key)
            parts += 1 + len(self._kin.get(key, ()))
            if parts >= _PARTS_AT_ONCE:
                yield batch
                batch, parts = [], 0
        if batch:
            yield batch
