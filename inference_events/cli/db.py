"""`db upgrade`, `db archive` and `db trino`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from inference_events.cli.options import (
    Command,
    DbOption,
    FormatOption,
    open_store,
    parse_name,
    usage,
)
from inference_events.cli.prune import BEFORE_HELP, prune
from inference_events.cli.render import Format, print_object, say, tell
from inference_events.records.errors import InputError, Reason
from inference_events.records.times import format_time, parse_time_or_age

app = typer.Typer(no_args_is_help=True, help="Upgrade, prune or archive the store.")


@app.command(cls=Command)
def upgrade(db: DbOption = None) -> None:
    """Create the store, or bring it up to this release."""
    with open_store(db) as store:
        changed = store.upgrade()
    say(f"{store} is {'now' if changed else 'already'} up to date")


app.command(cls=Command)(prune)


@app.command(cls=Command)
def archive(
    before: Annotated[str, typer.Option(metavar="TIME", help=BEFORE_HELP)],
    to: Annotated[
        str | None,
        typer.Option(
            metavar="WAREHOUSE", help="A folder or an s3:// URL. [default: the store's own]"
        ),
    ] = None,
    catalog: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A catalog in pyiceberg's settings. [default: one in the store's database]",
        ),
    ] = None,
    take_over: Annotated[
        bool,
        typer.Option("--take-over", help="Go on with the archive of a moved or restored store."),
    ] = False,
    db: DbOption = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Move old events to an Iceberg table.

    Reports, queries and exports still include them.
    """
    from inference_events.reports.display import many

    with usage("--before"):
        time = parse_time_or_age(before)
    catalog = parse_name("--catalog", catalog)
    with usage("--to"):
        if to is not None and not to.strip():
            raise ValueError("it is empty")

    def observe(count: int) -> None:
        if sys.stderr.isatty():
            tell(f"Moved {many(count, 'event')}")

    with open_store(db) as store:
        moved = store.archive(time, to, catalog=catalog, take_over=take_over, observe=observe)
    if output is not Format.TABLE:
        print_object({**moved._asdict(), "before": format_time(time)}, output)
        return
    where = f"from before {time:%Y-%m-%d %H:%M:%S} UTC to {moved.warehouse}"
    say(f"Archived {many(moved.archived, 'event')} {where}")
    if moved.staying:
        say(f"Kept {many(moved.staying, 'event')} of model files and projects in the store")


@app.command(cls=Command)
def trino(
    url: Annotated[
        str | None,
        typer.Argument(metavar="URL", help="A running Trino, on which to create the views."),
    ] = None,
    write: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Also write the files there, such as etc/catalog."),
    ] = None,
    db: DbOption = None,
) -> None:
    """Print the catalog files that Trino needs.

    With a URL, it also creates the views on that Trino.
    """
    with open_store(db) as store:
        cluster = store.trino(url)
        files = cluster.catalog_files()
        print("\n".join(f"# etc/catalog/{name}\n{text}" for name, text in files.items()), end="")
        if write:
            _write(write, files)
        if url is None:
            tell("Put these on each node, restart Trino, and run this again with its URL.")
        else:
            cluster.create_views()
            tell(f"Created the views in inference_events.default on {cluster.name}")


def _write(folder: Path, files: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, "ascii", newline="\n")
    except OSError as error:
        problem = f"cannot be written ({error.strerror})"
        raise InputError(Reason.UNREADABLE, problem, "Give another folder.").at(folder) from error
