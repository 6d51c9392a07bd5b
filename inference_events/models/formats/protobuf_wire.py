"""Where a field lies in protobuf's bytes, after https://protobuf.dev/programming-guides/encoding/."""

from collections.abc import Iterator

_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MAX_VARINT_BYTES = 10


def fields(data: bytes, message: slice, number: int) -> Iterator[slice]:
    """The contents of each use of a field that has a length. Raises `ValueError` on damage."""
    position = message.start
    while position < message.stop:
        tag, position = _varint(data, position)
        field, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            _, position = _varint(data, position)
        elif wire_type == _SIZED:
            size, start = _varint(data, position)
            position = start + size
            if position > message.stop:
                raise ValueError("a field that is longer than its message")
            if field == number:
                yield slice(start, position)
        elif wire_type in _FIXED_SIZES:
            position += _FIXED_SIZES[wire_type]
        else:
            raise ValueError("a group, which no exporter writes")


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """A number, and the position after it."""
    value = 0
    for index, byte in enumerate(data[position : position + _MAX_VARINT_BYTES]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("a number without an end")
