"""What a store knows of a model's training."""

import re
from typing import Literal

from pydantic import Field

from inference_events.records.base import Record
from inference_events.records.run import Normalizer

ScoreName = Literal[
    "elo", "group_reward", "eval_reward", "reward", "episode_length", "episode_length:lower"
]
MatchedBy = Literal["folder", "weights", "stated", "derived", "name"]
# Of a later model against an earlier one.
Trend = Literal["better", "worse", "unclear"]

# Each follows the model's name.
NORMALIZER_PROBLEMS = {
    "yes": "was trained on observations that VecNormalize had scaled, and exported without that",
    "maybe": "was trained under VecNormalize, which scales observations unless norm_obs was off, "
    "and exported without it",
}
NORMALIZER_ADVICE = (
    "Export it again with the saved mean and variance in front of the policy, unless the game "
    "applies them itself."
)

_TITLES = {"elo": "ELO", "eval_reward": "evaluation reward"}


class Evidence(Record):
    """The `best_` fields are of a checkpoint of the same run that is clearly better, if any is."""

    run_id: int | None = Field(exclude=True)
    run_hash: str
    run_name: str | None
    matched_by: MatchedBy
    is_certain: bool
    step: int | None
    total_steps: int | None
    reward: float | None
    score_name: str | None
    score: float | None
    best_step: int | None
    best_score: float | None
    best_model_hash: str | None
    best_has_file: bool | None
    best_location: str | None
    normalizer: Normalizer | None


def score_name(typed: object) -> object:
    """`Group reward` and `group-reward` are `group_reward`."""
    return re.sub("[ -]", "_", typed.strip().lower()) if isinstance(typed, str) else typed


def trend_text(trend: Trend | None, *, is_one_run: bool) -> str:
    """Of a later model B against an earlier one A, where both have a score."""
    if trend is None:
        return "Their scores do not mean the same, so they were not compared."
    said = "as good as A, within the noise" if trend == "unclear" else f"clearly {trend} than A"
    return f"In training, B was {said}{'' if is_one_run else ', if both runs gave rewards alike'}."


def score_title(name: str) -> str:
    return _TITLES.get(name) or name.partition(":")[0].replace("_", " ")


def score_value(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"
