"""The filters that `report` and `export` share."""

import os
import re
from contextlib import suppress
from datetime import MINYEAR, UTC, datetime, time, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from inference_events.cli.options import parse_name, parse_pairs, parsed
from inference_events.times import parse_duration, parse_time_or_age

if TYPE_CHECKING:
    from inference_events.store.filters import Filters

_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_DAY = timedelta(days=1)
_TIME_OF_DAY = re.compile(r"\d(:|T)\d|\d ?[ap]m|\d{9}", re.IGNORECASE)


class Origin(StrEnum):
    RECORD = "record"
    FILE = "file"
    TRAINING = "training"
    UNITY_PROJECT = "unity-project"
    GODOT_PROJECT = "godot-project"
    LOG = "log"
    LIVE = "live"


SinceFilter = Annotated[
    str | None,
    typer.Option("--since", metavar="TIME", help="From this time (UTC), or an age such as 7d."),
]
UntilFilter = Annotated[
    str | None,
    typer.Option(
        "--until", metavar="TIME", help="Before this time or age. A date includes that whole day."
    ),
]
GameFilter = Annotated[
    str | None,
    typer.Option("--game", metavar="NAME|HASH", help="A name, or 6 or more digits of a hash."),
]
ReleaseFilter = Annotated[
    str | None, typer.Option("--release", metavar="NAME", help="Events of this release.")
]
BehaviorFilter = Annotated[
    str | None,
    typer.Option("--behavior", metavar="NAME|HASH", help="A name, or 6 or more digits of a hash."),
]
ModelFilter = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="HASH|FILE", help="The start of a hash, a model file, or REF:PATH."
    ),
]
OriginFilter = Annotated[
    Origin | None, typer.Option("--origin", case_sensitive=False, help="Where events came from.")
]
LabelFilter = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="Events with this label. Repeatable."),
]


def parse_filters(
    since: str | None,
    until: str | None,
    behavior: str | None,
    model: str | None,
    origin: Origin | None,
    labels: list[str] | None,
    game: str | None,
    release: str | None,
) -> "Filters":
    from inference_events.store.filters import Filters

    start, end = parsed("--since", since, _parse_bound), parsed("--until", until, _parse_end)
    if start and end and start >= end:
        raise typer.BadParameter("it must be before --until", param_hint="--since")
    return Filters(
        since=None if start == _EARLIEST else start,
        until=None if end == _LATEST else end,
        behavior=behavior,
        model=None if model is None else _model_prefix(model),
        origin=origin.value if origin else None,
        labels=parse_pairs("--label", labels),
        game=parse_name("--game", game),
        release=parse_name("--release", release),
    )


def _parse_bound(text: str) -> datetime:
    """A time beyond either end of the calendar stands for that end."""
    try:
        return parse_time_or_age(text)
    except ValueError:
        with suppress(ValueError):  # Its zone moves it out of the first or the last day.
            return _EARLIEST if datetime.fromisoformat(text.strip()).year == MINYEAR else _LATEST
        with suppress(ValueError):  # An age of more than 2,000 years.
            parse_duration(text)
            return _EARLIEST
        raise


def _parse_end(text: str) -> datetime:
    end = _parse_bound(text)
    is_date = end.time() == time.min and not _TIME_OF_DAY.search(text)
    return min(end, _LATEST - _DAY) + _DAY if is_date else end


def _model_prefix(text: str) -> str:
    is_hash = text.lower().startswith(("sha256:", "unity:"))
    if os.path.isfile(text) or (":" in text and not is_hash):
        from inference_events.diff.sides import load_named

        return load_named(text).record.hash
    if re.fullmatch(r"[0-9a-f]{1,64}|sha256:[0-9a-f]{0,64}", text, re.IGNORECASE):
        return text.lower()
    if text.startswith("unity:"):
        return text
    problem = f"{text!r} is neither a file nor the start of a hash; `report models` lists them"
    raise typer.BadParameter(problem, param_hint="--model")
