"""`--run` in the gate: how a new model decides, by itself and beside the one that it replaces."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from inference_events.checks.diff.sides import side_of
from inference_events.checks.located import Outcome
from inference_events.checks.results import shown
from inference_events.files.folders import Project
from inference_events.models.builder import LoadedModel
from inference_events.records import Agent, ModelChange
from inference_events.records.decisions import ActionRange, Decisions, ModelRun
from inference_events.records.errors import InferenceEventsError, InputError


def run_of(
    old: LoadedModel | InputError | None,
    new: LoadedModel,
    agent: Agent | None = None,
    project: Project | None = None,
) -> ModelRun:
    """On the first of the behavior's demonstrations that both models can take, or else on noise."""
    if not isinstance(old, LoadedModel):
        return ModelRun(not_compared=old and "the old model cannot be read")
    # Needs the optional extra.
    from inference_events.checks.diff.decisions import IncomparableError, compare_decisions

    def on(recording: Path | None) -> ModelRun:
        found = compare_decisions(side_of(old), side_of(new), agent, recording)
        named = {"demo": recording and shown(recording)}
        return ModelRun(decisions=Decisions.model_validate(found | named))

    for recording in _demos(agent, project) if agent and project else ():
        with suppress(InferenceEventsError):
            return on(recording)
    try:
        return on(None)
    except IncomparableError as error:
        return ModelRun(not_compared=error.in_short.format(a="the old model", b="the new model"))
    except InputError:  # Such as a weights file that the clone lacks.
        return ModelRun(not_compared="a file cannot be read")


def with_run(change: ModelChange, run: ModelRun, new: LoadedModel, outcome: Outcome) -> ModelChange:
    run = run.model_copy(update={"action_range": _range_of(new, outcome)})
    return change.model_copy(update={"run": run})


def _range_of(model: LoadedModel, outcome: Outcome) -> ActionRange | None:
    """What the check's own run has found. None if it held the actions to no range."""
    if model.interface.framework == "godot-rl" and "actions" not in outcome.compared:
        return None  # Only its agent tells which outputs are logits, and those have no range.
    codes = {item.code for item in (*outcome.findings, *outcome.old_findings)}
    if codes & {"run-range", "run-nan"}:
        return "outside"
    if "run-time" not in codes:
        return None
    from inference_events.checks.run.decisions import checked_range

    return checked_range(model)


def _demos(agent: Agent, project: Project) -> Iterator[Path]:
    from inference_events.projects import demo

    for path in sorted(Path(file) for file in project.files if file.lower().endswith(".demo")):
        with suppress(InputError, OSError):
            if demo.read(path, project.tree).behavior == agent.behavior:
                yield path
