"""A named state of a game."""

from typing import Annotated
from uuid import UUID

from pydantic import Field

from inference_events.records.base import Count, Hash, Id, Items, Key, Record, Time
from inference_events.records.findings import Verdict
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
