"""An event in the form that the store takes, cut into what it shares and what is its own.

A log of a million events has a few thousand contents, so each is validated and hashed once.
"""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, Self

import msgspec

from inference_events.records import InferenceEvent
from inference_events.records.ids import digest, digest_json
from inference_events.records.model import NO_FILE
from inference_events.records.origins import USE
from inference_events.records.times import format_time

Spelling = Literal["whole", "short", "unity"]

_VARYING = digest("labels vary")
_SPEC_FIELDS = {"spec_origin", "action_spec", "observation_specs", "actuators"}


class Content:
    """All of an event but its id, time, labels, session and agent count.

    `game_hash` and `release` are defaults, for an event that states none.
    """

    def __init__(
        self,
        event: InferenceEvent,
        game_hash: str | None = None,
        release: str | None = None,
        kind: str = USE,
    ) -> None:
        self.event, self.kind = event, kind
        self.names: tuple[str, ...] = ()  # Clear texts that came with it, behind its hashes.
        # Of its line: the event before this store's secret key and any defaults, its spelling,
        # and those of its keys that only another spelling has.
        self.stated = event
        self.spelling: Spelling = "whole"
        self.ignored_keys: tuple[str, ...] = ()
        model, runtime, training = event.model, event.runtime, event.training
        # Defaults are left out, so that a field which a later release adds changes no id.
        specs = event.model_dump_json(include=_SPEC_FIELDS, exclude_defaults=True)
        facts: dict[str, Any] = {
            "model_id": (
                None if model.is_unknown else digest(model.model_dump_json(exclude_defaults=True))
            ),
            "spec_id": event.spec_origin and digest(specs),
            "origin": event.origin,
            "behavior_hash": event.behavior_hash,
            "inference_device": event.inference_device,
            "runtime": runtime and runtime.name,
            "runtime_version": runtime and runtime.version,
            "run_hash": training and training.run_hash,
            "training_step": training and training.step,
            "training_reward": training and training.reward,
        }
        self.file_sha256 = None if model.file_sha256 == NO_FILE else model.file_sha256
        shipping = {
            "file_sha256": self.file_sha256 if model.is_unknown else None,
            "game_hash": event.game_hash or game_hash,
            "release": event.release or release,
            "platform": event.platform,
        }
        self.columns: dict[str, Any] = facts | shipping
        # Format 0001 had only these facts, and its events must keep their ids.
        self.id = self.gameless_id = digest(*facts.values())
        if any(shipping.values()):
            self.id = digest(self.id, *shipping.values())
        if kind != USE:
            self.id = digest(self.id, kind)

    @cached_property
    def stated_id(self) -> int:
        """The same in any store. The origin is left out, as it tells only by which way it came."""
        left_out = {"event_id", "occurred_at", "origin"}
        return digest(self.stated.model_dump_json(exclude=left_out, exclude_defaults=True))

    def setup_id(self, labels: "LabelSet", *, labels_vary: bool) -> int:
        """Of the events that have this content and share these labels. A stored format."""
        if self.id != self.gameless_id:
            return self.id ^ digest_json(labels.ascii_text) ^ (_VARYING if labels_vary else 0)
        whole = digest_json(f"[{self.id}, {labels.ascii_text}]")
        return digest(whole) if labels_vary else whole


class LabelSet:
    """An event's labels. `stated` are its own, and `values` has the defaults too."""

    __slots__ = ("ascii_text", "stated", "text", "values")

    def __init__(self, stated: Mapping[str, str], defaults: Mapping[str, str] | None = None):
        self.stated = stated
        self.values = dict(sorted(({**defaults, **stated} if defaults else stated).items()))
        # Both are spelled as `json.dumps` would, which takes several times as long.
        self.text = msgspec.json.format(msgspec.json.encode(self.values), indent=0).decode()
        is_plain = self.text.isascii() and "\x7f" not in self.text
        self.ascii_text = self.text if is_plain else json.dumps(self.values)


class Copy(msgspec.Struct, gc=False):
    """An event without an id is the `number`th of its log or request to say just this.

    It `is_out_of_order` if other times have come between it and the one before.
    """

    first_id: str
    number: int
    is_out_of_order: bool


class Entry(msgspec.Struct, gc=False):
    """A time that is None becomes that of the transaction which stores the entry."""

    event_id: str
    occurred_at: str | None
    content: Content
    labels: LabelSet
    session_id: str | None = None
    agent_count: int | None = None
    recorded_at: str | None = None
    # The time and the id that it came with, where it has been given others.
    stated_at: str | None = None
    stated_id: str | None = None
    copy: Copy | None = None
    # It is from another store or from the studio's own code, and keeps even a time to come.
    may_be_ahead: bool = False
    # The values of the fields that only its kind has, in the order of its stream's row.
    own: tuple[Any, ...] = ()

    @classmethod
    def of(cls, event: InferenceEvent) -> Self:
        own = str(event.event_id), format_time(event.occurred_at)
        labels = LabelSet(event.labels)
        return cls(
            *own, Content(event), labels, event.session_id, event.agent_count, may_be_ahead=True
        )
