"""An input that was not stored."""

from typing import NamedTuple

from inference_events.records.errors import InputError


class Rejection(NamedTuple):
    """`fingerprint` stands for the rejected content, so that a later run can tell it again."""

    error: InputError
    fingerprint: int
    # Of a release that is read from git, or as an event that was sent to a collector states them.
    game_hash: str | None = None
    release: str | None = None
    platform: str | None = None
    # The clear text behind `game_hash`, where only the rejected event has brought it.
    game: str | None = None
