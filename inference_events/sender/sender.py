"""The sender for Python programs, such as game servers and evaluation scripts."""

import hashlib
import logging
import os
import secrets
import sys
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Self, SupportsFloat, SupportsIndex

import msgspec
from platformdirs import user_state_path

from inference_events.records import Device, InferenceEvent
from inference_events.records.errors import reading
from inference_events.records.health import FAILURE, MAX_VALUE, FailureReason
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.sender import arguments
from inference_events.sender.decision import Decision
from inference_events.sender.endpoint import Endpoint
from inference_events.sender.outbox import Outbox
from inference_events.sender.queue import Queue
from inference_events.sender.session import Session
from inference_events.sender.tallies import Subject

_PLATFORM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
_OF_LOADING = ("model-missing", "load-failed")
# Sending competes with the model for the interpreter. In a short match, the few decisions that it
# slows would be enough to make the model look slow.
_USE_WAITS_SECONDS = 1

_log = logging.getLogger(__name__)
# Under the public key. The collector adds its own secret step.
_hash = Privacy().hash


class Sender:
    """Puts events into a queue on disk, from which a thread sends them. No call waits for the
    network but `flush` and `close`. What is left at the end is sent by the next run.

    A sender is one session. `key` is by default the first of `INFERENCE_EVENTS_RECORD_KEY`, or
    else of `INFERENCE_EVENTS_WRITE_KEY`, and `queue` a folder for this URL among the user's own.
    Outcomes and decisions are sent as summaries, every `summary_seconds` and at the end.
    Any thread may use it, but a process that forks must make its own.
    """

    def __init__(
        self,
        url: str,
        key: str | None = None,
        *,
        game: str | None = None,
        release: str | None = None,
        platform: str | None = _PLATFORM,
        labels: Mapping[str, str] | None = None,
        queue: str | os.PathLike[str] | None = None,
        max_queued: int = 100_000,
        summary_seconds: float = 180,
    ) -> None:
        endpoint = Endpoint(url, key)
        if not (isinstance(summary_seconds, int | float) and summary_seconds > 0):
            raise arguments.wrong("summary_seconds is not above 0", "Give a number, such as 180.")
        self.session_id = secrets.token_hex(16)
        launch: dict[str, object] = {"game_hash": game and _hash(game), "release": release}
        launch |= {"platform": platform, "session_id": self.session_id}
        self._labels = dict(labels or {})
        self._session = Session()
        self._warned: set[str] = set()
        own_folder = user_state_path("inference-events", False) / _hash(endpoint.url)[:16]
        with reading(folder := Path(queue or own_folder).absolute()):
            on_disk = Queue(folder, max_queued)
        self._outbox = Outbox(endpoint, on_disk, launch, summary_seconds)
        self._is_closed = False
        weakref.finalize(self, self._outbox.end).atexit = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def report(
        self,
        behavior: str,
        model: str | os.PathLike[str],
        *,
        device: Device | None = None,
        agent_count: int | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> bool:
        """Say that a behavior has loaded this model file, and runs it now. Only a first use and a
        swap are sent. Later outcomes and decisions belong to this model, device and labels.

        False if the event had to be dropped. Raises `InputError` for a file or a value.
        """
        with reading(model):
            subject = self._subject(behavior, _sha256(model), device, labels)
        session, outbox = self._session, self._outbox
        with outbox.lock:
            is_news = session.is_news(subject)
            if is_news or subject != session.subject_of(behavior):
                event = outbox.event(subject, {"agent_count": agent_count})
                arguments.check_use(event)
            session.measure(behavior, subject)
            if is_news and not outbox.add(event, _USE_WAITS_SECONDS):
                return False
            session.note(subject)
        return True

    def outcome(self, behavior: str, name: str, value: SupportsFloat) -> None:
        """One value for an episode or a match. NaN and infinities get a warning, and no error."""
        name, number = arguments.as_name(name), arguments.as_number(value)
        subject = self._measured(behavior)
        if not abs(number) <= MAX_VALUE:
            self._warn(f"{name}: an outcome that is NaN, infinite or beyond 1e100 is left out.")
        elif subject:
            with self._outbox.lock:
                self._outbox.tallies.add_outcome(subject, name, number)

    def decision(self, behavior: str, *, observation_size: SupportsIndex | None = None) -> Decision:
        """Times a `with` block as one run of the model. An exception in it is a failure."""
        size = None if observation_size is None else arguments.as_size(observation_size)
        subject = self._measured(behavior)
        return Decision(partial(self._decided, subject, size), partial(self._raised, subject, size))

    def failure(
        self,
        behavior: str,
        reason: FailureReason,
        model: str | os.PathLike[str] | None = None,
        *,
        device: Device | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> bool:
        """Sent once for each behavior, model and reason. False if it had to be dropped.

        `model` need not exist. Without it, a failure after loading is of the latest `report`.
        """
        arguments.check_reason(reason)
        file_sha256 = None
        with suppress(OSError, ValueError):
            file_sha256 = _sha256(model) if model else None
        subject = self._subject(behavior, file_sha256, device, labels)
        # The model in use has loaded, so it is not the one that did not.
        if (latest := self._session.subject_of(behavior)) is not None:
            if not model and reason not in _OF_LOADING:
                subject = subject._replace(file_sha256=latest.file_sha256)
            if device is None and subject.file_sha256 == latest.file_sha256:
                subject = subject._replace(inference_device=latest.inference_device)
            if labels is None:
                subject = subject._replace(labels=latest.labels)
        if not self._session.has_failed(subject, reason):
            arguments.check_use(self._outbox.event(subject._replace(file_sha256="0" * 64), {}))
        return self._fail(subject, reason)

    def send(self, event: InferenceEvent) -> bool:
        """Send a whole event, which needs the record key. False if it had to be dropped."""
        with self._outbox.lock:
            return self._outbox.add(event.model_dump_json().encode())

    @property
    def counts(self) -> dict[str, int]:
        """How many events were `stored`, `duplicate`, `rejected` and `dropped` so far."""
        counts = self._outbox.courier.counts
        answered = {key: counts[key] for key in ("stored", "duplicate", "rejected")}
        return answered | {"dropped": self._outbox.dropped}

    def flush(self, timeout: float = 10) -> bool:
        """Make summaries now, and wait until the collector has answered for every event so far.

        False if it has not.
        """
        self._outbox.summarize()
        return self._outbox.courier.flush(timeout)

    def close(self, timeout: float = 10) -> bool:
        """`flush`, and stop. With a `timeout` of 0, one last try goes on in the background."""
        self._is_closed = True
        is_flushed = self.flush(timeout)
        self._outbox.end()
        if is_flushed:
            self._outbox.join(timeout)
        elif timeout:
            folder = self._outbox.queue.folder
            _log.warning("Events are still in %s. The next run sends them.", folder)
        return is_flushed

    def _subject(
        self,
        behavior: str,
        file_sha256: str | None,
        device: Device | None,
        labels: Mapping[str, str] | None,
    ) -> Subject:
        all_labels = msgspec.json.encode(self._labels | dict(labels or {}), enc_hook=str)
        return Subject(_hash(bare_behavior(behavior)), file_sha256, device, all_labels)

    def _measured(self, behavior: str) -> Subject | None:
        if self._is_closed:
            self._warn("The sender is closed, so outcomes and decisions are left out.")
            return None
        subject = self._session.subject_of(behavior)
        # A game that plays on after a failed load must not crash here, of all places.
        if subject is None and not self._session.has_any_failure(_hash(bare_behavior(behavior))):
            advice = "Call `report` with its model first."
            raise arguments.wrong("The behavior has no model yet", advice, behavior)
        return subject

    def _decided(
        self, subject: Subject | None, size: int | None, milliseconds: float, is_finite: bool | None
    ) -> None:
        if subject:
            with self._outbox.lock:
                self._outbox.tallies.add_decision(subject, size, milliseconds, is_finite)

    def _raised(self, subject: Subject | None, size: int | None) -> None:
        if subject:
            self._fail(subject, "inference-error")
            if size is not None:  # A wrong size is the likeliest cause.
                with self._outbox.lock:
                    self._outbox.tallies.add_size(subject, size)

    def _fail(self, subject: Subject, reason: FailureReason) -> bool:
        outbox = self._outbox
        with outbox.lock:
            if self._session.has_failed(subject, reason):
                return True
            is_queued = outbox.add(outbox.event(subject, {"kind": FAILURE, "reason": reason}))
            self._session.note_failure(subject, reason, is_queued=is_queued)
            return is_queued

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            _log.warning("%s", message)


def _sha256(model: str | os.PathLike[str]) -> str:
    status = os.stat(model)
    return _hash_file(os.path.abspath(model), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=1024)
def _hash_file(path: str, *_stamp: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
