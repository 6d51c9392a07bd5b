"""`report`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inference_events.cli.filters import with_filters
from inference_events.cli.options import (
    DbOption,
    FormatOption,
    NamesFromOption,
    found_names,
    open_store,
    parse_name,
)
from inference_events.cli.render import Format, print_rows, tell
from inference_events.reports.catalog import REPORTS
from inference_events.reports.request import Period, Request

if TYPE_CHECKING:
    from inference_events.store.filters import Filters

_SPLITS = {
    name: "|".join(report.by).replace("label", "label[:KEY]")
    for name, report in REPORTS.items()
    if report.by
}
_BY = ", or ".join(f"`{name}` by {splits}" for name, splits in _SPLITS.items())
_NAMES = "\b\n" + "\n".join(f"{name:<12}{report.answers}" for name, report in REPORTS.items())


@with_filters
def report(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help=_NAMES)] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="WHAT", help=f"Split {_BY}. Repeatable.")
    ] = None,
    per: Annotated[
        Period | None,
        typer.Option(case_sensitive=False, help="The period of `usage`. [default: day]"),
    ] = None,
    earlier: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="RELEASE",
            help="For `changes`: the earlier one. [default: the one before --to]",
        ),
    ] = None,
    later: Annotated[
        str | None,
        typer.Option(
            "--to", metavar="RELEASE", help="For `changes`: the later one. [default: the latest]"
        ),
    ] = None,
    *,
    filters: "Filters",
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Write the dashboard.")
    ] = None,
    names_from: NamesFromOption = None,
    show_sql: Annotated[
        bool, typer.Option("--show-sql", help="Print the query instead. Needs no database.")
    ] = False,
    db: DbOption = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Answer a common question, or write the dashboard."""
    from inference_events.reports.answers import comparison_notes, has_game, is_empty, stream
    from inference_events.reports.layout import readable

    if html and (name or show_sql):
        raise typer.BadParameter("it takes no NAME and no --show-sql", param_hint="--html")
    name = (name or "overview").lower()
    if name not in REPORTS:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(REPORTS)}", param_hint="NAME")
    for option, value in {"--by": by, "--per": per, "--from": earlier, "--to": later}.items():
        takers = [other for other in REPORTS if REPORTS[other].takes(option)]
        if value and name not in takers:
            listed = "` and `".join(takers)
            raise typer.BadParameter(f"it is for `report {listed}`", param_hint=option)
    splits = _splits(name, by or ())
    compared = parse_name("--from", earlier), parse_name("--to", later)
    request = Request(filters, splits, per or Period.DAY, compared)
    if show_sql:
        print(readable(REPORTS[name].statement(request)))
        return
    with open_store(db) as store:
        names = found_names(names_from, store)
        if name == "changes":
            for note in comparison_notes(store, request):
                tell(note)
        if html:
            from inference_events.pages.dashboard import write_dashboard

            write_dashboard(store, request.filters, html, names)
            tell(f"Wrote {html}")
        elif output is not Format.TABLE:
            with stream(store, REPORTS[name].statement(request)) as (columns, rows):
                print_rows(columns, names.filled_values(columns, rows), output)
        else:
            from inference_events.cli.report_view import print_report

            print_report(store, name, request, names)
        if is_empty(store):
            tell(
                f"{store}: has no events yet. Run `inference-events record MODEL` or "
                "`inference-events ingest FOLDER` first."
            )
        elif filters.game and not has_game(store, request):
            tell(f"warning: {store} has no game {filters.game}. `report games` lists them.")


def _splits(name: str, given: Iterable[str]) -> tuple[str, ...]:
    splits: dict[str, None] = {}
    for text in given:
        dimension, colon, key = text.partition(":")
        dimension, key = dimension.lower(), key.strip()
        if dimension not in REPORTS[name].by or (colon and dimension != "label"):
            raise typer.BadParameter(f"{text!r} is not one of {_SPLITS[name]}", param_hint="--by")
        splits[f"label:{key}" if key else dimension] = None
    if "label" in splits and any(split.startswith("label:") for split in splits):
        raise typer.BadParameter("`label` already splits by every key", param_hint="--by")
    return tuple(splits)
