"""The filters that `report` and `export` share."""

import inspect
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from inference_events.cli.options import parse_name, parse_pairs, parsed, usage
from inference_events.records.origins import Origin
from inference_events.records.times import bounds, parse_since, parse_until

if TYPE_CHECKING:
    from inference_events.records.weights import Weights
    from inference_events.store.filters import Filters

_NAME_OR_HASH = "A name, or 6 or more digits of a hash."

GameFilter = Annotated[str | None, typer.Option("--game", metavar="NAME|HASH", help=_NAME_OR_HASH)]
ReleaseFilter = Annotated[
    str | None, typer.Option("--release", metavar="NAME", help="Events of this release.")
]
LabelFilter = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="Events with this label. Repeatable."),
]


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_filters` in place of its parameter `filters`."""
    options, own = inspect.signature(_filters).parameters, inspect.signature(command)

    def run(**given: Any) -> None:
        command(filters=_filters(**{name: given.pop(name) for name in options}), **given)

    parts = (options.values() if p.name == "filters" else [p] for p in own.parameters.values())
    named = [p.replace(kind=p.KEYWORD_ONLY) for part in parts for p in part]
    run.__doc__, run.__annotations__ = command.__doc__, {p.name: p.annotation for p in named}
    run.__signature__ = own.replace(parameters=named)  # type: ignore[attr-defined]
    return run


def _filters(
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="From this time (UTC), or an age such as 7d.")
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Before this time or age. A date includes that whole day."
        ),
    ] = None,
    game: GameFilter = None,
    release: ReleaseFilter = None,
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help="Events from this platform.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Events with this inference device.")
    ] = None,
    behavior: Annotated[str | None, typer.Option(metavar="NAME|HASH", help=_NAME_OR_HASH)] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="HASH|FILE",
            help="The start of a hash, a model file, a checkpoint's .zip, or REF:PATH.",
        ),
    ] = None,
    origin: Annotated[
        Origin | None, typer.Option(case_sensitive=False, help="Where events came from.")
    ] = None,
    label: LabelFilter = None,
) -> "Filters":
    from inference_events.store.filters import Filters

    start, end = parsed("--since", since, parse_since), parsed("--until", until, parse_until)
    with usage("--since"):
        start, end = bounds(start, end)
    prefix, weights = (None, None) if model is None else _model(model)
    return Filters(
        since=start,
        until=end,
        behavior=behavior,
        model=prefix,
        weights=weights,
        origin=origin,
        labels=parse_pairs("--label", label),
        game=parse_name("--game", game),
        release=parse_name("--release", release),
        platform=parse_name("--platform", platform),
        device=parse_name("--device", device and device.lower().replace("-", "_")),
    )


def _model(text: str) -> "tuple[str, Weights | None]":
    is_hash = text.lower().startswith(("sha256:", "unity:"))
    if os.path.isfile(text) or (":" in text and not is_hash):
        from inference_events.checks.diff.sides import original_named

        return original_named(text)
    if re.fullmatch(r"[0-9a-f]{1,64}|sha256:[0-9a-f]{0,64}", text, re.IGNORECASE):
        return text.lower(), None
    if text.startswith("unity:"):
        return text, None
    problem = f"{text!r} is neither a file nor the start of a hash; `report models` lists them"
    raise typer.BadParameter(problem, param_hint="--model")
