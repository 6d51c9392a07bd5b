"""A named state of a game."""

from collections.abc import Iterable
from typing import Annotated
from uuid import UUID

from pydantic import Field

from inference_events.records.base import Count, Hash, Id, Items, Key, Record, Text, Time
from inference_events.records.findings import Severity, Verdict
from inference_events.records.model import ModelHash


class ReleaseAgent(Record):
    """All agents of a release that have one behavior and one model."""

    behavior_hash: Hash
    # Null if the model is missing or cannot be read, and `sha256:` if only its file is known.
    model_hash: ModelHash | None
    architecture_hash: Hash | None
    spec_id: Id | None
    agent_count: Count | None
    verdict: Verdict
    is_compared: bool
    is_swapped_in: bool


class ReleaseFinding(Record):
    """An error or a warning. That of a scene or a script which cannot be read has no behavior."""

    behavior_hash: Hash | None
    model_hash: ModelHash | None
    location_hash: Hash
    code: Key
    severity: Severity
    message: Text
    culprit_hash: Hash | None


def in_order(findings: Iterable[ReleaseFinding]) -> tuple[ReleaseFinding, ...]:
    """Errors come first."""
    return tuple(sorted(findings, key=lambda item: (item.severity, item.model_dump_json())))


class Release(Record):
    game_hash: Hash
    release: Key
    commit_id: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")] | None
    released_at: Time
    # Stands for the commit and the folders in it that were read. Null if a checkout was read.
    tree_id: Id | None
    unread_files: Count
    agents: Items[ReleaseAgent]
    event_ids: Items[UUID] = ()
    # Null if it was stored before format 0010, which kept only its verdicts.
    findings: Items[ReleaseFinding] | None = None
