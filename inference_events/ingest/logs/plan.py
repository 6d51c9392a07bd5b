"""Which lines of a file were read before.

The store keeps a fingerprint and a mark for each line of a log, so a file is known by its lines.
"""

import re
from collections import Counter
from collections.abc import Iterator, Set
from itertools import islice
from typing import NamedTuple

from xxhash import xxh3_64_digest

from inference_events.store.catalog.progress import Log

FINGERPRINT_BYTES = 8
# A stored format. An ambiguous line waits for the user to say whether it is a copy.
UNREAD, TAKEN, REJECTED, AMBIGUOUS, COPY = range(5)

# A stored format too. A cryptographic hash would take a tenth of the time that a log takes.
fingerprint = xxh3_64_digest

_NOT_REJECTED = re.compile(b"[^%c]+" % REJECTED)


class Plan(NamedTuple):
    """The known log that the file is, if any, and the marks of the file's first lines."""

    log_id: int | None = None
    marks: bytes = b""


def fingerprint_at(fingerprints: bytes | bytearray, index: int) -> bytes:
    return bytes(fingerprints[index * FINGERPRINT_BYTES : (index + 1) * FINGERPRINT_BYTES])


def each(fingerprints: bytes) -> Iterator[bytes]:
    starts = range(0, len(fingerprints), FINGERPRINT_BYTES)
    return (fingerprints[start : start + FINGERPRINT_BYTES] for start in starts)


def line_count(fingerprints: bytes) -> int:
    return len(fingerprints) // FINGERPRINT_BYTES


def rejected_in(fingerprints: bytes, marks: bytes) -> list[bytes]:
    found = re.finditer(bytes([REJECTED]), marks)
    return [fingerprint_at(fingerprints, match.start()) for match in found]


def as_that_log(log: Log, fingerprints: bytes) -> Plan | None:
    """If one of the two continues the other."""
    is_it = fingerprints.startswith(log.fingerprints) or log.fingerprints.startswith(fingerprints)
    return Plan(log.id, log.marks[: line_count(fingerprints)]) if is_it else None


def as_repair_of(log: Log, fingerprints: bytes) -> Plan | None:
    """If the file differs from the log only where lines were rejected, or after."""
    bad_lines = Counter(rejected_in(log.fingerprints, log.marks))
    if not bad_lines or not (marks := _other_marks(log, fingerprints)):
        return None
    places = _places_of(bad_lines.keys(), fingerprints)
    for line, count in bad_lines.items():
        for place in islice((n for n in places[line] if marks[n] == UNREAD), count):
            marks[place] = REJECTED
    return Plan(None, bytes(marks).rstrip(bytes([UNREAD])))


def _places_of(lines: Set[bytes], fingerprints: bytes) -> dict[bytes, list[int]]:
    places: dict[bytes, list[int]] = {line: [] for line in lines}
    for place, line in enumerate(each(fingerprints)):
        if line in lines:
            places[line].append(place)
    return places


def _other_marks(log: Log, fingerprints: bytes) -> bytearray | None:
    """The file's marks, if it has every line of `log` but the rejected ones, in the same order."""
    marks = bytearray(line_count(fingerprints))
    position = 0
    for run in _NOT_REJECTED.finditer(log.marks):
        wanted = log.fingerprints[run.start() * FINGERPRINT_BYTES : run.end() * FINGERPRINT_BYTES]
        found = fingerprints.find(wanted, position)
        if found < 0 or (run.start() == 0 and found > 0):
            return None
        position = found + len(wanted)
        marks[found // FINGERPRINT_BYTES : position // FINGERPRINT_BYTES] = run[0]
    return marks
