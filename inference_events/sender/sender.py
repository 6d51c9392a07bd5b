"""The sender for Python programs, such as game servers and evaluation scripts."""

import hashlib
import logging
import os
import secrets
import sys
import threading
import time
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Self

import msgspec
from platformdirs import user_state_path

from inference_events.records import Device, InferenceEvent, ids
from inference_events.records.errors import reading
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.records.times import format_time, now
from inference_events.sender.courier import Courier
from inference_events.sender.endpoint import Endpoint
from inference_events.sender.queue import Queue
from inference_events.sender.session import Session
from inference_events.wire.decoder import Decoder

_PLATFORM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)

_log = logging.getLogger(__name__)


class Sender:
    """Puts events into a queue on disk, from which a thread sends them. No call waits for the
    network but `flush` and `close`. What is left at the end is sent by the next run.

    A sender is one session. `key` is by default the first of `INFERENCE_EVENTS_RECORD_KEY`, or
    else of `INFERENCE_EVENTS_WRITE_KEY`, and `queue` a folder for this URL among the user's own.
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
    ) -> None:
        endpoint = Endpoint(url, key)
        self.session_id = secrets.token_hex(16)
        # Under the public key. The collector adds its own secret step.
        self._hash = Privacy().hash
        self._launch = {"game_hash": game and self._hash(game), "session_id": self.session_id}
        self._launch |= {"release": release, "platform": platform}
        self._labels = dict(labels or {})
        self._session, self._lock = Session(), threading.Lock()
        self._decoder = Decoder(Privacy(), {})
        own_folder = user_state_path("inference-events", False) / self._hash(endpoint.url)[:16]
        with reading(folder := Path(queue or own_folder).absolute()):
            self._queue = Queue(folder, max_queued)
        self._courier = Courier(endpoint, self._queue)
        self._dropped, self._is_dropping = 0, False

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
        """Say that a behavior runs this model file now. Only a first use and a swap are sent.

        False if the event had to be dropped. Raises `InputError` for a file or a value.
        """
        with reading(model):
            status = os.stat(model)
            file_sha256 = _sha256(os.path.abspath(model), status.st_size, status.st_mtime_ns)
        behavior, use = bare_behavior(behavior), (file_sha256, device)
        with self._lock:
            if self._session.is_news(behavior, use):
                event = self._launch | {
                    "event_id": ids.timely_id(time.time_ns() // 10**6, secrets.randbits(80)),
                    "occurred_at": format_time(now()),
                    "behavior_hash": self._hash(behavior),
                    "file_sha256": file_sha256,
                    "inference_device": device,
                    "agent_count": agent_count,
                    "labels": self._labels | dict(labels or {}),
                }
                text = msgspec.json.encode(event, enc_hook=str)
                self._decoder.read(text)  # Its caller should hear of a bad value, and not a log.
                if not self._add(text):
                    return False
            self._session.note(behavior, use)
        return True

    def send(self, event: InferenceEvent) -> bool:
        """Send a whole event, which needs the record key. False if it had to be dropped."""
        with self._lock:
            return self._add(event.model_dump_json().encode())

    @property
    def counts(self) -> dict[str, int]:
        """How many events were `stored`, `duplicate`, `rejected` and `dropped` so far."""
        answered = {key: self._courier.counts[key] for key in ("stored", "duplicate", "rejected")}
        return answered | {"dropped": self._dropped}

    def flush(self, timeout: float = 10) -> bool:
        """Wait until the collector has answered for every event so far. False if it has not."""
        return self._courier.flush(timeout)

    def close(self, timeout: float = 10) -> bool:
        """`flush`, and stop."""
        is_flushed = self.flush(timeout)
        self._courier.stop()
        if not is_flushed:
            _log.warning("Events are still in %s. The next run sends them.", self._queue.folder)
        return is_flushed

    def _add(self, event: bytes) -> bool:
        try:
            problem = None if self._queue.add(event) else "is full"
        except OSError as error:
            problem = f"cannot be written ({error.strerror})"
        if problem and not self._is_dropping:
            _log.warning("%s: %s, so events are dropped.", self._queue.folder, problem)
        self._is_dropping = problem is not None
        self._dropped += self._is_dropping
        self._courier.wake()
        return problem is None


@lru_cache(maxsize=1024)
def _sha256(path: str, *_stamp: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
