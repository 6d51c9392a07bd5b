"""What speaks against putting B in A's place."""

from typing import Literal, NamedTuple

Answer = Literal["no", "unknown", "note"]
Topic = Literal[
    "framework", "observations", "actions", "inputs", "outputs", "batch", "weights", "runtime"
]


class Objection(NamedTuple):
    """`no` rules a replacement out, `unknown` leaves it open, and a `note` does neither."""

    answer: Answer
    topic: Topic
    message: str
