"""Each event's text to an entry for the store, or to a rejection. One never affects another."""

from collections.abc import Sequence
from uuid import uuid4

from xxhash import xxh3_128_digest

from inference_events import ids
from inference_events.errors import InputError, Reason
from inference_events.privacy import Privacy
from inference_events.records.entry import Entry
from inference_events.records.rejection import Rejection
from inference_events.server.body import depth_of
from inference_events.server.clock import Clock
from inference_events.server.limits import Limits
from inference_events.store.live import Item
from inference_events.wire.bulk import BulkDecoder
from inference_events.wire.decoder import Decoder
from inference_events.wire.fields import ADVICE

# For fewer events, the bulk decoder's preparations cost more than they save.
_BULK_FROM = 8


class Intake:
    def __init__(self, privacy: Privacy, limits: Limits, *, is_short_only: bool = False) -> None:
        self._privacy, self._limits, self._is_short_only = privacy, limits, is_short_only
        self._decoder = Decoder(privacy, {}, is_live=True)
        self._bulk = BulkDecoder(self._decoder)

    def read(self, texts: Sequence[bytes], clock: Clock) -> list[Item]:
        is_ordinary = len(texts) >= _BULK_FROM and not any(map(self._excess, texts))
        entries = self._bulk.read(texts) if is_ordinary else None
        items: list[Item] = []
        repeats: dict[bytes, int] = {}
        for index, text in enumerate(texts):
            try:
                entry = entries[index] if entries else self._decode(text)
                self._check_labels(entry)
                if self._is_short_only and not _is_short(entry):
                    problem = "is no short event, and this collector takes no others"
                    raise InputError(Reason.UNSUPPORTED_FORMAT, problem, "Use `ingest` for it.")
                entry.event_id = entry.event_id or _id_of(entry, text, repeats)
                clock.correct(entry)
                items.append(entry)
            except InputError as error:
                # A copy has no traceback, which would keep the request in memory.
                advice = "Correct what sends it." if error.advice == ADVICE else error.advice
                light = InputError(error.reason, error.problem, advice)
                items.append(Rejection(light, ids.shorten(xxh3_128_digest(text))))
        return items

    def _decode(self, text: bytes) -> Entry:
        if excess := self._excess(text):
            raise InputError(Reason.TOO_LARGE, excess, "Leave out what is no part of an event.")
        entry, attachments = self._decoder.read(text)
        # Of all that an export attaches, a public key may add only the names of this very event.
        if attachments and attachments.names and self._privacy.keep_names:
            content = entry.content
            own = content.event.behavior_hash, content.event.game_hash
            names = (name for name in attachments.names if self._privacy.hash(name) in own)
            content.names = tuple({*content.names, *names})
        return entry

    def _excess(self, text: bytes) -> str | None:
        limits = self._limits
        if len(text) > limits.event_bytes:
            return f"is larger than the limit of {limits.event_bytes:,} bytes for an event"
        brackets = text.count(b"{") + text.count(b"[")
        if brackets > limits.nesting and depth_of(text) > limits.nesting:
            return f"is nested more than {limits.nesting} levels deep"
        return None

    def _check_labels(self, entry: Entry) -> None:
        labels, limits = entry.labels, self._limits
        if len(labels.values) > limits.labels:
            problem = f"has more than the limit of {limits.labels} labels"
            raise InputError(Reason.TOO_LARGE, problem, "Send fewer.")
        if len(labels.text) > limits.label_length and any(
            len(value) > limits.label_length for value in labels.values.values()
        ):
            problem = f"has a label that is longer than {limits.label_length} characters"
            raise InputError(Reason.TOO_LARGE, problem, "Shorten it.")


def _is_short(entry: Entry) -> bool:
    columns = entry.content.columns
    return columns["model_id"] is None and columns["spec_id"] is None


def _id_of(entry: Entry, text: bytes, repeats: dict[bytes, int]) -> str:
    """Without a time or a session, equal texts are far more often two players than one retry."""
    if entry.occurred_at is None and entry.session_id is None:
        return str(uuid4())
    repeats[text] = repeats.get(text, 0) + 1
    return ids.event_id("live", xxh3_128_digest(text).hex(), repeats[text])
