"""One model file to its event. This is all that a worker process runs."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from inference_events.files import DISK
from inference_events.files.limits import MIB
from inference_events.ingest.sources import Source, let_settle, stamp_of
from inference_events.models.builder import LoadedModel, assemble_event, behavior_name, load_model
from inference_events.records import Agent, InferenceEvent, Training
from inference_events.records.errors import InputError, Reason, reading
from inference_events.records.ids import digest
from inference_events.records.privacy import Privacy
from inference_events.records.rejection import Rejection
from inference_events.records.weights import Weights
from inference_events.training.stable_baselines3.biases import last_bias_id

# These can mend without any change to the file.
_OUTSIDE_CAUSES = {Reason.UNREADABLE, Reason.EXTERNAL_WEIGHTS}

# Once glibc has freed a block this large, it stops handing each model's memory back to the system
# only to fault it in again for the next. That is a third of the time for models of 1 MB.
bytes(16 * MIB)


class Reading(NamedTuple):
    """A file that is still being written has neither an event nor a rejection."""

    event: InferenceEvent | None = None
    rejection: Rejection | None = None
    signature: int | None = None
    companions: tuple[str, ...] = ()
    bias_id: int | None = None
    weights: Weights | None = None


def behavior_of(source: Source) -> str:
    return behavior_name(Path(source.path), source.checkpoint and source.checkpoint.behavior)


def bias_of(model: LoadedModel) -> int | None:
    """ML-Agents' checkpoints are models themselves, and need nothing to tie them to one."""
    return None if model.record.framework == "ml-agents" else last_bias_id(model.file)


def read_model(privacy: Privacy, source: Source) -> Reading:
    try:
        result = _read(privacy, source)
    except InputError as error:
        let_settle(source.stamps[0])
        is_own_fault = error.reason not in _OUTSIDE_CAUSES
        signature = source.signature(privacy) if is_own_fault else None
        result = Reading(
            rejection=Rejection(error, _fingerprint(source, error)), signature=signature
        )
    return result if [stamp_of(source.path)] == source.stamps else Reading()


def crashed(source: Source) -> Reading:
    problem = "ended the process that read it, perhaps for lack of memory"
    error = InputError(Reason.CRASH, problem, "Try `inspect` on it.").at(source.path)
    return Reading(rejection=Rejection(error, _fingerprint(source, error)))


def _read(privacy: Privacy, source: Source) -> Reading:
    model = load_model(Path(source.path))
    training = occurred_at = None
    if checkpoint := source.checkpoint:
        run_hash = privacy.hash(checkpoint.run)
        training = Training(run_hash=run_hash, step=checkpoint.step, reward=checkpoint.reward)
        if checkpoint.created_at is not None:
            occurred_at = datetime.fromtimestamp(checkpoint.created_at, UTC)
    with reading(source.path):
        event = assemble_event(
            model,
            Agent(behavior=behavior_of(source)),
            origin="training" if training else "file",
            privacy=privacy,
            occurred_at=occurred_at,
            training=training,
        )
    companions = tuple(map(str, model.file.external_files))
    signature = source.signature(privacy, companions)
    return Reading(event, None, signature, companions, bias_of(model), model.weights)


def _fingerprint(source: Source, error: InputError) -> int:
    """By content, so that a fresh checkout of the same bad file does not fail a run again."""
    content = ""
    if error.reason != Reason.TOO_LARGE and os.path.isfile(source.path):
        with suppress(OSError):
            content = DISK.sha256(source.path)
    return digest(error.problem, source.size_bytes, content)
