"""The events that wait for a collector, one in each file.

Sending an event twice does no harm, so several processes can share a folder without any lock.
"""

import logging
import os
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

_SUFFIX = ".event"

_log = logging.getLogger(__name__)


class Queue:
    def __init__(self, folder: Path, max_events: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._max_events = folder, max_events
        self._count = 0
        self.names()

    def add(self, event: bytes) -> bool:
        """False if the queue is full."""
        if self._count >= self._max_events:
            return False
        path = self.folder / f"{time.time_ns():020}-{secrets.token_hex(8)}.part"
        path.write_bytes(event)
        path.replace(path.with_suffix(_SUFFIX))
        self._count += 1
        return True

    def names(self) -> list[str]:
        """The oldest first."""
        self.folder.mkdir(parents=True, exist_ok=True)
        names = sorted(name for name in os.listdir(self.folder) if name.endswith(_SUFFIX))
        self._count = len(names)
        return names

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        """Without those that another process has sent, or a power cut has spoiled."""
        events = {}
        for name in names:
            try:
                event = (self.folder / name).read_bytes()
                msgspec.json.decode(event, type=dict)
                events[name] = event
            except FileNotFoundError:
                pass
            except (msgspec.DecodeError, UnicodeDecodeError):
                _log.warning("%s: is damaged, so its event is lost.", self.folder / name)
                self.remove([name])
        return events

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            # Windows refuses while another process reads it. Then that one removes it.
            with suppress(FileNotFoundError, PermissionError):
                (self.folder / name).unlink()
                self._count -= 1
