"""Finding out which known log a file is, and which of its lines are left to read."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from inference_events import ids
from inference_events.errors import InputError
from inference_events.ingest.batch import Batch
from inference_events.ingest.logs import identity
from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.plan import Plan, fingerprint, plan_reading
from inference_events.ingest.logs.text import is_text_line
from inference_events.ingest.sources import Source
from inference_events.store import progress
from inference_events.store.progress import SourceState
from inference_events.wire.decoder import Decoder

_LINES_TRIED = 100


class Recognition(NamedTuple):
    """`fingerprints` are the file's, if it was compared with any known log."""

    log_id: int = 0
    head: int = 0
    plan: Plan = Plan()
    fingerprints: bytes = b""
    # The ranges of lines that are passed over as a copy, and how many of them are new in this run.
    borrowed: list[list[int]] | None = None
    newly_borrowed: int = 0
    is_rewritten: bool = False


def recognise(
    batch: Batch, source: Source, file: LogFile, decoder: Decoder, state: SourceState | None
) -> Recognition:
    if not (first := next(file.lines(), None)):
        return Recognition()
    # Every log of one engine starts with the same text, so the first event is the better key.
    lines = (line for _, line in file.lines() if not (file.may_hold_text and is_text_line(line)))
    events = list(islice(lines, 1)) or [first[1]]
    head, first_head = (ids.shorten(fingerprint(line)) for line in (events[0], first[1]))
    is_anonymous = _is_anonymous(chain(events, islice(lines, _LINES_TRIED)), decoder)
    is_by_path = is_anonymous and batch.settings.log_identity == "path"

    with batch.store.reading() as tx:
        # The id comes first. A run that takes it meanwhile is seen below, or met at the commit.
        free_id = progress.free_log_id(tx, ids.digest(source.hash, head) if is_by_path else head)
        if is_by_path and source.stamps:
            states = progress.load_source(tx, source.hash)
            state = identity.state_by_path(states, batch.machine_id, file.stamp)
        heads = set() if is_by_path else {head, first_head}
        logs = progress.load_logs(tx, heads, state and state.log_id)
    if not logs or not (fingerprints := _fingerprints(file)):
        return Recognition(free_id, head)

    if is_by_path:
        plan = identity.plan_by_path(fingerprints, logs, state, file.stamp)
    else:
        plan = plan_reading(fingerprints, logs, state)
    known = Recognition(plan.log_id or free_id, head, plan, fingerprints)
    if is_by_path or not is_anonymous:
        return known
    borrowed, count = identity.borrowed_lines(fingerprints, logs, plan, state, file.stamp)
    is_rewritten = bool(state and identity.was_rewritten(fingerprints, state, file.stamp))
    return known._replace(borrowed=borrowed, newly_borrowed=count, is_rewritten=is_rewritten)


def _is_anonymous(lines: Iterable[bytes], decoder: Decoder) -> bool:
    """Whether the first event has neither an id nor a time. Either would set its log apart."""
    for line in lines:
        with suppress(InputError):
            entry, _ = decoder.read(line)
            return not entry.event_id and not entry.occurred_at
    return False


def _fingerprints(file: LogFile) -> bytes:
    return b"".join([b"".join(map(fingerprint, lines)) for _, lines in file.groups()])
