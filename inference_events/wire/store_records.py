"""What a store holds beside its events, as an export spells it.

Every line of an export was once an event, and programs rely on that. So these records ride on the
first lines, and get lines of their own only in a store with fewer events than they need.
"""

import re
from collections.abc import Callable
from typing import Any
from uuid import UUID

from inference_events.records import Hash, Record, Severity, Time, validating
from inference_events.records.base import Count, Id, Key, Text
from inference_events.records.errors import InputError, Reason
from inference_events.records.model import ModelHash
from inference_events.records.origins import COLLECTOR
from inference_events.records.privacy import Privacy
from inference_events.records.release import Release
from inference_events.records.run import ModelBias, ModelParent, ModelWeights, Run

KEY = "store_records"
OWN_LINE_START = b'{"%b":' % KEY.encode()

_NAME_HASH = re.compile(r"\b[0-9a-f]{64}\b")


class Project(Record):
    project_hash: Hash
    game_hash: Hash
    is_current: bool
    last_seen: Time


class Finding(Record):
    event_id: UUID | None
    project_hash: Hash
    location_hash: Hash
    behavior_hash: Hash
    code: Key
    severity: Severity
    message: Text
    found_at: Time
    culprit_hash: Hash | None = None
    model_hash: ModelHash | None = None


class FileName(Record):
    model_hash: ModelHash
    file_name_hash: Hash


class Rejection(Record):
    fingerprint: Id
    source_hash: Hash
    location_hash: Hash
    reason: Key
    detail: str
    line: Count | None
    rejected_at: Time
    resolved_at: Time | None
    game_hash: Hash | None
    release: Key | None
    platform: Key | None = None


class StoreRecords(Record):
    hash_key_id: str | None = None
    projects: tuple[Project, ...] = ()
    findings: tuple[Finding, ...] = ()
    rejections: tuple[Rejection, ...] = ()
    releases: tuple[Release, ...] = ()
    runs: tuple[Run, ...] = ()
    model_biases: tuple[ModelBias, ...] = ()
    model_weights: tuple[ModelWeights, ...] = ()
    model_parents: tuple[ModelParent, ...] = ()
    file_names: tuple[FileName, ...] = ()
    # Each is hashed anew, so a name can only ever stand behind its own hash.
    names: tuple[str, ...] = ()


def read_records(content: object, privacy: Privacy) -> StoreRecords:
    with validating("export", "Export it again."):
        records = StoreRecords.model_validate(content)
        if records.hash_key_id == privacy.hash_key_id:
            return records
        return StoreRecords.model_validate(
            _rehashed(records.model_dump(), second_step(records.hash_key_id, privacy))
        )


def second_step(hash_key_id: str | None, privacy: Privacy) -> Callable[[str], str]:
    """What turns hashes that were made under one key into this store's."""
    if hash_key_id == privacy.hash_key_id:
        return str
    if hash_key_id is None:
        return privacy.rehash
    problem = "has names that were hashed under a secret key which this store does not have"
    advice = "Ingest it into a store with the same INFERENCE_EVENTS_HASH_KEY."
    raise InputError(Reason.INVALID_VALUE, problem, advice)


def _rehashed(value: Any, rehash: Callable[[str], str], key: str = "") -> Any:
    def within(text: Any) -> Any:
        return (
            _NAME_HASH.sub(lambda found: rehash(found[0]), text) if isinstance(text, str) else text
        )

    if key == "settings":
        return {within(name): within(item) for name, item in value.items()}
    if isinstance(value, dict):
        return {name: _rehashed(item, rehash, name) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_rehashed(item, rehash) for item in value]
    is_of_a_name = key.endswith("_hash") and key not in ("model_hash", "architecture_hash")
    return rehash(value) if value and is_of_a_name and value != COLLECTOR else value
