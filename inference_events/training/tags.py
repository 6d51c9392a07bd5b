"""What each trainer calls its curves. A log's trainer is told by these tags."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from inference_events.training.faults import Faults
from inference_events.training.tensorboard import Log, Points, read_log

if TYPE_CHECKING:
    from inference_events.records.run import CurveName

ML_AGENTS, STABLE_BASELINES3 = "ml-agents", "stable-baselines3"
CLEANRL, SAMPLE_FACTORY, UNKNOWN = "cleanrl", "sample-factory", "tensorboard"


class Tags(NamedTuple):
    """Of several spellings, the first that a log has counts."""

    rewards: tuple[str, ...] = ()
    curves: Mapping["CurveName", tuple[str, ...]] = {}
    # What the trainer logs before any episode has ended.
    marks: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()


def _rllib(section: str, *names: str) -> tuple[str, ...]:
    places = ("env_runners/", "", "sampler_results/")
    return tuple(f"ray/tune/{section}{place}{name}" for place in places for name in names)


TAGS = {
    STABLE_BASELINES3: Tags(
        ("rollout/ep_rew_mean", "eval/mean_reward"),
        {
            "eval_reward": ("eval/mean_reward",),
            "episode_length": ("rollout/ep_len_mean", "eval/mean_ep_length"),
        },
        ("time/fps", "train/clip_range"),
        ("train/learning_rate", "train/clip_range"),
    ),
    CLEANRL: Tags(
        ("charts/episodic_return", "charts/avg_episodic_return", "charts/episode_reward"),
        {"episode_length": ("charts/episodic_length",)},
        ("charts/SPS",),
        ("hyperparameters/text_summary",),
    ),
    SAMPLE_FACTORY: Tags(
        ("reward/reward", "0_aux/avg_reward"),
        {"episode_length": ("len/len", "0_aux/avg_len")},
        ("perf/_fps", "0_aux/_fps"),
    ),
    "rllib": Tags(
        _rllib("", "episode_return_mean", "episode_reward_mean"),
        {
            "eval_reward": _rllib("evaluation/", "episode_return_mean", "episode_reward_mean"),
            "episode_length": _rllib("", "episode_len_mean"),
        },
        ("ray/tune/num_env_steps_sampled_lifetime", "ray/tune/num_env_steps_sampled"),
    ),
    ML_AGENTS: Tags(
        ("Environment/Cumulative Reward", "Info/cumulative_reward"),
        {
            "elo": ("Self-play/ELO", "ELO"),
            "group_reward": ("Environment/Group Cumulative Reward",),
            "episode_length": ("Environment/Episode Length", "Info/episode_length"),
        },
        ("Policy/Entropy", "Losses/Value Loss", "Is Training", "Self-play/ELO"),
        ("Hyperparameters/text_summary", "Hyperparameters"),  # PyTorch's writer adds the suffix.
    ),
    UNKNOWN: Tags(),
}
# ML-Agents has one for each parameter with a curriculum. Early trainers have a single one.
_LESSON = re.compile(r"Environment/Lesson( Number)?(/.*)?|Info/lesson", re.DOTALL)
_WANTED = {
    tag
    for own in TAGS.values()
    for tags in (own.rewards, own.settings, *own.curves.values())
    for tag in tags
}


def read_tags(paths: Iterable[str], faults: Faults) -> Log:
    return read_log(paths, _is_wanted, faults)


def trainer_of(log: Log) -> str | None:
    """None for a log without a single scalar."""
    known = (name for name, own in TAGS.items() if log.tags & {*own.rewards, *own.marks})
    return next(known, UNKNOWN) if log.tags else None


def curves_of(log: Log, trainer: str) -> dict["CurveName", Points]:
    curves = {name: log.first_of(tags) for name, tags in TAGS[trainer].curves.items()}
    curves["lesson"] = _lessons(log)
    curves["resumes"] = {step: float(n) for n, step in enumerate(log.first_steps) if n}
    return {name: points for name, points in curves.items() if points}


@lru_cache(4096)
def _is_wanted(tag: str) -> bool:
    return tag in _WANTED or bool(_LESSON.fullmatch(tag))


def _lessons(log: Log) -> Points:
    """The sum of all lesson numbers, at the first step and wherever it changes."""
    tags = filter(_LESSON.fullmatch, log.scalars)
    logged = sorted((step, tag, n) for tag in tags for step, n in log.scalars[tag].items())
    numbers: dict[str, float] = {}
    sums = {}
    for step, tag, number in logged:
        if numbers.get(tag) != number:
            numbers[tag] = number
            sums[step] = sum(numbers.values())
    return sums if any(sums.values()) else {}
