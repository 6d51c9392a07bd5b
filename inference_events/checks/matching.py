"""Comparing sizes of which some are not known."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

_T = TypeVar("_T")


def same_size(a: int | None, b: int | None) -> bool:
    return a is None or b is None or a == b


def same_sizes(a: Sequence[int | None] | None, b: Sequence[int | None] | None) -> bool:
    return a is None or b is None or (len(a) == len(b) and all(map(same_size, a, b)))


def left_over(
    part: Iterable[_T], whole: Iterable[_T], same: Callable[[_T, _T], bool]
) -> list[_T] | None:
    """What remains of `whole` once `part` is found in it, in order. None if it is not there."""
    wanted = list(part)[::-1]
    rest = []
    for item in whole:
        if wanted and same(wanted[-1], item):
            wanted.pop()
        else:
            rest.append(item)
    return None if wanted else rest
