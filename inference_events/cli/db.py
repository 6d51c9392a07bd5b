"""`db upgrade` and `db prune`."""

from typing import Annotated

import typer

from inference_events.cli.options import DbOption, FormatOption, open_store, usage
from inference_events.cli.render import Format, print_object, say
from inference_events.times import format_time, parse_time_or_age

app = typer.Typer(no_args_is_help=True, help="Keep the store in order.")


@app.command()
def upgrade(db: DbOption = None) -> None:
    """Create the store, or bring it up to this release."""
    with open_store(db) as store:
        changed = store.upgrade()
    say(f"{store} is {'now' if changed else 'already'} up to date")


@app.command()
def prune(
    before: Annotated[str, typer.Option(metavar="TIME", help="A time, or an age such as 90d.")],
    db: DbOption = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Remove old events, except those of files and agents that are still in place."""
    with usage("--before"):
        time = parse_time_or_age(before)
    with open_store(db) as store:
        count = store.prune(time)
    if output is Format.TABLE:
        say(f"Removed {count:,} events from before {time:%Y-%m-%d %H:%M:%S} UTC")
    else:
        print_object({"pruned": count, "before": format_time(time)}, output)
