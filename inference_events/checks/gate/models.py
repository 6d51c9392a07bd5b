"""How a behavior's model has changed."""

from pathlib import Path
from typing import Any

from inference_events.checks.diff.compare import compare
from inference_events.checks.diff.display import as_text
from inference_events.checks.diff.sides import side_of
from inference_events.checks.results import shown
from inference_events.models.builder import LoadedModel
from inference_events.records import ModelChange
from inference_events.records.errors import InputError

# None where there is no file, and the error if that cannot be read.
Model = LoadedModel | InputError | None

# These follow from the others.
_UNSAID = ("file_size_bytes", "weight_size_bytes", "total_branch_size")


def hash_of(model: Model) -> str | None:
    return model.record.hash if isinstance(model, LoadedModel) else None


def change_of(old: Model, old_path: Path | None, new: Model) -> ModelChange:
    change = ModelChange(
        kind="added" if old is None else "removed" if new is None else "unknown",
        old_model=shown(old_path) if old_path else None,
        old_hash=hash_of(old),
        new_hash=hash_of(new),
    )
    if not (isinstance(old, LoadedModel) and isinstance(new, LoadedModel)):
        return change
    found = compare(side_of(old), side_of(new))
    differences = tuple(_said(**d) for d in found["differences"] if d["field"] not in _UNSAID)
    update = {"kind": found["verdict"], "can_replace": found["can_replace"]}
    return change.model_copy(update=update | {"differences": differences})


def _said(field: str, a: Any, b: Any) -> str:
    if field in ("inputs", "outputs") and set(a) != set(b):
        a, b = [item for item in a if item not in b], [item for item in b if item not in a]
    return f"{field} from {as_text(a)} to {as_text(b)}"
