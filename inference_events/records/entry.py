"""An event in the form that it is written in: an id, a time, and a profile that many share."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from inference_events.errors import InputError, Reason
from inference_events.ids import digest
from inference_events.records import InferenceEvent
from inference_events.times import format_time

_SPEC_FIELDS = {"spec_origin", "action_spec", "observation_specs", "actuators"}


class Profile:
    """All of `event` but its id and time. `extra_labels` yield to the event's own."""

    __slots__ = ("content_id", "event", "id", "labels", "model_id", "spec_id")

    def __init__(self, event: InferenceEvent, extra_labels: Mapping[str, str] | None = None):
        self.event = event
        self.labels = dict(sorted({**(extra_labels or {}), **event.labels}.items()))
        # Defaults are left out, so that a field which a later release adds changes no id.
        self.model_id = digest(event.model.model_dump_json(exclude_defaults=True))
        self.spec_id = digest(event.model_dump_json(include=_SPEC_FIELDS, exclude_defaults=True))
        self.content_id = digest(*self.columns().values())
        self.id = digest(self.content_id, self.labels)

    def columns(self) -> dict[str, object]:
        event, runtime, training = self.event, self.event.runtime, self.event.training
        return {
            "model_id": self.model_id,
            "spec_id": self.spec_id,
            "origin": event.origin,
            "behavior_hash": event.behavior_hash,
            "inference_device": event.inference_device,
            "runtime": runtime and runtime.name,
            "runtime_version": runtime and runtime.version,
            "run_hash": training and training.run_hash,
            "training_step": training and training.step,
            "training_reward": training and training.reward,
        }


class Entry(NamedTuple):
    """An entry without a time takes that of its transaction."""

    event_id: str
    occurred_at: str | None
    profile: Profile

    @classmethod
    def of(cls, event: InferenceEvent) -> Self:
        return cls(str(event.event_id), format_time(event.occurred_at), Profile(event))


class Known(NamedTuple):
    """What the store has under an id. Of a pruned event it has only the id."""

    occurred_at: str | None = None
    content_id: int | None = None
    labels: dict[str, str] | None = None
    origin: str | None = None
    behavior_hash: str | None = None
    training_step: int | None = None
    training_reward: float | None = None

    @classmethod
    def of(cls, entry: Entry, now: str) -> Self:
        profile, event = entry.profile, entry.profile.event
        step, reward = (
            (event.training.step, event.training.reward) if event.training else (None,) * 2
        )
        facts = profile.content_id, profile.labels, event.origin, event.behavior_hash
        return cls(entry.occurred_at or now, *facts, step, reward)

    @property
    def is_pruned(self) -> bool:
        return self.occurred_at is None

    def contradicts(self, entry: Entry) -> bool:
        """Whether the entry states something else. What it leaves unsaid is no conflict."""
        event = entry.profile.event
        # The ids of other origins come from content, and their times from the first sighting.
        if self.is_pruned or not {self.origin, event.origin} & {"record", "log"}:
            return False
        return (
            self.content_id != entry.profile.content_id
            or entry.occurred_at not in (None, self.occurred_at)
            or not event.labels.items() <= (self.labels or {}).items()
        )


def conflict(event_id: str) -> InputError:
    problem = f"reuses the id {event_id} of a stored event, with other content"
    return InputError(Reason.CONFLICT, problem, "Give each event an id of its own.")
