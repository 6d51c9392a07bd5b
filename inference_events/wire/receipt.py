"""Where a collector takes events, and its answer to those that it has committed."""

import msgspec

PATH = "/v1/events"


class Rejected(msgspec.Struct):
    """`index` is the event's place in the request, from 0. Blank lines do not count."""

    index: int
    reason: str
    detail: str


class Receipt(msgspec.Struct, omit_defaults=True):
    """Each event of the request is counted as stored, as a duplicate or as rejected."""

    stored: int
    duplicate: int
    rejected: int
    rejections: list[Rejected]
    # Keys that mean nothing in an event. Their values were not stored.
    ignored_keys: tuple[str, ...] = ()
