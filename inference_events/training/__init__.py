"""A trainer's output to runs. A trainer is a row in `tags.py`, and a module if it has a layout."""

from collections.abc import Collection, Iterator

from inference_events.records.training_terms import export_failure
from inference_events.training import log_folders, sample_factory
from inference_events.training.event_file import is_event_file
from inference_events.training.faults import Faults
from inference_events.training.ml_agents import runs as ml_agents
from inference_events.training.ml_agents.checkpoints import Checkpoints
from inference_events.training.output import Output
from inference_events.training.stable_baselines3.saves import is_save, is_zip_name, weights_of_save

__all__ = [
    "Checkpoints",
    "Output",
    "failed_export",
    "find_outputs",
    "is_output",
    "is_save",
    "may_be_output",
    "weights_of_save",
]


def may_be_output(path: str) -> bool:
    """Whether a file that is no model may belong to a run."""
    return (
        is_zip_name(path)
        or is_event_file(path)
        or ml_agents.may_be_output(path)
        or sample_factory.experiment_of(path) is not None
    )


def is_output(path: str) -> bool:
    """For a file that the user named, which would otherwise be tried as a model."""
    return is_event_file(path) or is_save(path)


def find_outputs(
    files: Collection[str], models: Collection[str], checkpoints: Checkpoints
) -> Iterator[Output]:
    """By the names of files alone, so that a run which has not changed is never opened."""
    outputs = list(ml_agents.find(files, checkpoints))
    taken = {path for output in outputs for path in output.files}
    yield from outputs
    yield from log_folders.find([path for path in files if path not in taken], models)


def failed_export(files: Collection[str]) -> str | None:
    """Why these files hold no model, if they are of a run that could export none."""
    outputs = ml_agents.find(list(filter(may_be_output, files)), Checkpoints())
    failed = (run for output in outputs for run in output.read(Faults()) if run.export_failed)
    return next((export_failure(run.versions.get("torch")) for run in failed), None)
