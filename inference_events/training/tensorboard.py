"""TensorBoard's event files, after TensorFlow's `record_writer.h` and `event.proto`.

A record is a length of 8 bytes, its checksum, an `Event`, and that one's checksum.
"""

import logging
import math
import os
import re
import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, BinaryIO

from inference_events.files import DISK
from inference_events.files.limits import MIB
from inference_events.records.errors import InputError, Reason, reading
from inference_events.records.times import LATEST_SECONDS

MAX_STEP = 10**14

_log = logging.getLogger(__name__)
_HEADER, _CHECKSUM = struct.Struct("<QI"), struct.Struct("<I")
_MAX_RECORD_BYTES = MIB  # A longer one is a picture or a graph, and is passed over.
_FLOAT32 = 1


@dataclass
class Log:
    """The event files of one folder. Times are Unix seconds."""

    # When each file was begun, in order.
    starts: list[float] = field(default_factory=list)
    updated_at: float | None = None
    last_step: int | None = None
    # By tag, the value at each step, in the order of the steps.
    scalars: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    # By tag, the strings of the latest text.
    texts: dict[str, list[str]] = field(default_factory=dict)

    def first_of(self, tags: Iterable[str]) -> dict[int, float]:
        return next(filter(None, map(self.scalars.get, tags)), {})

    def add(self, tag: str, step: int, value: float) -> None:
        """A run that resumes from an earlier checkpoint gives up all that came after that."""
        points = self.scalars[tag]
        while points and next(reversed(points)) >= step:
            points.popitem()
        if math.isfinite(value):
            points[step] = float(f"{value:.8g}")  # All the digits that a float32 has.


def is_event_file(path: str) -> bool:
    return "tfevents" in path and bool(
        re.search(r"tfevents\.(?!.*\.(meta|import|gz|zip)$)", os.path.basename(path))
    )


def read_log(paths: Iterable[str], tags: Collection[str]) -> Log:
    """A file is read up to where it ends or is damaged, and only for these tags."""
    log = Log()
    wanted = re.compile(b"|".join(re.escape(tag.encode()) for tag in tags))
    files = [events for path in paths if (events := list(_events(path, wanted)))]
    for events in sorted(files, key=lambda events: events[0].time):
        log.starts.append(events[0].time)
        log.updated_at = max(log.updated_at or 0, events[-1].time)
        log.last_step = max(event.step for event in events) or log.last_step
        for event in events:
            for tag, value in event.values:
                if tag in tags and isinstance(value, float):
                    log.add(tag, event.step, value)
                elif tag in tags and isinstance(value, list):
                    log.texts[tag] = value
    return log


@dataclass(slots=True)
class _Event:
    time: float
    step: int
    values: list[tuple[str, float | list[str] | None]]


def _events(path: str, wanted: re.Pattern[bytes]) -> Iterator[_Event]:
    """The first, the last, and those that may have a wanted tag. Decoding all takes far longer."""
    try:
        with reading(path):
            DISK.read_start(path, 1024)  # Refuses a pipe, and a Git LFS pointer.
            with DISK.open(path) as file:
                passed = None
                for number, record in enumerate(_records(file)):
                    passed = None if number == 0 or wanted.search(record) else record
                    if passed is None:
                        yield _decode(record)
                if passed:
                    yield _decode(passed)
    except InputError as error:
        _log.warning("%s: %s. %s", path, error.problem, error.advice)


def _records(file: BinaryIO) -> Iterator[bytes]:
    """Each with its checksum at its end. A file that is being written ends in part of one."""
    while len(header := file.read(_HEADER.size)) == _HEADER.size and any(header):
        size_bytes = _size_in(header) + _CHECKSUM.size
        if size_bytes > _MAX_RECORD_BYTES:
            file.seek(min(size_bytes, 2**40), os.SEEK_CUR)
        elif len(record := file.read(size_bytes)) == size_bytes:
            yield record


@lru_cache(4096)
def _size_in(header: bytes) -> int:
    size_bytes: int = _HEADER.unpack(header)[0]
    _verified(header)
    return size_bytes


def _verified(record: bytes) -> bytes:
    from tensorboardX.record_writer import masked_crc32c

    data = record[: -_CHECKSUM.size]
    if _CHECKSUM.pack(masked_crc32c(data)) != record[-_CHECKSUM.size :]:
        raise _damaged()
    return data


def _decode(record: bytes) -> _Event:
    from google.protobuf.message import DecodeError
    from tensorboardX.proto.event_pb2 import Event

    try:
        event = Event.FromString(_verified(record))
    except DecodeError:
        raise _damaged() from None
    if not (0 <= event.wall_time <= LATEST_SECONDS and 0 <= event.step <= MAX_STEP):
        raise _damaged()
    return _Event(event.wall_time, event.step, [(v.tag, _value(v)) for v in event.summary.value])


def _value(value: Any) -> float | list[str] | None:
    if value.HasField("simple_value"):
        return float(value.simple_value)
    tensor = value.tensor
    if tensor.dtype == _FLOAT32 and len(tensor.tensor_content) == 4:
        return float(struct.unpack("<f", tensor.tensor_content)[0])
    numbers = tensor.float_val or tensor.double_val
    return numbers[0] if numbers else [text.decode(errors="replace") for text in tensor.string_val]


def _damaged() -> InputError:
    problem = "is damaged, so its rewards are read only up to the damage"
    return InputError(Reason.CORRUPT, problem, "Copy it again.")
