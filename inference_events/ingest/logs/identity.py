"""Which known log a file is, where its events have neither ids nor times to tell by.

By `content`, a file that begins like a known log is taken for a copy, and the user is warned. By
`path`, it is a log of its own, and so is a file that was written anew with the same lines.
"""

from collections.abc import Mapping

from inference_events.ingest.logs.plan import (
    FINGERPRINT_BYTES,
    UNREAD,
    Plan,
    plan_reading,
)
from inference_events.store.progress import Log, SourceState


def state_by_path(
    states: Mapping[int, SourceState], machine_id: int, stamp: list[int]
) -> SourceState | None:
    """Machines that share a folder see one file, so each goes on from where the others stopped."""
    read = {key: state for key, state in states.items() if state.log_id}
    best = max(read, default=None, key=lambda k: (read[k].stamp == stamp, k == machine_id))
    return None if best is None else read[best]


def plan_by_path(
    fingerprints: bytes, logs: list[Log], state: SourceState | None, stamp: list[int]
) -> Plan:
    if not state or was_rewritten(fingerprints, state, stamp):
        return Plan()
    plan = plan_reading(fingerprints, logs, state)
    if not state.borrowed:
        return plan
    marks = bytearray(plan.marks[: state.line_count])
    for start, end in state.borrowed:
        marks[start:end] = bytes([UNREAD]) * len(marks[start:end])
    return Plan(None, bytes(marks).rstrip(bytes([UNREAD])))


def was_rewritten(fingerprints: bytes, state: SourceState, stamp: list[int]) -> bool:
    """Whether the file was started anew, even if its lines are the same as before."""
    if not state.stamp:
        return False
    (size, changed_at, nul_bytes), line_count = stamp, len(fingerprints) // FINGERPRINT_BYTES
    is_as_long = size == state.stamp[0] and line_count == state.line_count
    return nul_bytes != state.stamp[2] or (is_as_long and changed_at != state.stamp[1])


def borrowed_lines(
    fingerprints: bytes, logs: list[Log], plan: Plan, state: SourceState | None, stamp: list[int]
) -> tuple[list[list[int]], int]:
    """The ranges of lines that count as read though this file was not, and how many are new."""
    own = next((log for log in logs if state and log.id == state.log_id), None)
    ranges, own_count = [], 0
    if state and own and state.line_count and not was_rewritten(fingerprints, state, stamp):
        before = own.fingerprints[: state.line_count * FINGERPRINT_BYTES]
        # A plan without a log is a repair or a fork of the file's own lines.
        if fingerprints.startswith(before) or plan.log_id is None:
            ranges, own_count = list(state.borrowed or ()), state.line_count
    new_count = len(plan.marks) - own_count if plan.log_id or not own_count else 0
    if new_count <= 0:
        return ranges, 0
    start = ranges.pop()[0] if ranges and ranges[-1][1] == own_count else own_count
    return [*ranges, [start, len(plan.marks)]], new_count
