"""`db prune`, which cannot be undone, and so makes sure that it is meant."""

import sys
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from inference_events.cli.filters import GameFilter, LabelFilter, ReleaseFilter
from inference_events.cli.options import (
    DbOption,
    FormatOption,
    open_store,
    parse_labels,
    parse_name,
    parsed,
)
from inference_events.cli.render import Format, print_object, say, tell
from inference_events.records.times import format_time, now, parse_time_or_age

if TYPE_CHECKING:
    from inference_events.store.streams.cuts import Preview

BEFORE_HELP = "A time, or an age such as 90d, 6mo or 1y."


def prune(
    before: Annotated[str | None, typer.Option(metavar="TIME", help=BEFORE_HELP)] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Events of this session.")
    ] = None,
    label: LabelFilter = None,
    game: GameFilter = None,
    release: ReleaseFilter = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask. Needed to reach into the last 24 hours.")
    ] = False,
    db: DbOption = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Remove the events that meet all the options.

    They go for good, from the archive too.
    """
    from inference_events.reports.display import many

    time, labels = parsed("--before", before, parse_time_or_age), parse_labels(label)
    session, game = parse_name("--session", session), parse_name("--game", game)
    release = parse_name("--release", release)
    if not (time or session or labels or game or release):
        raise typer.BadParameter("give --before, --session, --label, --game or --release")
    asks = not (yes or dry_run) and _is_at_a_terminal()
    if not (yes or dry_run):
        _refuse_recent(time, asks=asks)
    previews: list[Preview] = []

    def confirm(preview: "Preview") -> bool:
        previews.append(preview)
        if asks and preview.events:
            tell(f"This removes {_described(preview)}")
            typer.confirm(f"Remove them from {store} for good?", abort=True, err=True)
        return not dry_run

    with open_store(db) as store:
        count = store.prune(
            time,
            session=session,
            labels=labels,
            game=game,
            release=release,
            confirm=confirm if asks or dry_run else None,
        )
    if output is not Format.TABLE:
        result = {"pruned": count, "before": time and format_time(time)}
        print_object(result | ({"would_prune": previews[0].events} if dry_run else {}), output)
    elif dry_run:
        say(f"Would remove {_described(previews[0])}")
    else:
        when = f" from before {time:%Y-%m-%d %H:%M:%S} UTC" if time else ""
        say(f"Removed {many(count, 'event')}{when}")


def _is_at_a_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _refuse_recent(time: datetime | None, *, asks: bool) -> None:
    """A time in the last day is mostly a slip, such as 6m for six months."""
    advice = "See what would go with --dry-run, and add --yes if you mean it."
    if time and time > now() - timedelta(days=1):
        problem = f"{time:%Y-%m-%d %H:%M} UTC is later than a day ago."
        raise typer.BadParameter(f"{problem} {advice}", param_hint="--before")
    if not time and not asks:
        raise typer.BadParameter(f"without --before, this takes today's events too. {advice}")


def _described(preview: "Preview") -> str:
    from inference_events.reports.display import many

    text = f"{preview.events:,} of {many(preview.total, 'event')}"
    days = " to ".join(dict.fromkeys(filter(None, (preview.first_day, preview.last_day))))
    text += f", dated {days}" if days else ""
    text += f", {preview.archived:,} of them archived" if preview.archived else ""
    spared = f" It keeps {many(preview.spared, 'event')} of releases, files or agents in place."
    return f"{text}.{spared if preview.spared else ''}"
