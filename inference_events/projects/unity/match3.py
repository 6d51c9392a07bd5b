"""The size of a Match 3 board, from its script's `GetMaxBoardSize()`."""

from typing import NamedTuple

from inference_events.projects.scripts.state import Unset
from inference_events.projects.scripts.values import Instance, Line, as_count
from inference_events.projects.unity.engine import Engine, Placed, settled

_FIELDS = ("Rows", "Columns", "NumCellTypes", "NumSpecialTypes")


class Board(NamedTuple):
    rows: int
    columns: int
    cell_types: int
    special_types: int

    @property
    def move_count(self) -> int:
        return self.rows * (self.columns - 1) + (self.rows - 1) * self.columns


def board_of(placed: Placed) -> Board | None:
    """The board on a sensor's or an actuator's own object."""
    return settled(placed, lambda engine, _: _board(engine, placed))


def _board(engine: Engine, placed: Placed) -> Board | None:
    board = engine.sibling(placed.owner, "AbstractBoard")
    if board is None or board.script is None:
        return None
    size = engine.call_method(board, "GetMaxBoardSize", Line.of(board.script))
    if not isinstance(size, Instance):
        return None
    values = (engine.state.get(size, name) for name in _FIELDS)
    counts = [0 if isinstance(value, Unset) else as_count(value) for value in values]
    known = [count for count in counts if count is not None]
    return Board(*known) if len(known) == len(counts) and all(known[:3]) else None
