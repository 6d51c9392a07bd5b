"""The lines that a file may have from a known log, by an edit or a merge.

A line with an id, a time or a session shows that by itself, and a bare one only by its company.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from inference_events.ingest.logs.plan import FINGERPRINT_BYTES, each, fingerprint_at, line_count


def in_rewritten(fingerprints: bytes, earlier: bytes, text_places: Iterable[int]) -> set[int]:
    """Of a file that has replaced a log. Text that the log did not have shows another launch."""
    left, shared = Counter(each(earlier)), set()
    for place, line in enumerate(each(fingerprints)):
        if left[line]:
            left[line] -= 1
            shared.add(place)
    if len(shared) == line_count(earlier):
        return shared
    end = next((place for place in text_places if place not in shared), line_count(fingerprints))
    return {place for place in shared if place < end}


def in_merged(fingerprints: bytes, other: bytes, start: int) -> set[int]:
    """Wherever the file has all of the other log, from a line on."""
    places: set[int] = set()
    position = start * FINGERPRINT_BYTES
    while other and (found := fingerprints.find(other, position)) >= 0:
        position = found + len(other)
        places.update(range(found // FINGERPRINT_BYTES, position // FINGERPRINT_BYTES))
    return places


def in_edited(fingerprints: bytes, other: bytes) -> Collection[int]:
    """The file's first lines, if they are all of it or most of the other log, in that order."""
    count = position = 0
    for line in each(fingerprints):
        if (found := other.find(line, position)) < 0:
            break
        count, position = count + 1, found + FINGERPRINT_BYTES
    is_much = count == line_count(fingerprints) or 2 * count > line_count(other)
    return range(count if is_much else 0)


def in_scattered(
    fingerprints: bytes, others: Collection[bytes], places: Iterable[int], bare: Collection[int]
) -> Iterator[set[int]]:
    """For each of the others, the lines at `places` that it has in any order, if they are many.

    That is most of the other log, or most of the file's `bare` lines. A line that comes twice in
    one log is common, and logs share such lines by chance.
    """
    once = _once(fingerprints)
    lines = {fingerprint_at(fingerprints, place): place for place in places}
    shared = [{lines[line] for line in _once(other) & once & lines.keys()} for other in others]
    known = set().union(*shared).intersection(bare)
    mostly_known = known if 2 * len(known) > len(bare) else set()
    for other, its in zip(others, shared, strict=True):
        yield its if 2 * len(its) > line_count(other) else its & mostly_known


def _once(fingerprints: bytes) -> set[bytes]:
    return {line for line, count in Counter(each(fingerprints)).items() if count == 1}
