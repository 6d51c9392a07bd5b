"""`record` and `inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from inference_events.cli.event_view import print_event
from inference_events.cli.options import (
    AgentOption,
    DbOption,
    FormatOption,
    GameOption,
    KeepNamesOption,
    LabelOption,
    ReleaseOption,
    open_store,
    parse_labels,
    parse_name,
    parsed,
    privacy_of,
)
from inference_events.cli.render import Format, print_object, say
from inference_events.cli.settings import game_of_settings
from inference_events.records.times import FURTHEST_AHEAD, now, parse_time

if TYPE_CHECKING:
    from inference_events.records import InferenceEvent


# As `records.Device`, whose import every command would wait for.
_Device = Literal["default", "cpu", "gpu", "npu", "burst", "compute_shader", "pixel_shader"]
_Model = Annotated[
    Path, typer.Argument(metavar="MODEL", readable=False, help="An .onnx, .nn, .pb or .bytes file.")
]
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
_To = Annotated[
    str | None,
    typer.Option(
        "--to", metavar="URL", help="Send it to a collector, with $INFERENCE_EVENTS_RECORD_KEY."
    ),
]


def record(
    model: _Model,
    behavior: _Behavior = None,
    device: _DeviceOption = None,
    agent: AgentOption = None,
    game: GameOption = None,
    release: ReleaseOption = None,
    label: LabelOption = None,
    at: _At = None,
    keep_names: KeepNamesOption = None,
    db: DbOption = None,
    to: _To = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Store one use of a model."""
    if db and to is not None:
        raise typer.BadParameter("give either it or --db", param_hint="--to")
    event, name, game = _build(model, behavior, device, agent, game, release, label, at)
    if event.occurred_at > now() + FURTHEST_AHEAD:
        raise typer.BadParameter("it is more than a day in the future", param_hint="--at")
    names = filter(None, [name, game])
    if to is None:
        with open_store(db, keep_names=keep_names) as store:
            store.add(event, names=names, file_name=model.name)
        place = f"in {store}"
    else:
        from inference_events.sender.endpoint import Endpoint
        from inference_events.sender.once import send_once

        endpoint = Endpoint(to)
        send_once(endpoint, event, names if privacy_of(keep_names).keep_names else ())
        place = f"at {endpoint.url}"
    if output is Format.TABLE:
        say(f"Recorded {name} (model {event.model.hash[:12]}) as {event.event_id} {place}")
    else:
        print_object(event.model_dump(mode="json"), output)


def inspect(
    model: _Model,
    behavior: _Behavior = None,
    device: _DeviceOption = None,
    agent: AgentOption = None,
    game: GameOption = None,
    release: ReleaseOption = None,
    label: LabelOption = None,
    at: _At = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Show the event that `record` would store. Needs no database."""
    event, name, game = _build(model, behavior, device, agent, game, release, label, at)
    if output is Format.TABLE:
        print_event(event, name, game)
    else:
        print_object(event.model_dump(mode="json"), output)


def _build(
    model: Path,
    behavior: str | None,
    device: _Device | None,
    agent_file: Path | None,
    game: str | None,
    release: str | None,
    labels: list[str] | None,
    at: str | None,
) -> "tuple[InferenceEvent, str, str | None]":
    """The event, and the clear names of its behavior and its game."""
    from inference_events.files.games import game_at
    from inference_events.models.builder import behavior_name, build_event

    game = parse_name("--game", game) or game_of_settings(model)
    game = game or game_at(model) or game_at(agent_file or model)
    agent = None
    if agent_file:
        from inference_events.projects import read_agent

        agent = read_agent(agent_file, behavior=behavior, model=model)
    event = build_event(
        model,
        behavior=behavior,
        device=device,
        agent=agent,
        labels=parse_labels(labels),
        occurred_at=parsed("--at", at, parse_time),
        game=game,
        release=parse_name("--release", release),
    )
    return event, behavior_name(model, behavior, agent), game
