"""Sends each model use once per session and again after a swap, and each failure once."""

from collections import Counter, defaultdict

from inference_events.records.privacy import bare_behavior
from inference_events.sender.tallies import Subject

# Code that reports two models of one behavior in turn would otherwise never stop sending.
MAX_REPEATS = 5

# A model file's hash and a device.
Use = tuple[str | None, str | None]


class Session:
    def __init__(self) -> None:
        # These three go by a behavior's hash.
        self._current: dict[str, Use] = {}
        self._sent: dict[str, Counter[Use]] = defaultdict(Counter)
        self._failures: dict[str, set[tuple[str | None, str]]] = {}
        self._subjects: dict[str, Subject] = {}

    def is_news(self, subject: Subject) -> bool:
        behavior, use = subject.behavior_hash, _use(subject)
        return self._current.get(behavior) != use and self._sent[behavior][use] < MAX_REPEATS

    def note(self, subject: Subject) -> None:
        behavior, use = subject.behavior_hash, _use(subject)
        self._sent[behavior][use] += self._current.get(behavior) != use
        self._current[behavior] = use

    def measure(self, behavior: str, subject: Subject) -> None:
        """`Driver?team=0` and `Driver?team=1` may each run a model of their own."""
        self._subjects[behavior] = self._subjects[bare_behavior(behavior)] = subject

    def subject_of(self, behavior: str) -> Subject | None:
        return self._subjects.get(behavior) or self._subjects.get(bare_behavior(behavior))

    def has_failed(self, subject: Subject, reason: str) -> bool:
        return (subject.file_sha256, reason) in self._failures.get(subject.behavior_hash, ())

    def has_any_failure(self, behavior_hash: str) -> bool:
        return behavior_hash in self._failures

    def note_failure(self, subject: Subject, reason: str, *, is_queued: bool) -> None:
        """One that was dropped may be told again."""
        failures = self._failures.setdefault(subject.behavior_hash, set())
        if is_queued:
            failures.add((subject.file_sha256, reason))


def _use(subject: Subject) -> Use:
    return subject.file_sha256, subject.inference_device
