"""One of TensorBoard's event files, after TensorFlow's `record_writer.h` and `event.proto`.

A record is a length of 8 bytes, its checksum, an `Event`, and that one's checksum.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from inference_events.files import DISK
from inference_events.files.limits import LFS_HEAD_BYTES, MIB
from inference_events.records.errors import InputError, Reason
from inference_events.records.times import LATEST_SECONDS
from inference_events.training.faults import COPY_AGAIN

MAX_STEP = 10**14

_HEADER_BYTES, _CHECKSUM_BYTES = 12, 4
_MAX_RECORD_BYTES = MIB  # A longer one is a picture or a graph, and is passed over.
_MAX_SCALAR_BYTES, _MAX_REMEMBERED = 256, 10_000
_FLOAT32 = 1
_as_checksum = struct.Struct("<I").pack
# The part of `event.proto` that is read. To import tensorboardX's takes longer than most logs do.
_MESSAGES = {
    "Event": ("optional double wall_time 1", "optional int64 step 2", "optional Summary summary 5"),
    "Summary": ("repeated Value value 1",),
    "Value": ("optional bytes tag 1", "optional float simple_value 2", "optional Tensor tensor 8"),
    "Tensor": (
        "optional int32 dtype 1",
        "optional bytes tensor_content 4",
        "repeated float float_val 5",
        "repeated double double_val 6",
        "repeated bytes string_val 8",
    ),
}


class Event(NamedTuple):
    time: float
    step: int
    # By tag, a number or the strings of a text.
    values: list[tuple[str, float | list[str]]]


class CutShortError(InputError):
    """The file ends in part of a record, as it also does while it is being written."""


def is_event_file(path: str) -> bool:
    return "tfevents" in path and bool(
        re.search(r"tfevents\.(?!.*\.(meta|import|gz|zip)$)", os.path.basename(path))
    )


def read_events(path: str, is_wanted: Callable[[str], bool]) -> Iterator[Event]:
    """Every event with a wanted tag, and the first and last of each other tag."""
    unwanted: dict[bytes, bytes] = {}
    for data in _records(path):
        # From the start of the summary to its number. Most records repeat an earlier one's.
        tags = data[data.find(b"\x2a", 9) : -4]
        if tags in unwanted:
            unwanted[tags] = data
            continue
        yield (event := _decode(data))
        is_small = 0 < len(tags) < _MAX_SCALAR_BYTES and len(unwanted) < _MAX_REMEMBERED
        if is_small and not any(is_wanted(tag) for tag, _ in event.values):
            unwanted[tags] = data
    yield from map(_decode, unwanted.values())


def _records(path: str) -> Iterator[bytes]:
    from google_crc32c import value as crc32c

    def verified(record: bytes) -> bytes:
        crc = crc32c(data := record[:-_CHECKSUM_BYTES])
        if not record.endswith(_as_checksum(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)):
            raise _damaged()
        return data

    # wandb links to each event file. A copy has the link dangling, or as a text with its target.
    if not os.path.exists(path):
        return
    start = DISK.read_start(path, LFS_HEAD_BYTES)  # Refuses a pipe, and a Git LFS pointer.
    if b"\0" not in start and start.endswith(os.fsencode(os.path.basename(path))):
        return
    left_bytes = DISK.size_bytes(path)
    sizes: dict[bytes, int] = {}
    with DISK.open(path) as file:
        while left_bytes:
            header = file.read(_HEADER_BYTES)
            if (size_bytes := sizes.get(header)) is None:
                # A machine that loses power leaves zeros where it had not yet written.
                if len(header) < _HEADER_BYTES or not any(header):
                    raise _cut_short()
                size_bytes = int.from_bytes(verified(header), "little")
                sizes[header] = size_bytes
            left_bytes -= _HEADER_BYTES + size_bytes + _CHECKSUM_BYTES
            if left_bytes < 0:
                raise _cut_short()
            if size_bytes > _MAX_RECORD_BYTES:
                file.seek(size_bytes + _CHECKSUM_BYTES, os.SEEK_CUR)
            else:
                yield verified(file.read(size_bytes + _CHECKSUM_BYTES))


@cache
def _parser() -> Callable[[bytes], Any]:
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.descriptor_pool import DescriptorPool
    from google.protobuf.message import DecodeError
    from google.protobuf.message_factory import GetMessageClass

    schema: Any = FileDescriptorProto(name="event.proto")
    for message, fields in _MESSAGES.items():
        add = schema.message_type.add(name=message).field.add
        for label, kind, name, number in map(str.split, fields):
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            add(name=name, number=int(number), label=f"LABEL_{label.upper()}", **typed)
    pool: Any = DescriptorPool()
    pool.Add(schema)
    event_class = GetMessageClass(pool.FindMessageTypeByName("Event"))

    def parse(data: bytes) -> Any:
        try:
            return event_class.FromString(data)
        except DecodeError:
            raise _damaged() from None

    return parse


def _decode(data: bytes) -> Event:
    event = _parser()(data)
    time, step = event.wall_time, event.step
    if not (0 <= time <= LATEST_SECONDS and step <= MAX_STEP):
        raise _damaged()
    # Some scripts log what they measure before training at step -1.
    values = event.summary.value if step >= 0 else ()
    return Event(time, max(step, 0), [(v.tag.decode(errors="replace"), _value(v)) for v in values])


def _value(value: Any) -> float | list[str]:
    if value.HasField("simple_value"):
        return float(value.simple_value)
    tensor = value.tensor
    if tensor.dtype == _FLOAT32 and len(tensor.tensor_content) == 4:
        return float(struct.unpack("<f", tensor.tensor_content)[0])
    numbers = tensor.float_val or tensor.double_val
    return numbers[0] if numbers else [text.decode(errors="replace") for text in tensor.string_val]


def _damaged() -> InputError:
    return InputError(Reason.CORRUPT, "has a damaged record", COPY_AGAIN)


def _cut_short() -> CutShortError:
    advice = "Copy it again. If the trainer was killed while it wrote, there is nothing to mend."
    return CutShortError(Reason.CORRUPT, "ends in the middle of a record", advice)
