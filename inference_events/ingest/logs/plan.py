"""Which lines of a file were read before.

Lines without ids can be equal and still be separate uses, and names and times of files say little.
So the store keeps a fingerprint and a mark for each line, and a file is known by its lines.
"""

import re
from collections import Counter
from collections.abc import Iterator, Set
from itertools import islice
from typing import NamedTuple

from xxhash import xxh3_64_digest

from inference_events.store.progress import Log, SourceState

FINGERPRINT_BYTES = 8
UNREAD, TAKEN, REJECTED = 0, 1, 2

# A stored format. A cryptographic hash would take a tenth of the time that a log takes.
fingerprint = xxh3_64_digest


class Plan(NamedTuple):
    """The known log that the file is, if any, and the marks of the file's first lines."""

    log_id: int | None = None
    marks: bytes = b""


def fingerprint_at(fingerprints: bytes | bytearray, index: int) -> bytes:
    return bytes(fingerprints[index * FINGERPRINT_BYTES : (index + 1) * FINGERPRINT_BYTES])


def plan_reading(fingerprints: bytes, logs: list[Log], state: SourceState | None) -> Plan:
    """`state` says which log this very file was, and how long, when it was last read."""
    line_count = len(fingerprints) // FINGERPRINT_BYTES
    own = next((log for log in logs if state and log.id == state.log_id), None)
    options = [Plan()]
    has_shrunk = False
    if own and state and state.line_count:
        before = own.fingerprints[: state.line_count * FINGERPRINT_BYTES]
        if fingerprints.startswith(before):
            if _one_continues_other(own.fingerprints, fingerprints):
                return Plan(own.id, own.marks[:line_count])
            # It and a copy of it have each grown in their own way.
            options.append(Plan(None, own.marks[: state.line_count]))
        else:
            has_shrunk = before.startswith(fingerprints)
    others = []
    for log in logs:
        # A file that has become shorter was started anew, though with the same lines.
        is_eligible = not has_shrunk or log.fingerprints == fingerprints
        if is_eligible and _one_continues_other(log.fingerprints, fingerprints):
            options.append(Plan(log.id, log.marks[:line_count]))
        elif is_eligible or log is own:
            others.append(log)
    options += _repairs(others, fingerprints)
    return max(options, key=lambda p: (len(p.marks) - p.marks.count(UNREAD), p.log_id is not None))


def rejected_in(fingerprints: bytes, marks: bytes) -> list[bytes]:
    found = re.finditer(bytes([REJECTED]), marks)
    return [fingerprint_at(fingerprints, match.start()) for match in found]


def _one_continues_other(one: bytes, other: bytes) -> bool:
    return one.startswith(other) or other.startswith(one)


def _repairs(logs: list[Log], fingerprints: bytes) -> Iterator[Plan]:
    """A plan for each log that differs from the file only where lines were rejected, or after."""
    rejected = [Counter(rejected_in(log.fingerprints, log.marks)) for log in logs]
    # Found in one pass, since thousands of logs can begin alike.
    places = _places_of({line for lines in rejected for line in lines}, fingerprints)
    for log, bad_lines in zip(logs, rejected, strict=True):
        if bad_lines and (marks := _taken_marks(log, fingerprints)):
            for line, count in bad_lines.items():
                for place in islice((n for n in places[line] if marks[n] == UNREAD), count):
                    marks[place] = REJECTED
            yield Plan(None, bytes(marks).rstrip(bytes([UNREAD])))


def _places_of(lines: Set[bytes], fingerprints: bytes) -> dict[bytes, list[int]]:
    places: dict[bytes, list[int]] = {line: [] for line in lines}
    for place in range(len(fingerprints) // FINGERPRINT_BYTES if lines else 0):
        if (line := fingerprint_at(fingerprints, place)) in lines:
            places[line].append(place)
    return places


def _taken_marks(log: Log, fingerprints: bytes) -> bytearray | None:
    """The file's marks, if it has every line that was taken from `log`, in the same order."""
    marks = bytearray(len(fingerprints) // FINGERPRINT_BYTES)
    position = 0
    for run in re.finditer(bytes([TAKEN]) + b"+", log.marks):
        wanted = log.fingerprints[run.start() * FINGERPRINT_BYTES : run.end() * FINGERPRINT_BYTES]
        found = fingerprints.find(wanted, position)
        if found < 0 or (run.start() == 0 and found > 0):
            return None
        position = found + len(wanted)
        marks[found // FINGERPRINT_BYTES : position // FINGERPRINT_BYTES] = run[0]
    return marks
