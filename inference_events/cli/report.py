"""`report`."""

from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from inference_events.cli.filters import with_filters
from inference_events.cli.options import (
    DbOption,
    FormatOption,
    NamesFromOption,
    found_goals,
    found_names,
    open_store,
    parse_name,
    parsed,
)
from inference_events.cli.render import Format, tell
from inference_events.reports.catalog import BY_TASK, REPORTS
from inference_events.reports.request import Period, Request

if TYPE_CHECKING:
    from inference_events.store.filters import Filters

_SPLITS = {
    name: "|".join("label[:KEY]" if split == "label" else split for split in report.by)
    for name, report in REPORTS.items()
    if report.by
}
_BY = ", or ".join(f"`{name}` by {splits}" for name, splits in _SPLITS.items())
_NAMES = "\b\n" + "\n".join(
    f"{task}:" + "".join(f"\n  {name:<12}{report.answers}" for name, report in reports.items())
    for task, reports in BY_TASK.items()
)


class _Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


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
            metavar="RELEASE|MODEL",
            help="For `changes` and `compare`: the earlier release, or for `compare` a model's "
            "hash or file. [default: the one before --to]",
        ),
    ] = None,
    later: Annotated[
        str | None,
        typer.Option("--to", metavar="RELEASE|MODEL", help="The later one. [default: the latest]"),
    ] = None,
    fail_on: Annotated[
        _Severity | None,
        typer.Option(
            case_sensitive=False,
            help="For `problems`: exit with 1 if one is at least this severe.",
        ),
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Judge training runs by elo, group_reward, eval_reward, reward, episode_length "
            "or episode_length:lower. [default: the one that suits each run]",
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
    from inference_events.reports.answers import has_game, is_empty
    from inference_events.reports.layout import readable

    if html and (name or show_sql):
        raise typer.BadParameter("it takes no NAME and no --show-sql", param_hint="--html")
    name = (name or "overview").lower()
    if name not in REPORTS:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(REPORTS)}", param_hint="NAME")
    given = {"--by": by, "--per": per, "--from": earlier, "--to": later, "--fail-on": fail_on}
    given["--score"] = score
    _refuse_others(name, [option for option, value in given.items() if value])
    splits = _splits(name, by or ())
    compared = parse_name("--from", earlier), parse_name("--to", later)
    request = Request(
        filters, splits, per or Period.DAY, compared, score=parsed("--score", score, _score)
    )
    if show_sql:
        print(readable(REPORTS[name].statement(request)))
        return
    with open_store(db) as store:
        names = found_names(names_from, store)
        request = replace(request, goals=found_goals(store.privacy))
        if filters.model and filters.weights:
            from inference_events.store.catalog.weights import unstored_kin

            with store.reading() as tx:
                found = unstored_kin(tx, {filters.model: filters.weights})
            request = replace(request, kin=tuple(found.get(filters.model, ())))
        if html:
            from inference_events.pages.dashboard import write_dashboard

            write_dashboard(store, request, html, names)
            tell(f"Wrote {html}")
        else:
            from inference_events.cli.report_view import print_report

            rows = print_report(store, name, request, names, output)
        if is_empty(store):
            tell(
                f"{store}: has no events yet. Run `inference-events record MODEL` or "
                "`inference-events ingest FOLDER` first."
            )
        elif filters.game and not has_game(store, request):
            tell(f"warning: {store} has no game {filters.game}. `report games` lists them.")
    if fail_on and any(row["severity"] in ("error", fail_on) for row in rows):
        raise typer.Exit(1)


def _score(text: str) -> str:
    from inference_events.records.training_terms import ScoreName, score_name

    if score_name(text) not in get_args(ScoreName):
        raise ValueError(f"{text!r} is not one of {', '.join(get_args(ScoreName))}")
    return str(score_name(text))


def _refuse_others(name: str, options: Iterable[str]) -> None:
    for option in options:
        takers = [other for other in REPORTS if REPORTS[other].takes(option)]
        if name not in takers:
            listed = "`, `".join(takers)
            raise typer.BadParameter(f"it is for `report {listed}`", param_hint=option)


def _splits(name: str, given: Iterable[str]) -> tuple[str, ...]:
    splits: dict[str, None] = {}
    for text in given:
        dimension, colon, key = text.partition(":")
        dimension, key = dimension.lower(), key.strip()
        spelled = {dimension, f"{dimension}:KEY"} if key else {dimension}
        if spelled.isdisjoint(REPORTS[name].by) or (colon and dimension != "label"):
            raise typer.BadParameter(f"{text!r} is not one of {_SPLITS[name]}", param_hint="--by")
        splits[f"label:{key}" if key else dimension] = None
    if "label" in splits and any(split.startswith("label:") for split in splits):
        raise typer.BadParameter("`label` already splits by every key", param_hint="--by")
    return tuple(splits)
