"""`diff --run`: how differently two models decide on the same observations."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference_events.checks.case import Case
from inference_events.checks.diff.sides import Side
from inference_events.checks.findings import listed, sizes
from inference_events.checks.run.episodes import RunError
from inference_events.checks.run.feeds import Tensors, UnfeedableError
from inference_events.checks.run.players import Player, Shape, joined, playing
from inference_events.checks.run.recordings import Step, recorded_steps
from inference_events.records import Agent
from inference_events.records.errors import InputError, Reason

MAX_DEMO_STEPS = 10_000
NOISE_STEPS = 1000
_NOISE_EPISODE_STEPS = 50
_WITHOUT_RUN = "Leave out --run to see what differs."


class IncomparableError(InputError):
    """`in_short` has the cause in a few words, in which `{a}` and `{b}` stand for the models."""

    in_short: str


def compare_decisions(a: Side, b: Side, agent: Agent | None, demo: Path | None) -> dict[str, Any]:
    """Raises `InputError` unless both can take the same observations, and give the same actions."""
    sides = (a, "{a}"), (b, "{b}")
    with ExitStack() as stack:
        players = [_player(*side, agent, stack) for side in sides]
        if joined(players[0].shapes) != joined(players[1].shapes):
            problem = f"A takes {_said(players[0].shapes)}, and B {_said(players[1].shapes)}"
            problem += ", so they cannot be fed the same observations"
            raise _refusal(problem, "they take other observations")
        steps = _recorded(demo, players[0]) if demo else _noise(players[0].shapes)
        rows: tuple[list[Tensors], list[Tensors]] = [], []
        for count, step in enumerate(steps):
            for index in (0, 1) if count % 2 else (1, 0):  # The later one finds a warm cache.
                with _blaming(*sides[index]):
                    rows[index].append(players[index].decide(step))
    old, new = _columns(*sides[0], rows[0]), _columns(*sides[1], rows[1])
    if _widths(old) != _widths(new) or not _have_equal_branches(a, b):
        problem = "A and B have other actions, so their decisions cannot be compared"
        raise _refusal(problem, "they have other actions")
    is_unity = a.model.framework == "ml-agents"
    seconds = [median(player.seconds) for player in players]
    return {
        "observations": "demo" if demo else "noise",
        "demo": demo and str(demo),
        "decisions": len(rows[0]),
        "branches": [
            {"name": name, "share_differing": float((old[name] != new[name]).any(axis=1).mean())}
            for name in old
            if old[name].dtype.kind != "f"
        ],
        "continuous": _distances(old, new),
        "knows_actions": is_unity
        or bool(agent and agent.action_spec and a.model.framework != "generic"),
        "a_seconds": seconds[0],
        "b_seconds": seconds[1],
        "time_ratio": seconds[1] / seconds[0],
    }


def _player(side: Side, role: str, agent: Agent | None, stack: ExitStack) -> Player:
    if side.file is None:
        problem = "The store holds no weights, so a stored model cannot be run"
        raise InputError(Reason.INVALID_VALUE, problem, "Give its file, or REF:PATH.")
    with _blaming(side, role):
        if not side.file.format.is_onnx:
            raise RunError(f"ONNX Runtime cannot run {side.file.format.title}")
        return stack.enter_context(playing(Case(side.loaded, agent, None)))


@contextmanager
def _blaming(side: Side, role: str) -> Iterator[None]:
    try:
        yield
    except (RunError, UnfeedableError) as fault:
        file = side.loaded.file
        in_short = f"{role} cannot be run" if file.format.is_onnx else f"{role} is not ONNX"
        raise _refusal(f"cannot be run ({fault})", in_short).at(
            file.tree.name_of(file.path)
        ) from fault


def _noise(shapes: list[Shape]) -> Iterator[Step]:
    """Pixels are 0 to 1, and other observations are meant to be scaled to -1 to 1."""
    random = np.random.default_rng(0)
    for count in range(1, NOISE_STEPS + 1):
        sensors = [random.uniform(0 if len(shape) == 3 else -1, 1, shape) for shape in shapes]
        yield Step(sensors, np.empty(0), ends_episode=count % _NOISE_EPISODE_STEPS == 0)


def _recorded(demo: Path, player: Player) -> Iterator[Step]:
    for step in islice(recorded_steps(demo), MAX_DEMO_STEPS):
        if joined(shapes := [item.shape for item in step.sensors]) != joined(player.shapes):
            problem = f"holds {_said(shapes)}, but the models take {_said(player.shapes)}"
            advice = "Record it again with today's agent, or leave out --agent to use noise."
            raise InputError(Reason.INVALID_VALUE, problem, advice).at(demo)
        yield step


def _columns(side: Side, role: str, rows: list[Tensors]) -> Tensors:
    """Each action over all steps, with a row for each step."""
    with _blaming(side, role):
        if not rows[0] or any(_widths(row) != _widths(rows[0]) for row in rows):
            raise RunError("it has no output of a steady size to take for its actions")
        columns = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
        if not all(np.isfinite(values).all() for values in columns.values()):
            raise RunError("its actions hold NaN or infinity")
    return columns


def _widths(actions: Tensors) -> list[tuple[str, int]]:
    return [(name, values.shape[-1]) for name, values in actions.items()]


def _have_equal_branches(a: Side, b: Side) -> bool:
    old, new = (side.loaded.interface.action_spec.branch_sizes for side in (a, b))
    return old is None or new is None or old == new


def _distances(old: Tensors, new: Tensors) -> dict[str, Any] | None:
    gaps: list[NDArray[Any]] = [
        values.astype(np.float64) - new[name]
        for name, values in old.items()
        if values.dtype.kind == "f"
    ]
    if not gaps:
        return None
    lengths = np.linalg.norm(np.hstack(gaps), axis=1)
    return {
        "count": sum(gap.shape[1] for gap in gaps),
        "mean_distance": float(lengths.mean()),
        "max_distance": float(lengths.max()),
    }


def _said(shapes: list[Shape]) -> str:
    return listed(map(sizes, shapes))


def _refusal(problem: str, in_short: str) -> IncomparableError:
    error = IncomparableError(Reason.INVALID_VALUE, problem, _WITHOUT_RUN)
    error.in_short = in_short
    return error
