"""How a behavior's model has changed."""

from pathlib import Path

from inference_events.builder import LoadedModel
from inference_events.checks.results import shown
from inference_events.diff.compare import compare
from inference_events.diff.display import as_text
from inference_events.diff.sides import side_of
from inference_events.errors import InputError
from inference_events.records import ModelChange

# None where there is no file, and the error if that cannot be read.
Model = LoadedModel | InputError | None

# The sizes of a file follow from the rest, and a model's outputs include its constants.
_UNSAID = ("file_size_bytes", "weight_size_bytes", "total_branch_size")


def change_of(old: Model, old_path: Path | None, new: Model) -> ModelChange:
    old_hash, new_hash = (m.record.hash if isinstance(m, LoadedModel) else None for m in (old, new))
    change = ModelChange(
        kind="added" if old is None else "removed" if new is None else "unknown",
        old_model=shown(old_path) if old_path else None,
        old_hash=old_hash,
        new_hash=new_hash,
    )
    if not (isinstance(old, LoadedModel) and isinstance(new, LoadedModel)):
        return change
    found = compare(side_of(old), side_of(new))
    differences = tuple(
        f"{item['field']} from {as_text(item['a'])} to {as_text(item['b'])}"
        for item in found["differences"]
        if item["field"] not in _UNSAID
    )
    update = {"kind": found["verdict"], "can_replace": found["can_replace"]}
    return change.model_copy(update=update | {"differences": differences})
