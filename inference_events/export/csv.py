"""CSV for spreadsheets: a row for each event, with lists and maps as JSON in their cells."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import BinaryIO

from inference_events.event_store import EventStore
from inference_events.export.rows import chunks, with_view_columns
from inference_events.records.text import for_spreadsheet
from inference_events.store.examples import Example
from inference_events.store.filters import Filters

# Programs may count on the places of the columns, so those of later releases come last.
_COLUMNS = """schema_version event_id occurred_at origin behavior_hash hash_key_id inference_device
    runtime runtime_version model_hash architecture_hash file_sha256 file_size_bytes model_source
    model_source_version model_producer model_producer_version framework api_version
    weight_size_bytes weight_count memory_size fixed_batch_size opset operators spec_origin
    num_continuous_actions num_discrete_actions branch_sizes total_branch_size actions
    observation_specs actuators run_hash training_step training_reward labels behavior_name run_name
    locations game_hash release platform game_name session_id agent_count"""
# What differs from event to event, as `str.format` finds it.
_OWN = {
    **{name: f"{{0.{name}}}" for name in ("event_id", "occurred_at", "recorded_at")},
    "day": "{0.occurred_at:.10}",
    "labels": "{1}",
    "labels_json": "{1}",
    "locations": "{2}",
    "session_id": "{3}",
    "agent_count": "{4}",
}


def write(store: EventStore, filters: Filters, file: BinaryIO) -> int:
    placed = (n for n in _COLUMNS.split() if store.privacy.keep_names or not n.endswith("_name"))
    header = with_view_columns(placed)
    file.write(codecs.BOM_UTF8 + f"{_cells(header)}\r\n".encode())  # Excel goes by the BOM.

    def template(example: Example) -> str:
        event = example.event.model_dump(mode="json")
        lists = {name: event[name] for name in ("schema_version", "observation_specs", "actuators")}
        values = {**example.columns, **example.names, **lists, **event["action_spec"]}
        cells = (_OWN.get(n) or re.sub("([{}])", r"\1\1", _cell(values[n])) for n in header)
        return ",".join(cells) + "\r\n"

    cell = lru_cache(4096)(_cell)
    count = 0
    for chunk in chunks(store, filters, template):
        lines = (
            e.setup.format(
                e, cell(e.labels_json), _cell(at), cell(e.session_id), cell(e.agent_count)
            )
            for e, at in chunk
        )
        file.write("".join(lines).encode())
        count += len(chunk)
    return count


def _cell(value: object) -> str:
    return "" if value in (None, "") else _cells([value])


def _cells(values: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict | list)
        else for_spreadsheet(value)
        for value in values
    )
    return text.getvalue().removesuffix("\r\n")
