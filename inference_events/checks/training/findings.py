"""The faults that only a model's training shows."""

from collections.abc import Iterator
from pathlib import PureWindowsPath

from inference_events.checks.findings import warning
from inference_events.models.builder import LoadedModel
from inference_events.records import Finding
from inference_events.records.evidence import Compared, Evidence
from inference_events.records.training_terms import (
    IF_REWARDED_ALIKE,
    NORMALIZER_ADVICE,
    NORMALIZER_PROBLEMS,
    score_title,
    score_value,
    whose_file,
)

_IF_MEANT = "If this one is meant, ignore the finding."


def training_worse(both: Compared) -> Iterator[Finding]:
    """One finding, even if the new model is behind both the old one and its own run's best."""
    new = both.new
    if not (new and new.is_certain):
        return
    faults, remedies = [], []
    if both.trend == "worse":
        proviso = "" if both.is_one_run else f", {IF_REWARDED_ALIKE}"
        faults.append(f"than the model that it replaces ({both.figures}{proviso})")
        remedies.append("keep the earlier model")
    if new.best_score is not None:
        faults.append(f"than {_best(new)}")
        is_gone = new.best_has_file is False
        remedies.append(
            "train again, keeping more checkpoints" if is_gone else "use that checkpoint"
        )
    if not faults:
        return
    subject = "The checkpoint that the model is derived from" if new.is_derived else "The model"
    problem = f"{subject} did clearly worse in training {', and '.join(faults)}"
    advice = f"{', or '.join(remedies).capitalize()}. {_IF_MEANT}"
    place = new.best_location if new.best_has_file else None
    yield warning("training-worse", problem, advice, _within_run(place) if place else "")


def normalizer_missing(model: LoadedModel, found: Evidence | None) -> Iterator[Finding]:
    """Only a match of all weights shows that the file is an export of that run's policy."""
    if not (found and found.normalizer and found.is_certain):
        return
    is_export = found.matched_by in ("weights", "derived")
    if is_export and model.weights and not model.weights.has_normalizer:
        problem = f"The model {NORMALIZER_PROBLEMS[found.normalizer]}"
        yield warning("normalizer-missing", problem, NORMALIZER_ADVICE)


def _within_run(path: str) -> str:
    """It may go into a public comment, and be of another machine."""
    return "/".join(PureWindowsPath(path).parts[-3:])


def _best(own: Evidence) -> str:
    assert own.score_name, "a better checkpoint is one by some score"
    at = "the last checkpoint" if own.best_step is None else f"step {own.best_step:,}"
    at += " of its own run"
    if own.best_step is not None and (before := (own.total_steps or 0) - (own.step or 0)) > 0:
        at += f", which is step {before + own.best_step:,} in all"
    values = (score_value(value) for value in (own.score, own.best_score) if value is not None)
    figures = f"{score_title(own.score_name)} {' against '.join(values)}"
    return f"{at} ({figures}){whose_file(own.best_has_file)}"
