"""The words for a model's training that checks, reports and pages share. It needs no pydantic."""

import re
from typing import Literal, NamedTuple

# The key of a trainer's save starts so.
SAVE = "save:"

# Whether observations were normalized outside the network. A wrapper may do rewards alone.
Normalizer = Literal["yes", "maybe"]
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

IF_REWARDED_ALIKE = "if both runs gave rewards alike"

_TITLES = {"elo": "ELO", "eval_reward": "evaluation reward"}


class Kin(NamedTuple):
    """A model that comes from an original, which is a model by its hash or a save by its key."""

    model_hash: str
    original: str
    matched_by: str


def score_name(typed: object) -> object:
    """`Group reward` and `group-reward` are `group_reward`."""
    return re.sub("[ -]", "_", typed.strip().lower()) if isinstance(typed, str) else typed


def trend_text(trend: Trend | None, *, is_one_run: bool, a: str = "A", b: str = "B") -> str:
    """Of a later model B against an earlier one A, where both have a score."""
    if trend is None:
        return "Their scores do not mean the same, so they were not compared."
    said = f"clearly {trend} than {a}"
    said = f"not clearly better or worse than {a}" if trend == "unclear" else said
    return f"In training, {b} was {said}{'' if is_one_run else f', {IF_REWARDED_ALIKE}'}."


def whose_file(has_file: int | None, location: str | None = None) -> str:
    """What follows the mention of a checkpoint. Nothing, if no `ingest` has looked for its file."""
    if has_file is None:
        return ""
    place = f" at {location}" if location else ""
    return f", whose file still exists{place}" if has_file else ", whose file is gone"


def score_title(name: str) -> str:
    return _TITLES.get(name) or name.partition(":")[0].replace("_", " ")


def score_value(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"


def export_failure(torch_version: str | None) -> str:
    """What to tell of a run with `export_failed`, after the run's name."""
    under = f" under PyTorch {torch_version}" if torch_version else ""
    release = tuple(map(int, re.findall(r"\d+", torch_version or "")[:2]))
    advice = (
        "From 2.9 on, PyTorch's ONNX exporter needs onnxscript, which cannot be installed beside "
        "the onnx 1.15 of ML-Agents. Install `torch<2.9`"
        if not release or release >= (2, 9)
        else "The trainer's last output has the cause, often an `onnx` package that is missing or "
        "does not fit `protobuf`. Mend that"
    )
    return (
        f"saved checkpoints{under}, but exported no model. {advice}, then run `mlagents-learn "
        "--resume` and stop it, which exports the last checkpoint."
    )
