"""Which lines of a file were read before.

Lines without ids can be equal and still be separate uses, and names and times of files say little.
So the store keeps a fingerprint and a mark for each line, and a file is known by its lines.
"""

import re
from collections import Counter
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
    for log in logs:
        # A file that has become shorter was started anew, though with the same lines.
        is_eligible = not has_shrunk or log.fingerprints == fingerprints
        if is_eligible and _one_continues_other(log.fingerprints, fingerprints):
            options.append(Plan(log.id, log.marks[:line_count]))
        elif is_eligible or log is own:
            options.append(Plan(None, _marks_after_repair(log, fingerprints)))
    return max(options, key=lambda p: (len(p.marks) - p.marks.count(UNREAD), p.log_id is not None))


def rejected_in(fingerprints: bytes, marks: bytes) -> list[bytes]:
    found = re.finditer(bytes([REJECTED]), marks)
    return [fingerprint_at(fingerprints, match.start()) for match in found]


def _one_continues_other(one: bytes, other: bytes) -> bool:
    return one.startswith(other) or other.startswith(one)


def _marks_after_repair(log: Log, fingerprints: bytes) -> bytes:
    """Nothing, unless the file differs from `log` only where lines were rejected, or after it."""
    still_bad = Counter(rejected_in(log.fingerprints, log.marks))
    if not still_bad:
        return b""
    marks = bytearray(len(fingerprints) // FINGERPRINT_BYTES)
    position = 0
    for run in re.finditer(bytes([TAKEN]) + b"+", log.marks):
        wanted = log.fingerprints[run.start() * FINGERPRINT_BYTES : run.end() * FINGERPRINT_BYTES]
        found = fingerprints.find(wanted, position)
        if found < 0 or (run.start() == 0 and found > 0):
            return b""
        position = found + len(wanted)
        marks[found // FINGERPRINT_BYTES : position // FINGERPRINT_BYTES] = run[0]
    for match in re.finditer(bytes([UNREAD]), bytes(marks)):
        line = fingerprint_at(fingerprints, match.start())
        if still_bad[line] > 0:
            still_bad[line] -= 1
            marks[match.start()] = REJECTED
    return bytes(marks).rstrip(bytes([UNREAD]))
