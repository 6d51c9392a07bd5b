"""Printing a report. The rows go to stdout, and the notes on them to stderr."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from inference_events.cli.lineage_view import print_lineage
from inference_events.cli.render import Format, print_fields, print_rows, say, tell
from inference_events.event_store import EventStore
from inference_events.reports import answers
from inference_events.reports.catalog import REPORTS
from inference_events.reports.display import (
    HASHED,
    UNREAD_ADVICE,
    Row,
    cell,
    has_several_games,
    hides_names,
    many,
    minute,
    other_games,
    period,
    problem_counts,
    size,
)
from inference_events.reports.names import Names
from inference_events.reports.request import Request

_BEHAVIORS_IN_OVERVIEW = 8
_WIDE_TERMINAL = 110
_SUMMED = ("events", "uses", "file_size_bytes")
_BY_SPLITS = ("release", "in_release", "platform", "device", "label")
# These are left out while they are empty in every row.
_IF_ANY = ("slow", "observations", "run", "trained", "players", "continues", "best", "file")
_SHOWN_AS = {"game_hash": "game", "game_name": "game", "model_hash": "model"}


def print_report(
    store: EventStore, name: str, request: Request, names: Names, output: Format
) -> Sequence[Row]:
    """Returns the rows of a report that is worked out. Those of any other are only streamed."""
    for note in answers.comparison_notes(store, request) if name == "changes" else ():
        tell(note)
    with _answer(store, name, request) as (columns, rows, notes):
        if output is not Format.TABLE:
            filled = map(names.filled, rows)
            print_rows(columns, ([row[column] for column in columns] for row in filled), output)
        else:
            has_models = name == "overview" or any(c.endswith("model_hash") for c in columns)
            names = names.with_files_of(store) if has_models else names
            shown = map(names.for_people, REPORTS[name].for_table(store, request, rows))
            if name == "overview":
                behaviors = answers.rows(store, REPORTS["behaviors"].statement(request))
                _print_overview(next(shown), map(names.for_people, behaviors))
            elif name == "lineage":
                print_lineage(list(shown))
            else:
                _print_table(name, request, columns, shown)
    for note in notes:
        tell(note)
    return rows if isinstance(rows, Sequence) else ()


@contextmanager
def _answer(
    store: EventStore, name: str, request: Request
) -> Iterator[tuple[list[str], Iterable[Row], Sequence[str]]]:
    if REPORTS[name].worked_out:
        yield REPORTS[name].answer(store, request)
        return
    with answers.stream(store, REPORTS[name].statement(request)) as (columns, values):
        yield columns, (dict(zip(columns, row, strict=True)) for row in values), ()


def _print_table(name: str, request: Request, given: list[str], rows: Iterable[Row]) -> None:
    report = REPORTS[name]
    # The renderer gives a row that is too wide a line for each cell, which is hard to skim.
    is_narrow = sys.stdout.isatty() and shutil.get_terminal_size().columns < _WIDE_TERMINAL
    if columns := report.columns(is_narrow=is_narrow):
        rows = list(rows)
        if name != "games":
            columns = _without_a_sole_game(columns, rows)
        columns = _those_given(columns, given)
        columns = [c for c in columns if c not in _IF_ANY or any(cell(row, c) for row in rows)]
        if all(row.get("is_certain", True) for row in rows):
            columns = [column for column in columns if column != "certain"]
    else:
        columns = list(dict.fromkeys(_SHOWN_AS.get(column, column) for column in given))
    totals: Counter[str] = Counter()
    incomplete: dict[str, None] = {}

    def summing() -> Iterator[Row]:
        for row in rows:
            sums = {key: row[key] or 0 for key in _SUMMED if key in row}
            totals.update(
                sums, rows=1, best=bool(row.get("best_at")), hashed=hides_names(row, columns)
            )
            if row.get("unread_files"):
                incomplete[row["release"]] = None
            yield row

    _print_cells(columns, summing())
    if not totals:
        tell(report.if_empty + ("." if request.filters.is_empty else " under these filters."))
        return
    parts = [many(totals[key], key[:-1]) for key in ("rows", "events", "uses") if key in totals]
    if "file_size_bytes" in totals:
        parts.append(f"{size(totals['file_size_bytes'])} in all")
    tell(f"{', '.join(parts)}. {report.counts}")
    if totals["best"]:
        tell("A * marks the best mean so far. `report compare` says if that is more than chance.")
    if incomplete:
        tell(f"warning: Files were not read in {', '.join(incomplete)}. {UNREAD_ADVICE}")
    if totals["hashed"]:
        tell(HASHED)


def _those_given(shown: list[str], given: list[str]) -> list[str]:
    """`--by` decides whether a report has some of its columns, and how many of labels."""
    labels = [column for column in given if column.startswith("label")]
    kept = (column for column in shown if column in given or column not in _BY_SPLITS)
    return [name for column in kept for name in (labels if column == "label" else [column])]


def _without_a_sole_game(columns: list[str], rows: list[Row]) -> list[str]:
    is_needed = has_several_games(rows) or any(map(other_games, rows))
    return columns if is_needed else [name for name in columns if name != "game"]


def _print_cells(columns: list[str], rows: Iterable[Row]) -> None:
    cells = ([cell(row, column) for column in columns] for row in rows)
    print_rows(columns, cells, Format.TABLE, brief=True)
    sys.stdout.flush()  # In a log of both streams, the notes would come before the rows.


def _print_overview(row: Row, most_used: Iterable[Row]) -> None:
    overview, behaviors = REPORTS["overview"], REPORTS["behaviors"]
    batch = row["last_batch_at"] and f"{minute(row['last_batch_at'])}, {row['last_batch_status']}"
    print_fields(
        {
            "Events": f"{row['events']:,} ({many(row['uses'], 'use')})",
            "Seen": period(row) if row["events"] else "never",
            "Behaviors": f"{row['behaviors']:,}",
            "Models": f"{row['models']:,} ({row['used_models']:,} used)",
            "Training": many(row["runs"], "run"),
            "Unused": f"{many(row['unused_files'], 'file')}, {size(row['unused_bytes'])}",
            "Problems": problem_counts(row),
            "Last batch": batch or "none",
        }.items()
    )
    if row["behaviors"]:
        say()
        say("Most used behaviors", color="cyan", bold=True)
        rows = list(most_used)
        columns = _without_a_sole_game(behaviors.columns(is_narrow=True), rows)
        del rows[_BEHAVIORS_IN_OVERVIEW:]
        _print_cells(columns, rows)
        if any(hides_names(row, columns) for row in rows):
            tell(HASHED)
    tell(overview.counts)
    tell(f"More: report {'|'.join(list(REPORTS)[1:])}")
