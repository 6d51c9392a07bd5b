"""What speaks against putting B in A's place."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Shape = tuple[int | None, ...] | None
Topic = Literal["framework", "observations", "actions", "inputs", "outputs", "batch", "runtime"]


class Objection(NamedTuple):
    """`no` rules a replacement out, `unknown` leaves it open, and a `note` does neither."""

    answer: Literal["no", "unknown", "note"]
    topic: Topic
    message: str


def shape_text(shape: Shape) -> str:
    return "?" if shape is None else f"[{', '.join('?' if n is None else str(n) for n in shape)}]"


def shapes_text(shapes: Iterable[Shape]) -> str:
    return ", ".join(map(shape_text, shapes)) or "nothing"
