"""The one renderer. Data goes to stdout, and everything else to stderr."""

import csv
import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain, islice

import typer

from inference_events.records.text import for_spreadsheet, for_terminal

Cells = Sequence[object]

_ROWS_THAT_SET_WIDTHS = 1000
_HASH = re.compile(r"(?:unity:)?[0-9a-f]{12}(?=[0-9a-f]{20}(?:[0-9a-f]{32})?$)")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)\.\d{6}Z")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"


def say(text: str = "", *, color: str | None = None, bold: bool = False) -> None:
    """Print one line of data for a person to read."""
    typer.secho(for_terminal(text), fg=color, bold=bold or None)


def tell(message: object, *, color: str | None = None) -> None:
    """Print one line that is not data."""
    typer.secho(for_terminal(str(message)), fg=color, err=True)


def print_object(content: Mapping[str, object], output: Format) -> None:
    if output is Format.JSON:
        print(json.dumps(content, indent=2))
    else:
        print_rows(list(content), [list(content.values())], output)


def print_rows(
    columns: Sequence[str], rows: Iterable[Cells], output: Format, *, brief: bool = False
) -> None:
    """Stream rows. `brief` shortens the hashes and times in a table."""
    if output is Format.TABLE:
        _print_table(columns, (list(map(_shorten, row)) for row in rows) if brief else rows)
    elif output is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(map(_csv_cell, row) for row in chain([columns], rows))
    else:
        lines = (json.dumps(dict(zip(columns, row, strict=True))) for row in rows)
        sys.stdout.writelines(_array(lines) if output is Format.JSON else (f"{x}\n" for x in lines))


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    """Print names and values in two columns."""
    cells = [(for_terminal(name), _cell(value)) for name, value in fields]
    width = max((len(name) for name, _ in cells), default=0)
    for name, value in cells:
        typer.echo(f"{typer.style(name.ljust(width), dim=True)}  {value}".rstrip())


def _array(lines: Iterator[str]) -> Iterator[str]:
    yield "[" + next(lines, "")
    yield from (f",\n {line}" for line in lines)
    yield "]\n"


def _print_table(columns: Sequence[str], rows: Iterable[Cells]) -> None:
    # Rich's own table holds every row and squeezes wide ones, so only its measure is used.
    from rich.cells import cell_len

    rows = iter(rows)
    first = list(islice(rows, _ROWS_THAT_SET_WIDTHS))
    by_column = list(zip(columns, *first, strict=True))
    widths = [max(cell_len(_cell(value)) for value in column) for column in by_column]
    numeric = [any(isinstance(value, int | float) for value in column) for column in by_column]
    too_wide = sum(widths) + 2 * len(widths) - 2 > shutil.get_terminal_size().columns

    def line(row: Cells) -> str:
        cells = []
        for text, width, is_numeric in zip(map(_cell, row), widths, numeric, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if is_numeric else text + padding)
        return "  ".join(cells).rstrip()

    if first and too_wide and sys.stdout.isatty():
        for row in chain(first, rows):
            print_fields(zip(columns, row, strict=True))
            print()
    else:
        typer.secho(line(columns), bold=True)
        sys.stdout.writelines(f"{line(row)}\n" for row in chain(first, rows))


def _cell(value: object) -> str:
    if isinstance(value, dict | list | tuple):
        value = json.dumps(value, ensure_ascii=False)
    return "" if value is None else for_terminal(str(value))


def _csv_cell(value: object) -> object:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value)
    is_shown = isinstance(value, str) and sys.stdout.isatty()
    return for_spreadsheet(_cell(value) if is_shown else value)


def _shorten(value: object) -> object:
    if isinstance(value, float):
        return round(value, 3)
    if isinstance(value, str) and (match := _HASH.match(value) or _TIME.fullmatch(value)):
        return " ".join(match.groups()) or match[0]
    return value
