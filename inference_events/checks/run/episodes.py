"""A few steps of a batch of agents, with their memory carried along."""

import re
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from inference_events.checks.case import Case
from inference_events.checks.run.decisions import action_outputs
from inference_events.checks.run.feeds import Tensors, make_feed, memories
from inference_events.models.formats.graph import ModelFile, clean_text
from inference_events.models.formats.onnx import runnable_bytes

STEP_COUNT = 8

_FATAL_ONLY = 4
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(?:cc|h):\d+ [^(]*\(.*?\) (?:const )?"
)


class RunError(Exception):
    """ONNX Runtime refused the model or a step."""


class Episode(NamedTuple):
    outputs: list[Tensors]
    seconds: list[float]


def open_session(file: ModelFile) -> Any:
    # External weights are found only from the model's path.
    return session_of(str(file.path) if file.external_files else runnable_bytes(file))


def session_of(source: str | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    except Exception as fault:  # ONNX Runtime's errors share no narrower base.
        raise _run_error(fault) from fault


def play(session: Any, case: Case, batch_size: int) -> Episode:
    random = np.random.default_rng(0)
    episode = Episode([], [])
    last: Tensors = {}
    for _ in range(STEP_COUNT):
        feed = make_feed(case, batch_size, random)
        carry_memory(case, last, feed)
        last, seconds = step_once(session, feed)
        episode.seconds.append(seconds)
        for name in action_outputs(case, last):
            if last[name].shape[:1] != (batch_size,):
                raise RunError(f"{name} has the shape {list(last[name].shape)}")
        episode.outputs.append(last)
    return episode


def carry_memory(case: Case, last: Tensors, feed: Tensors) -> None:
    for state, source in memories(case).items():
        if source in last and last[source].size == feed[state].size:
            feed[state] = last[source].reshape(feed[state].shape).astype(feed[state].dtype)


def step_once(session: Any, feed: Tensors) -> tuple[Tensors, float]:
    """The outputs, and the seconds that they took."""
    names = [output.name for output in session.get_outputs()]
    start = perf_counter()
    try:
        values = session.run(names, feed)
    except Exception as fault:
        raise _run_error(fault) from fault
    seconds = perf_counter() - start
    return {n: v for n, v in zip(names, values, strict=True) if isinstance(v, np.ndarray)}, seconds


def _run_error(fault: Exception) -> RunError:
    """The message on one line, without the C++ source position and signature."""
    return RunError(_NOISE.sub("", " ".join(clean_text(str(fault)).split()))[:300].rstrip("."))
