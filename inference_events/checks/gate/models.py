"""How a model has changed since the merge base."""

from pathlib import Path
from typing import Any

from inference_events.checks.checker import CheckedModel, Checker
from inference_events.checks.diff.compare import compare
from inference_events.checks.diff.display import as_text
from inference_events.checks.diff.sides import side_of
from inference_events.checks.findings import listed, warning
from inference_events.checks.gate.base import Base
from inference_events.checks.gate.decisions import run_of, with_run
from inference_events.checks.gate.judge import split
from inference_events.checks.results import shown
from inference_events.models.builder import LoadedModel
from inference_events.records import ModelChange
from inference_events.records.errors import InputError

# None where there is no file, and the error if that cannot be read.
Model = LoadedModel | InputError | None

# These follow from the others.
_UNSAID = ("file_size_bytes", "weight_size_bytes", "total_branch_size")


def _hash_of(model: Model) -> str | None:
    return model.record.hash if isinstance(model, LoadedModel) else None


def change_of(old: Model, old_path: Path | None, new: Model) -> ModelChange:
    change = ModelChange(
        kind="added" if old is None else "removed" if new is None else "unknown",
        old_model=shown(old_path) if old_path else None,
        old_hash=_hash_of(old),
        new_hash=_hash_of(new),
    )
    if not (isinstance(old, LoadedModel) and isinstance(new, LoadedModel)):
        return change
    found = compare(side_of(old), side_of(new))
    differences = tuple(_said(**d) for d in found["differences"] if d["field"] not in _UNSAID)
    update = {"kind": found["verdict"], "can_replace": found["can_replace"]}
    update["original"] = {"a": "old", "b": "new"}.get(found.get("original", ""))
    return change.model_copy(update=update | {"differences": differences})


def _said(field: str, a: Any, b: Any) -> str:
    if field in ("inputs", "outputs") and set(a) != set(b):
        a, b = [item for item in a if item not in b], [item for item in b if item not in a]
    return f"{field} from {as_text(a)} to {as_text(b)}"


def judge_alone(head: CheckedModel, base: Base, checker: Checker) -> CheckedModel:
    """A model that no agent names, against the file that it was."""
    source = base.source_of(head.path)
    if source is None and not base.tree.is_file(head.path):
        change = _with_run(change_of(None, None, head.model), None, head, checker)
        return head._replace(outcome=head.outcome._replace(model_change=change))
    old = checker.model(source or head.path, head.name, base.tree, head.ml_agents_version)
    hashes = {_hash_of(old.model), _hash_of(head.model)}
    is_same = len(hashes) == 1 and (source is not None or None not in hashes)
    outcome = split(head.outcome, old.outcome.findings, is_unchanged=is_same)
    if not is_same:
        change = _with_run(change_of(old.model, old.path, head.model), old.model, head, checker)
        outcome = outcome._replace(model_change=change)
        if change.can_replace is False:
            problem = f"The model cannot take the place of the last: {listed(change.differences)}"
            found = warning("model-changed", problem, "Make sure that its agent has changed too.")
            outcome = outcome._replace(findings=(*outcome.findings, found))
    return head._replace(outcome=outcome)


def _with_run(change: ModelChange, old: Model, head: CheckedModel, checker: Checker) -> ModelChange:
    if not (checker.run and isinstance(head.model, LoadedModel)):
        return change
    return with_run(change, run_of(old, head.model), head.model, head.outcome)
