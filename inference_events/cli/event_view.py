"""An event as `inspect` shows it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from inference_events.cli.render import Cells, Format, print_fields, print_rows, say

if TYPE_CHECKING:
    from inference_events.records import ActionSpec, InferenceEvent

_OPERATORS_SHOWN = 6


def print_event(event: "InferenceEvent", behavior: str, game: str | None) -> None:
    say(behavior, bold=True)
    facts = [("Game", game), ("Release", event.release), *_facts(event)]
    print_fields((name, value) for name, value in facts if value)
    _section(
        f"Observations, from the {event.spec_origin}",
        ("name", "shape", "sensor"),
        [(item.name, _shape(item.shape), item.sensor_type) for item in event.observation_specs],
    )
    if actions := _actions(event.action_spec):
        _section("Actions", ("name", "kind", "size"), actions)
    else:
        outputs = [
            (port.name, _shape(port.shape), port.dtype) for port in event.model.outputs or ()
        ]
        _section(
            "Outputs (the file does not say which actions)", ("name", "shape", "type"), outputs
        )


def _facts(event: "InferenceEvent") -> list[tuple[str, object]]:
    from humanize import naturalsize

    model = event.model
    operators = sorted((model.operators or {}).items(), key=lambda item: -item[1])
    common = [f"{count} {name}" for name, count in operators[:_OPERATORS_SHOWN]]
    rare = len(operators) - len(common)
    ir_version = model.source == "ONNX" and model.source_version and f"IR {model.source_version}"
    return [
        ("Framework", _join(model.framework, model.api_version and f"API {model.api_version}")),
        ("Source", _join(model.source, ir_version, model.opset and f"opset {model.opset}")),
        ("Producer", _join(model.producer, model.producer_version, separator=" ")),
        ("Weights", f"{model.weight_count:,} ({naturalsize(model.weight_size_bytes or 0)})"),
        ("Operators", _join(*common, rare and f"and {rare} more kinds")),
        ("Memory size", model.memory_size),
        ("Fixed batch", model.fixed_batch_size),
        ("Device", event.inference_device),
        ("Runtime", event.runtime),
        ("Labels", _join(*(f"{key}={value}" for key, value in event.labels.items()))),
        ("Behavior hash", event.behavior_hash),
        ("Model hash", model.hash),
        ("Architecture", model.architecture_hash),
        ("File SHA-256", model.file_sha256),
    ]


def _actions(spec: "ActionSpec") -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = [(item.name, item.kind, item.size) for item in spec.actions]
    if spec.branch_sizes is None and spec.total_branch_size:
        rows.append((None, "discrete, all branches together", spec.total_branch_size))
    return rows


def _section(title: str, columns: tuple[str, ...], rows: Sequence[Cells]) -> None:
    say()
    say(title, color="cyan", bold=True)
    filled = [i for i in range(len(columns)) if any(row[i] is not None for row in rows)]
    if rows:
        cells = ([row[i] for i in filled] for row in rows)
        print_rows([columns[i] for i in filled], cells, Format.TABLE)
    else:
        say("none")


def _shape(shape: tuple[int | None, ...] | None) -> str:
    return "?" if shape is None else " x ".join("?" if n is None else str(n) for n in shape)


def _join(*parts: object, separator: str = ", ") -> str:
    return separator.join(str(part) for part in parts if part)
