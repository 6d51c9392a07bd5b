"""CSV for spreadsheets: a row for each event, with lists and maps as JSON in their cells."""

import codecs
import csv
import io
import json
from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter
from typing import BinaryIO

from pydantic_core import to_jsonable_python

from inference_events.event_store import EventStore
from inference_events.export.rows import chunks
from inference_events.records import InferenceEvent
from inference_events.records.text import for_spreadsheet
from inference_events.store.examples import Example
from inference_events.store.filters import Filters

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
}
# Programs may count on the places of the columns, so those of later releases come last.
_LAST_COLUMNS = ("game_hash", "release", "platform")


def write(store: EventStore, filters: Filters, file: BinaryIO) -> int:
    names, last_names = [], []
    if store.privacy.keep_names:
        names, last_names = ["behavior_name", "run_name"], ["game_name"]
    header = ["schema_version", "event_id", "occurred_at", *_COLUMNS, "labels", *names, "locations"]
    header += [*_LAST_COLUMNS, *last_names, "session_id", "agent_count"]
    file.write(codecs.BOM_UTF8 + f"{_cells(header)}\r\n".encode())  # Excel goes by the BOM.

    def prepare(example: Example) -> tuple[int, str, str, str]:
        event = example.event
        last = [getattr(event, name) for name in _LAST_COLUMNS]
        return (
            event.schema_version,
            _cells(_value(event, path) for path in _COLUMNS.values()),
            "".join(f"{_cell(example.names[name])}," for name in names),
            _cells(last + [example.names[name] for name in last_names]),
        )

    cell = lru_cache(4096)(_cell)
    count = 0
    for chunk in chunks(store, filters, prepare):
        lines = (
            f"{version},{event.event_id},{event.occurred_at},{shared},{cell(event.labels_json)},"
            f"{clear}{_cell(locations)},{last},{cell(event.session_id)},{cell(event.agent_count)}\r\n"
            for event, locations in chunk
            for version, shared, clear, last in [event.setup]
        )
        file.write("".join(lines).encode())
        count += len(chunk)
    return count


def _value(event: InferenceEvent, path: str) -> object:
    has_part = getattr(event, path.partition(".")[0]) is not None
    return to_jsonable_python(attrgetter(path)(event)) if has_part else None


def _cell(value: object) -> str:
    return "" if value is None else _cells([value])


def _cells(values: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict | list)
        else for_spreadsheet(value)
        for value in values
    )
    return text.getvalue().removesuffix("\r\n")
