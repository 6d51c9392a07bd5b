"""A cache that is bounded by the size of its keys, as a line may be a megabyte long."""

from collections.abc import Callable
from typing import Any

from inference_events.files.limits import MIB

_OVERHEAD_BYTES = 64


class Memo(dict[bytes, Any]):
    """What raw values were read as. It forgets them all once they fill its room.

    A key that it lacks is given to `read`. Without that, the result is None.
    """

    def __init__(self, read: Callable[[bytes], Any] | None = None, room_bytes: int = MIB) -> None:
        self._read, self._room_bytes, self._used_bytes = read, room_bytes, 0

    def __missing__(self, raw: bytes) -> Any:
        return self.keep(raw, self._read(raw)) if self._read else None

    def keep(self, raw: bytes, value: Any) -> Any:
        self._used_bytes += len(raw) + _OVERHEAD_BYTES
        if self._used_bytes > self._room_bytes:
            self.clear()
            self._used_bytes = 0
        self[raw] = value
        return value
