"""Which columns of `output` the plugin gives to which action, after its `sync.gd`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from inference_events.records import Action


class Span(NamedTuple):
    """An action's columns: `size` that are read, then `skipped` log-stds."""

    action: Action
    start: int
    size: int
    skipped: int


def spans(
    actions: Iterable[Action], *, has_log_stds: bool, has_logits: bool = True
) -> Iterator[Span]:
    """Without logits, a discrete key has one column, as Stable Baselines3 gives a binary one."""
    start = 0
    for action in actions:
        size = (action.size or 0) if has_logits or action.kind == "continuous" else 1
        skipped = size if has_log_stds and action.kind == "continuous" else 0
        yield Span(action, start, size, skipped)
        start += size + skipped


def expects_log_stds(actions: Sequence[Action], width: int | None, *, is_old: bool) -> bool:
    """The plugin assumes log-stds unless all keys are continuous and they fill the output."""
    is_continuous = all(action.kind == "continuous" for action in actions)
    return not is_old and not (is_continuous and sum(a.size or 0 for a in actions) == width)


def table(actions: Iterable[Action], *, has_log_stds: bool, has_logits: bool = True) -> str:
    """`0-2 move (logits), 3 turn (mean), 4 unused (log-std)`."""
    cells = []
    layout = spans(actions, has_log_stds=has_log_stds, has_logits=has_logits)
    for action, start, size, skipped in layout:
        plural = "" if size == 1 else "s"
        what = "mean" if action.kind == "continuous" else "logit" if has_logits else "value"
        cells.append(f"{_columns(start, size)} {action.name or action.kind} ({what}{plural})")
        if skipped:
            cells.append(f"{_columns(start + size, skipped)} unused (log-std{plural})")
    return ", ".join(cells)


def _columns(start: int, size: int) -> str:
    return f"{start}-{start + size - 1}" if size > 1 else str(start)
