"""`query` and `hash`."""

import sys
from typing import Annotated

import typer

from inference_events.cli.options import DbOption, FormatOption, open_store, parse_pairs
from inference_events.cli.render import Format, print_rows, tell
from inference_events.records.errors import reading
from inference_events.records.privacy import Privacy, bare_behavior


def query(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One statement, or - for stdin.")],
    parameter: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="NAME=VALUE", help="Bind :NAME. Repeatable."),
    ] = None,
    trino: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Run it on this Trino, over the store and its archive."),
    ] = None,
    db: DbOption = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Run read-only SQL, such as "select * from events"."""
    parameters = parse_pairs("-p", parameter)
    if sql == "-":
        with reading("standard input"):
            sql = sys.stdin.buffer.read().decode("utf-8-sig")
    with open_store(db) as store, store.stream(sql, parameters, trino=trino) as (columns, rows):
        if store.query_warning:
            tell(f"warning: {store.query_warning}", color="yellow")
        print_rows(columns, rows, output)


def hash_name(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A game, behavior, run or full path.")
    ],
) -> None:
    """Print a name's hash, for use in other SQL clients."""
    print(Privacy.from_environment().hash(bare_behavior(name)))
