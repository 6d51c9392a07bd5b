"""What recognition needs to know of a file's lines. Each costs a pass, and so waits to be asked."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.plan import fingerprint
from inference_events.records import ids
from inference_events.records.entry import Entry
from inference_events.records.errors import InputError
from inference_events.store.streams.copies import is_unmistakable
from inference_events.wire.decoder import Decoder

_LINES_TRIED = 100
_HAS_ID = re.compile(rb'"event_id": ?(?:"[^"]|\d)')
_HAS_TIME_OR_SESSION = re.compile(rb'"(?:occurred_at|session_id)": ?(?:"[^"]|\d)')


class Outline:
    def __init__(self, file: LogFile, decoder: Decoder) -> None:
        self.file, self._decoder = file, decoder
        # Every log of one engine starts with the same text, so the first event is the better key.
        first = list(islice(file.lines(), 1))
        event = list(islice((line for _, line in file.lines() if not file.is_text(line)), 1))
        lines = [*event, *(line for _, line in first)]
        self.heads = tuple(ids.shorten(fingerprint(line)) for line in lines)

    @cached_property
    def fingerprints(self) -> bytes:
        return b"".join([b"".join(map(fingerprint, lines)) for _, lines in self.file.groups()])

    @cached_property
    def is_unmistakable(self) -> bool:
        return any(map(is_unmistakable, self.first_events()))

    def first_events(self, end: int | None = None) -> Iterator[Entry]:
        lines = (line for _, line in islice(self.file.lines(), end) if not self.file.is_text(line))
        for line in islice(lines, _LINES_TRIED):
            with suppress(InputError):
                yield self._decoder.read(line)[0]

    def without_ids(self, start: int) -> tuple[list[int], list[int]]:
        """The places of such lines from a place on, and of those among them that may be bare."""
        places, bare = [], []
        for place, (_, line) in islice(enumerate(self.file.lines()), start, None):
            if b'"' in line and not _HAS_ID.search(line):
                places.append(place)
                if not _HAS_TIME_OR_SESSION.search(line):
                    bare.append(place)
        return places, bare

    def may_lack_ids(self) -> bool:
        return not all(_HAS_ID.search(line) for _, line in self.file.lines() if b'"' in line)

    def text_places(self) -> Iterator[int]:
        lines = self.file.lines() if self.file.may_hold_text else ()
        return (place for place, (_, line) in enumerate(lines) if self.file.is_text(line))
