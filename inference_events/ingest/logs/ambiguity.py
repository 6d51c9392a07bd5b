"""Lines that may be copies of stored events, or other uses that look the same."""

from collections.abc import Sequence
from glob import escape
from itertools import chain
from pathlib import Path

from inference_events.ingest.batch import Batch
from inference_events.ingest.logs.chunks import Chunk
from inference_events.ingest.logs.plan import each
from inference_events.ingest.logs.recognition import Recognition
from inference_events.ingest.logs.rotation import Rotations
from inference_events.ingest.sources import Source
from inference_events.records import ids
from inference_events.records.entry import Entry
from inference_events.records.errors import InputError, Reason
from inference_events.records.rejection import Rejection
from inference_events.store.catalog import progress
from inference_events.store.database import Transaction
from inference_events.store.streams.copies import Offer, Outcome, is_unmistakable, occasions

_ADVICE = (
    "Run this again with `--log-identity path` if they are separate uses, or with "
    "`--log-identity content` if they are copies. An event_id on each line settles it for good."
)


def rejection(source: Source, count: int, original: str) -> Rejection:
    """One for all of a file's ambiguous lines."""
    lines = "1 line" if count == 1 else f"{count:,} lines"
    problem = f"has {lines} with no id that may be a copy of what is stored, or may only look so"
    error = InputError(Reason.AMBIGUOUS, problem, _ADVICE, original)
    return Rejection(error.at(source.name), ids.digest(problem))


def original(tx: Transaction, batch: Batch, run: Rotations, source: Source, log_id: int) -> str:
    """Where the log that a file repeats was read, as far as the store's hashes let that be said."""
    if not (other := progress.reader_of(tx, log_id, source.hash)):
        return "it repeats an earlier log, or its own earlier lines"
    path_hash, kept = other
    if not (path := run.path_of(path_hash) or kept) and source.stamps:
        own = Path(source.path)  # Such logs mostly share a folder, or a name.
        nearby = chain(own.parent.glob("*"), own.parent.parent.glob(f"*/{escape(own.name)}"))
        path = next((p for p in map(str, nearby) if batch.privacy.hash(p) == path_hash), None)
    return f"it repeats {path or f'the log whose path has the hash {path_hash[:12]}'}"


def across_a_rotation(
    tx: Transaction, relatives: set[int], known: Recognition, chunk: Chunk, outcomes: list[Outcome]
) -> list[int]:
    """The entries that only say again what their second or session said before the log rotated."""
    unstored = (n for n, outcome in enumerate(outcomes) if outcome in ("duplicate", "ambiguous"))
    again = {n: chunk.entries[n] for n in unstored if chunk.entries[n].copy}
    if len(occasions(again.values())) != 1 or any(map(is_unmistakable, again.values())):
        return []
    earlier = {line for log in progress.load_logs(tx, relatives) for line in each(log.fingerprints)}
    return [
        n
        for n in again
        if chunk.fingerprint_of(n) in earlier and not known.is_repeat(chunk.places[n])
    ]


def import_key(entry: Entry) -> int:
    """Stands in for the line of a bare event that an export brought without its log."""
    event = entry.content.event
    model = event.model.file_sha256 or event.model.hash
    return ids.digest("imported", event.behavior_hash, model, event.inference_device)


def like_imported(tx: Transaction, offer: Offer, bare: Sequence[Entry]) -> set[int]:
    """The `import_key` of those bare entries that an export may have brought under other ids."""
    keys = map(import_key, {entry.content: entry for entry in bare}.values())
    imported = progress.known_bare_lines(tx, set(keys))
    return imported if imported and not offer.taken(tx, bare) else set()
