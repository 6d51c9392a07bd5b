"""Step a model as its engine would. Only this package needs ONNX Runtime and NumPy."""

from collections.abc import Iterator
from statistics import median

from inference_events.checks.case import Case
from inference_events.checks.findings import counted, error, finding, info, listed, warning
from inference_events.checks.general import FREE_THE_BATCH
from inference_events.checks.run.decisions import decision, non_finite, out_of_range
from inference_events.checks.run.episodes import Episode, RunError, open_session, play
from inference_events.checks.run.feeds import UnfeedableError
from inference_events.checks.run.sampling import sampling_advice
from inference_events.records import Finding

_BATCH_SIZES = (1, 8)


def check_run(case: Case) -> Iterator[Finding]:
    if not (kind := case.model.file.format).is_onnx:
        problem = f"ONNX Runtime cannot run {kind.title}"
        yield info("run-skipped", problem, "Check an .onnx export of it to have it run.")
        return
    try:
        episodes, failures = _play_batches(case)
    except UnfeedableError as fault:
        yield warning("run-skipped", f"The model was not run: {fault}", "Try it in the engine.")
        return
    except RunError as fault:
        # Unity's importers accept some graphs that ONNX Runtime does not.
        is_unity = bool(case.ml_agents_major) or case.framework == "ml-agents"
        problem = f"ONNX Runtime cannot load the model ({fault})"
        yield finding("warning" if is_unity else "error", "run-failed", problem, "Export it again.")
        return
    if failures:
        size = min(failures)
        yield _failure(case, episodes, size, failures[size])
    if episodes:
        yield from _report_episodes(case, episodes)


def _play_batches(case: Case) -> tuple[dict[int, Episode], dict[int, RunError]]:
    session = open_session(case.model.file)
    fixed = case.model.interface.fixed_batch_size or 1
    episodes, failures = {}, {}
    for size in _BATCH_SIZES if fixed == 1 else (fixed,):  # That has a finding already.
        try:
            episodes[size] = play(session, case, size)
        except RunError as fault:
            failures[size] = fault
    return episodes, failures


def _failure(case: Case, episodes: dict[int, Episode], size: int, fault: RunError) -> Finding:
    if not episodes:
        problem = f"The model fails to step {counted(size, 'agent')} ({fault})"
        return error("run-failed", problem, "Export it again.")
    problem = f"The model steps a batch of {listed(episodes)}, but not of {size} ({fault})"
    if size == 1:
        return error("fixed-batch", problem, FREE_THE_BATCH)
    if case.framework == "godot-rl":
        return info("fixed-batch", problem, "The Godot plugin steps one agent at a time.")
    return warning("fixed-batch", problem, FREE_THE_BATCH)


def _report_episodes(case: Case, episodes: dict[int, Episode]) -> Iterator[Finding]:
    steps = [outputs for episode in episodes.values() for outputs in episode.outputs]
    if names := non_finite(case, steps):
        problem = f"The model gives NaN or infinity in {listed(names)} for ordinary observations"
        advice = "Training may have diverged. Try an earlier checkpoint."
        yield error("run-nan", problem, advice)
    else:
        yield from out_of_range(case, steps)
    times = (
        f"{median(episode.seconds) * 1000:.2f} ms for {counted(size, 'agent')}"
        for size, episode in episodes.items()
    )
    problem = f"A decision takes {listed(times)}, on one CPU thread under ONNX Runtime"
    advice = f"The first was {decision(case, steps[0])}."
    if remedy := sampling_advice(case, steps[0]):
        advice += f" The agent samples its actions, so they differ from run to run. {remedy}"
    yield info("run-time", problem, advice)
