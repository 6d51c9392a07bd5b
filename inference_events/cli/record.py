"""`record` and `inspect`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inference_events.cli.event_view import print_event
from inference_events.cli.options import (
    AgentOption,
    DbOption,
    FormatOption,
    KeepNamesOption,
    LabelOption,
    open_store,
    parse_labels,
    parsed,
)
from inference_events.cli.render import Format, print_object, say
from inference_events.times import parse_time

if TYPE_CHECKING:
    from inference_events.records import InferenceEvent


class _Device(StrEnum):
    DEFAULT = "default"
    CPU = "cpu"
    GPU = "gpu"
    BURST = "burst"
    COMPUTE_SHADER = "compute_shader"
    PIXEL_SHADER = "pixel_shader"


_Model = Annotated[Path, typer.Argument(metavar="MODEL", readable=False, help="An .onnx or .nn.")]
_Behavior = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="[default: the agent's, or else the file's name]"),
]
_DeviceOption = Annotated[
    _Device | None, typer.Option(case_sensitive=False, help="What the model runs on.")
]
_At = Annotated[
    str | None, typer.Option(metavar="TIME", help="When, in UTC unless it says. [default: now]")
]


def record(
    model: _Model,
    behavior: _Behavior = None,
    device: _DeviceOption = None,
    agent: AgentOption = None,
    label: LabelOption = None,
    at: _At = None,
    keep_names: KeepNamesOption = False,
    db: DbOption = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Store one use of a model."""
    event, name = _build(model, behavior, device, agent, label, at)
    with open_store(db, keep_names=keep_names) as store:
        store.add(event, names=[name])
    if output is Format.TABLE:
        say(f"Recorded {name} (model {event.model.hash[:12]}) as {event.event_id} in {store}")
    else:
        print_object(event.model_dump(mode="json"), output)


def inspect(
    model: _Model,
    behavior: _Behavior = None,
    device: _DeviceOption = None,
    agent: AgentOption = None,
    label: LabelOption = None,
    at: _At = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Show the event that `record` would store. Needs no database."""
    event, name = _build(model, behavior, device, agent, label, at)
    if output is Format.TABLE:
        print_event(event, name)
    else:
        print_object(event.model_dump(mode="json"), output)


def _build(
    model: Path,
    behavior: str | None,
    device: _Device | None,
    agent_file: Path | None,
    labels: list[str] | None,
    at: str | None,
) -> "tuple[InferenceEvent, str]":
    from inference_events.builder import behavior_name, build_event

    agent = None
    if agent_file:
        from inference_events.agents import read_agent

        agent = read_agent(agent_file, behavior=behavior, model=model)
    event = build_event(
        model,
        behavior=behavior,
        device=device.value if device else None,
        agent=agent,
        labels=parse_labels(labels),
        occurred_at=parsed("--at", at, parse_time),
    )
    return event, behavior_name(model, behavior, agent)
