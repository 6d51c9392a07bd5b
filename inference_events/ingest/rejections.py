"""An input that `ingest` did not store."""

from typing import NamedTuple

from inference_events.errors import InputError


class Rejection(NamedTuple):
    """`fingerprint` stands for the rejected content, so that a later run can tell it again."""

    error: InputError
    fingerprint: int
