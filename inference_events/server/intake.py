"""Each event's text to an entry for the store, or to a rejection. One never affects another."""

from collections.abc import Sequence
from uuid import uuid4

from xxhash import xxh3_128_digest

from inference_events.records import ids
from inference_events.records.entry import Entry
from inference_events.records.errors import InputError, Reason
from inference_events.records.keys import RECORD_KEY
from inference_events.records.privacy import Privacy
from inference_events.records.rejection import Rejection
from inference_events.server.body import depth_of
from inference_events.server.claims import with_claims
from inference_events.server.clock import Clock
from inference_events.server.limits import Limits
from inference_events.store.streams.live import Item
from inference_events.wire.bulk import BulkDecoder
from inference_events.wire.decoder import Decoder
from inference_events.wire.fields import ADVICE
from inference_events.wire.identity import Namer, is_bare

# For fewer events, the bulk decoder's preparations cost more than they save.
_BULK_FROM = 8

SHORT_ONLY = InputError(
    Reason.UNSUPPORTED_FORMAT,
    "is no short event, and this collector takes no others",
    "Use `ingest` for it.",
)
NEEDS_RECORD_KEY = InputError(
    Reason.NEEDS_RECORD_KEY,
    "is a whole event, which the write key may not send",
    f"Set {RECORD_KEY} to one secret, both for the collector and for this sender.",
)


class Intake:
    """`unless_short` is the answer to any event but a short one, if those are refused."""

    def __init__(
        self, privacy: Privacy, limits: Limits, unless_short: InputError | None = None
    ) -> None:
        self._privacy, self._limits = privacy, limits
        self._decoder = Decoder(privacy, {}, is_live=True, unless_short=unless_short)
        self._bulk = BulkDecoder(self._decoder)

    def read(self, texts: Sequence[bytes], clock: Clock) -> tuple[list[Item], tuple[str, ...]]:
        """Also the keys that were ignored."""
        self._decoder.ignored_keys.clear()
        is_ordinary = len(texts) >= _BULK_FROM and not any(map(self._excess, texts))
        entries = self._bulk.read(texts) if is_ordinary else None
        items: list[Item] = []
        namer = None
        for index, text in enumerate(texts):
            try:
                entry = entries[index] if entries else self._decode(text)
                self._check_labels(entry)
                if not entry.event_id:
                    namer = namer or Namer(self._decoder)
                    _name(entry, text, namer)
                clock.correct(entry)
                items.append(entry)
            except InputError as error:
                # A copy has no traceback, which would keep the request in memory.
                advice = "Correct what sends it." if error.advice == ADVICE else error.advice
                light = InputError(error.reason, error.problem, advice)
                rejection = Rejection(light, ids.shorten(xxh3_128_digest(text)))
                is_safe = not self._is_too_deep(text)
                items.append(with_claims(rejection, text, self._privacy) if is_safe else rejection)
        return items, tuple(sorted(self._decoder.ignored_keys))

    def _decode(self, text: bytes) -> Entry:
        if excess := self._excess(text):
            raise InputError(Reason.TOO_LARGE, excess, "Leave out what is no part of an event.")
        entry, attachments = self._decoder.read(text)
        # Of all that an export attaches, a request may add only the names of this very event.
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
        if self._is_too_deep(text):
            return f"is nested more than {limits.nesting} levels deep"
        return None

    def _is_too_deep(self, text: bytes) -> bool:
        brackets = text.count(b"{") + text.count(b"[")
        return brackets > self._limits.nesting and depth_of(text) > self._limits.nesting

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


def _name(entry: Entry, text: bytes, namer: Namer) -> None:
    """A bare event happens as it arrives, so each request that brings one is another use."""
    if is_bare(entry):
        entry.event_id = str(uuid4())
    else:
        namer.name(entry, text, xxh3_128_digest(text))
