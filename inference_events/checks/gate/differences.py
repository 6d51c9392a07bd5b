"""What differs between two layouts of one agent."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Literal, NamedTuple, TypeVar

from inference_events.checks.findings import at_most, listed
from inference_events.projects.layouts import SHAPE, AgentLayout, Block, Body
from inference_events.projects.scripts.values import Line

_T = TypeVar("_T")

_MAX_NAMED = 3

Topic = Literal["sensors", "actions"]

# Unity pads what `CollectObservations` leaves out, but Godot cannot do without this.
_NEEDED = "get_obs()"


class Difference(NamedTuple):
    topic: Topic
    text: str
    # Whether the number or order of values changed, and not only what they may mean.
    is_breaking: bool
    lines: tuple[Line, ...] = ()
    # For an edit, what the code now is.
    digest: str = ""


def differences_of(
    old: AgentLayout, new: AgentLayout, *, is_ordered_by_code: bool
) -> list[Difference]:
    """Godot's sensors rank by their calls. An edit may move those and leave the values in place."""
    edits = list(_edits(old.bodies, new.bodies))
    by_scene = is_ordered_by_code and bool(edits)
    return [
        *_of_blocks("sensors", old.sensors, new.sensors, by_scene=by_scene),
        *_of_blocks("actions", old.actions, new.actions, by_scene=False),
        *edits,
    ]


def said(found: Sequence[Difference]) -> str:
    return "; ".join(at_most(list(dict.fromkeys(item.text for item in found)), _MAX_NAMED))


def _edits(old: Sequence[Body], new: Sequence[Body]) -> Iterator[Difference]:
    """A function that moves to a base class, or to another file, is the same function."""
    before, after = ({body.digest for body in side} for side in (old, new))
    old_names, new_names = ({body.name for body in side} for side in (old, new))
    if _NEEDED in old_names - new_names:
        yield Difference("sensors", f"{_NEEDED} is gone", True)
    unseen = [body for body in new if body.digest not in before]
    edited = [body for body in unseen if body.name in old_names]
    for body in edited or unseen[:1]:
        text = f"{body.name} {'was edited' if edited else 'is now used'}"
        yield Difference("sensors", text, False, (body.line,), " ".join(b.digest for b in unseen))
    for body in [body for body in old if body.digest not in after and not unseen][:1]:
        yield Difference("sensors", f"{body.name} is no longer used", False, (), body.digest)


def _of_blocks(
    topic: Topic, old: Sequence[Block] | None, new: Sequence[Block] | None, *, by_scene: bool
) -> Iterator[Difference]:
    if old is None or new is None:
        return
    pairs, removed, added = _paired(old, new)
    for verb, blocks in (("removed", removed), ("added", added)):
        for block in blocks:
            if block.is_read is not False:
                lines = block.lines if verb == "added" else ()
                yield Difference(topic, f"{block.name} was {verb}", True, lines)
    for a, b in pairs:
        if not (a.is_read is b.is_read is False):
            yield from (Difference(topic, *found, b.lines) for found in _of_settings(a, b))
        if not by_scene and {a.is_read, b.is_read} == {True, False}:
            text = f"{b.name} is {'now' if b.is_read else 'no longer'} read"
            yield Difference(topic, text, True, b.lines)
    yield from _of_order(topic, pairs, attrgetter("place" if by_scene else "rank"))


def _of_order(
    topic: Topic, pairs: list[tuple[Block, Block]], rank: Callable[[Block], int | None]
) -> Iterator[Difference]:
    read = ((rank(a), rank(b), b) for a, b in pairs if False not in (a.is_read, b.is_read))
    ranked = [row for row in read if None not in row[:2]]
    before, after = ([row[2] for row in sorted(ranked, key=itemgetter(i))] for i in (0, 1))
    if moved := [(a, b) for a, b in zip(before, after, strict=True) if a is not b]:
        first, second = moved[0]
        yield Difference(topic, f"{second.name} now comes before {first.name}", True, second.lines)


def _paired(
    old: Sequence[Block], new: Sequence[Block]
) -> tuple[list[tuple[Block, Block]], list[Block], list[Block]]:
    """Each block with what became of it, whatever it is called now, and the rest of each side."""
    pairs: list[tuple[Block, Block]] = []
    old, new = list(old), list(new)
    marks: list[Callable[[Block], Hashable]] = [
        lambda block: block.id,
        lambda block: block.name,
        lambda block: (block.sizes, block.lists, block.tuning),
    ]
    for mark in marks:
        before, after = Counter(map(mark, old)), Counter(map(mark, new))
        sure = {key for key in before if key and before[key] == after[key] == 1}
        successors = {mark(block): block for block in new}
        pairs += ((block, successors[mark(block)]) for block in old if mark(block) in sure)
        old, new = ([block for block in side if mark(block) not in sure] for side in (old, new))
    if len(old) == len(new):
        return [*pairs, *zip(old, new, strict=True)], [], []
    return pairs, old, new


def _of_settings(old: Block, new: Block) -> list[tuple[str, bool]]:
    """Only what is known on both sides is compared."""
    lists = _changed(old.lists, new.lists)
    found = [_of_list(f"{name} of {new.name}", before, after) for name, before, after in lists]
    for is_breaking, a, b in ((True, old.sizes, new.sizes), (False, old.tuning, new.tuning)):
        for name, was, now in _changed(a, b):
            # The shape follows from the settings, and is named only where none of those says why.
            if name != SHAPE or not any(breaks for _, breaks in found):
                found.append((f"{name} of {new.name} went from {was} to {now}", is_breaking))
    return found


def _changed(
    old: Sequence[tuple[str, _T]], new: Sequence[tuple[str, _T]]
) -> Iterator[tuple[str, _T, _T]]:
    before = dict(old)
    return ((key, before[key], value) for key, value in new if before.get(key, value) != value)


def _of_list(name: str, old: Sequence[str], new: Sequence[str]) -> tuple[str, bool]:
    """An item that was replaced where it stands may only have been renamed."""
    if len(old) != len(new):
        return f"{name} went from {len(old)} to {len(new)} items", True
    swapped = [(a, b) for a, b in zip(old, new, strict=True) if a != b]
    if {a for a, _ in swapped} & {b for _, b in swapped}:
        return f"the order of {name} went from ({', '.join(old)}) to ({', '.join(new)})", True
    return f"{name} has {listed(f'{b} in place of {a}' for a, b in swapped)}", False
