"""`export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inference_events.cli.filters import with_filters
from inference_events.cli.options import DbOption, open_store
from inference_events.cli.render import tell

if TYPE_CHECKING:
    from inference_events.store.filters import Filters


@with_filters
def export(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A .jsonl, .jsonl.gz, .csv or .parquet; - is JSON Lines on stdout."
        ),
    ],
    *,
    filters: "Filters",
    unity: Annotated[
        bool, typer.Option("--unity", help="Spell the JSON Lines as Unity's own event.")
    ] = False,
    keep_names: Annotated[
        bool | None,
        typer.Option(
            "--keep-names/--no-keep-names", help="Also write the names and paths that were kept."
        ),
    ] = None,
    db: DbOption = None,
) -> None:
    """Write events to a file, oldest first."""
    from inference_events.export.files import choose_writer, export_file
    from inference_events.reports.answers import has_health
    from inference_events.reports.display import many

    try:
        write = choose_writer(".jsonl" if file == "-" else file, unity=unity)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="FILE") from error
    with open_store(db, keep_names=keep_names) as store:
        if file == "-":
            count = write(store, filters, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            count = export_file(store, filters, write, Path(file))
        if (unity or file.lower().endswith((".csv", ".parquet"))) and has_health(store):
            tell("Summaries and failures are left out. A .jsonl file without --unity has them.")
    place = "standard output" if file == "-" else file
    tell(f"Exported {many(count, 'event')} to {place}")
