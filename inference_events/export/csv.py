"""CSV for spreadsheets: a row for each event, with lists and maps as JSON in their cells."""

import codecs
import csv
import io
import json
from collections.abc import Iterable
from operator import attrgetter
from typing import BinaryIO

from pydantic_core import to_jsonable_python

from inference_events.export.rows import Profile, chunks
from inference_events.store import EventStore
from inference_events.store.filters import Filters
from inference_events.text import for_spreadsheet

# Each column by its name in the views, with its place in the event.
_COLUMNS = {
    "origin": "origin",
    "behavior_hash": "behavior_hash",
    "hash_key_id": "hash_key_id",
    "inference_device": "inference_device",
    "runtime": "runtime.name",
    "runtime_version": "runtime.version",
    "model_hash": "model.hash",
    "architecture_hash": "model.architecture_hash",
    "file_sha256": "model.file_sha256",
    "file_size_bytes": "model.file_size_bytes",
    "model_source": "model.source",
    "model_source_version": "model.source_version",
    "model_producer": "model.producer",
    "model_producer_version": "model.producer_version",
    "framework": "model.framework",
    "api_version": "model.api_version",
    "weight_size_bytes": "model.weight_size_bytes",
    "weight_count": "model.weight_count",
    "memory_size": "model.memory_size",
    "fixed_batch_size": "model.fixed_batch_size",
    "opset": "model.opset",
    "operators": "model.operators",
    "spec_origin": "spec_origin",
    "num_continuous_actions": "action_spec.num_continuous_actions",
    "num_discrete_actions": "action_spec.num_discrete_actions",
    "branch_sizes": "action_spec.branch_sizes",
    "total_branch_size": "action_spec.total_branch_size",
    "actions": "action_spec.actions",
    "observation_specs": "observation_specs",
    "actuators": "actuators",
    "run_hash": "training.run_hash",
    "training_step": "training.step",
    "training_reward": "training.reward",
    "labels": "labels",
}


def write(store: EventStore, filters: Filters, file: BinaryIO) -> int:
    names = ["behavior_name", "run_name"] if store.privacy.keep_names else []
    header = ["schema_version", "event_id", "occurred_at", *_COLUMNS, *names, "locations"]
    file.write(codecs.BOM_UTF8 + f"{_cells(header)}\r\n".encode())  # Excel goes by the BOM.

    def prepare(profile: Profile) -> tuple[int, str]:
        values = [_value(profile, path) for path in _COLUMNS.values()]
        return profile.event.schema_version, _cells(values + [getattr(profile, n) for n in names])

    count = 0
    for chunk in chunks(store, filters, prepare):
        lines = (
            f"{version},{event_id},{time},{shared},{_cells([locations]) if locations else ''}\r\n"
            for event_id, time, (version, shared), locations in chunk
        )
        file.write("".join(lines).encode())
        count += len(chunk)
    return count


def _value(profile: Profile, path: str) -> object:
    has_part = getattr(profile.event, path.partition(".")[0]) is not None
    return to_jsonable_python(attrgetter(path)(profile.event)) if has_part else None


def _cells(values: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict | list)
        else for_spreadsheet(value)
        for value in values
    )
    return text.getvalue().removesuffix("\r\n")
