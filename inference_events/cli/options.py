"""Options that several commands share. A value that cannot be read is wrong usage."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from inference_events.cli.render import Format
from inference_events.cli.settings import find_settings, game_of_settings
from inference_events.records.errors import InputError
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.reports.request import Goals

if TYPE_CHECKING:
    from inference_events.event_store import EventStore
    from inference_events.reports.names import Names

_T = TypeVar("_T")
_MAX_NAME_LENGTH = 200

DbOption = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH|URL",
        help="A SQLite file or a postgresql:// URL. "
        "[default: $INFERENCE_EVENTS_DB, or else the settings file's, or inference-events.db]",
    ),
]
FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the result.")
]
KeepNamesOption = Annotated[
    bool | None,
    typer.Option(
        "--keep-names/--no-keep-names", help="Also store the clear text of names and paths."
    ),
]
LabelOption = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="A label of your own. Repeatable."),
]
GameOption = Annotated[
    str | None,
    typer.Option(
        "--game",
        metavar="NAME",
        help="The game. [default: the settings file's, or else the project's own name]",
    ),
]
ReleaseOption = Annotated[
    str | None,
    typer.Option("--release", metavar="NAME", help="The game's version, tag or build number."),
]
NamesFromOption = Annotated[
    list[str] | None,
    typer.Option(
        "--names-from",
        metavar="PATH",
        help="Show the names found under PATH in place of their hashes. Nothing is stored. "
        "Repeatable.",
    ),
]
AgentOption = Annotated[
    Path | None,
    typer.Option(
        "--agent", metavar="FILE", help="A spec file, prefab, demo or Godot controller script."
    ),
]


class Command(TyperCommand):
    """Of an option that is given twice, the parser would keep the last value without a word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter[Any](given).items():
            if count > 1 and not (option.multiple or option.is_flag or ctx.resilient_parsing):
                raise typer.BadParameter("it can be given only once", ctx, option)
        return super().parse_args(ctx, args)


def open_store(db: str | None, *, keep_names: bool | None = None) -> "EventStore":
    """Flags win over the environment, and that over the settings file."""
    from inference_events.event_store import EventStore

    found = find_settings()
    if found and not (db or os.environ.get("INFERENCE_EVENTS_DB")):
        db = found.store()
    return EventStore(db, privacy=privacy_of(keep_names))


def found_names(paths: list[str] | None, store: "EventStore") -> "Names":
    from inference_events.reports.names import Names

    if not paths:
        return Names()
    from inference_events.reports.names_from import names_from

    return names_from(paths, store.privacy, game_of_settings())


def found_goals(privacy: Privacy) -> tuple[Goals, ...]:
    if not (found := find_settings()):
        return ()
    game = found.settings.game
    return tuple(
        Goals(name, privacy.hash(bare_behavior(name)), game and privacy.hash(game), **dict(goals))
        for name, goals in found.settings.behaviors.items()
    )


def privacy_of(keep_names: bool | None) -> Privacy:
    found, privacy = find_settings(), Privacy.from_environment()
    if keep_names is None:
        is_set = os.environ.get("INFERENCE_EVENTS_KEEP_NAMES", "").strip()
        keep_names = found.settings.keep_names if found and not is_set else privacy.keep_names
    return replace(privacy, keep_names=keep_names)


@contextmanager
def usage(option: str) -> Iterator[None]:
    """Blame `option` for a value that is refused."""
    try:
        yield
    except (ValueError, OverflowError, InputError) as error:
        raise typer.BadParameter(str(error), param_hint=option) from error


def parsed(option: str, text: str | None, parse: Callable[[str], _T]) -> _T | None:
    with usage(option):
        return None if text is None else parse(text)


def parse_pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    with usage(option):
        for text in texts or ():
            key, equals, value = text.partition("=")
            if not key.strip() or not equals:
                raise ValueError(f"{text!r} is not KEY=VALUE")
            if pairs.setdefault(key.strip(), value) != value:
                raise ValueError(f"{key!r} is given twice, with different values")
    return pairs


def parse_labels(texts: list[str] | None) -> dict[str, str]:
    if not texts:
        return {}
    from pydantic import TypeAdapter

    from inference_events.records import Labels, validating

    with usage("--label"), validating("label", "Change it."):
        return TypeAdapter(Labels).validate_python(parse_pairs("--label", texts))


def parse_name(option: str, text: str | None) -> str | None:
    """An empty name is mostly a variable that CI left unset, which must not pass unnoticed."""
    with usage(option):
        if text is not None and not 0 < len(text.strip()) <= _MAX_NAME_LENGTH:
            raise ValueError(f"it must have 1 to {_MAX_NAME_LENGTH} characters")
    return text and text.strip()
