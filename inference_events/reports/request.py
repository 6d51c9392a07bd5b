"""What a report is asked."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from inference_events.records.training_terms import Kin
    from inference_events.store.evidence import ScoreChoice
    from inference_events.store.filters import Filters

# What `--by` takes: the columns that it adds, and what each is in the `setups` view.
DIMENSIONS = {
    "device": {"device": "inference_device"},
    "runtime": {"runtime": "runtime", "runtime_version": "runtime_version"},
    "producer": {"producer": "model_producer", "producer_version": "model_producer_version"},
    "origin": {"origin": "origin"},
    "label": {},  # See `labels.py`.
    "game": {"game_hash": "game_hash", "game_name": "game_name"},
    "release": {"release": "release"},
    "platform": {"platform": "platform"},
    "model": {"model_hash": "model_hash"},
}


class Period(StrEnum):
    DAY = "day"
    MONTH = "month"
    TOTAL = "total"


class Goals(NamedTuple):
    """What the settings file asks of one behavior. With no `game_hash`, it is of any game."""

    name: str
    behavior_hash: str
    game_hash: str | None
    latency_budget_ms: float | None
    # Whether `higher` or `lower` is better.
    outcomes: Mapping[str, str]
    score: str | None = None


@dataclass(frozen=True)
class Request:
    """`catalog.py` says which report takes `by`, `per` and `compared`."""

    filters: "Filters"
    # Each is one of `DIMENSIONS`, or `label:KEY`.
    by: tuple[str, ...] = ()
    per: Period = Period.DAY
    # The earlier release or model, and the later one.
    compared: tuple[str | None, str | None] = (None, None)
    # Whether `changes` also has a row, with no change, for what stayed the same.
    with_unchanged: bool = False
    goals: tuple[Goals, ...] = ()
    # Games' hashes and releases that `problems` covers beside the latest, which may be a hotfix.
    highest: tuple[tuple[str, str], ...] = ()
    # What runs are judged by, in place of their own scores and the settings file's.
    score: str | None = None
    # The checkpoints of a model's file that the store has not seen.
    kin: tuple["Kin", ...] = ()

    @property
    def score_choice(self) -> "ScoreChoice":
        from inference_events.store.evidence import ScoreChoice

        return ScoreChoice(self.score, {g.behavior_hash: g.score for g in self.goals if g.score})

    def goals_of(self, game_hash: str | None, behavior_hash: str) -> Goals | None:
        own = (goals for goals in self.goals if goals.behavior_hash == behavior_hash)
        return next((g for g in own if game_hash in (g.game_hash or game_hash, None)), None)
