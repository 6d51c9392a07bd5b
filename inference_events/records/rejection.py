"""An input that was not stored."""

from typing import NamedTuple

from inference_events.records.errors import InputError


class Rejection(NamedTuple):
    """`fingerprint` stands for the rejected content, so that a later run can tell it again."""

    error: InputError
    fingerprint: int
    # Of a release that is read from git, which is no part of its game's current state.
    game_hash: str | None = None
    release: str | None = None
