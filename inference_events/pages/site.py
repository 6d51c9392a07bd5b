"""From an address to its page, or to one of that page's tables as CSV."""

import csv
import io
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from typing import Any

from inference_events.event_store import EventStore
from inference_events.pages import behavior, game, html, lists, model, overview, pipeline, problems
from inference_events.pages.address import Address, PageError
from inference_events.pages.answers import Answers
from inference_events.pages.choices import choices
from inference_events.pages.freshness import Keeper
from inference_events.pages.page import Page
from inference_events.pages.visits import Reply, Visit
from inference_events.records.errors import QueryError, StoreError
from inference_events.records.text import for_spreadsheet
from inference_events.reports import answers
from inference_events.reports.display import Row
from inference_events.reports.names import Names
from inference_events.reports.request import Goals

MAX_CSV_ROWS = 100_000

# Gives the page's title, and what its template needs.
_Build = Callable[[Page], tuple[str, dict[str, Any]]]

_TITLES = {400: "This address cannot be read", 404: "Not found", 413: "Too many rows"}


class Site:
    def __init__(self, store: EventStore, names: Names, goals: tuple[Goals, ...] = ()) -> None:
        self._keeper = Keeper(store, names, goals)

    def reply(self, visit: Visit) -> Reply:
        try:
            address = Address.parse(visit.path, visit.query)
            with self._keeper.visit() as known:
                make = partial(self._make, known, address, visit)
                is_kept = visit.path != "/pipeline" and not address.get("csv")
                return known.remember(str(address), make) if is_kept else make()
        except PageError as error:
            return Reply(error.status, html.notice(_TITLES[error.status], str(error)))
        except (StoreError, QueryError) as error:
            return Reply(503, html.notice("The store is not available", str(error), retries=True))

    def _make(self, known: Answers, address: Address, visit: Visit) -> Reply:
        page = Page(known, address.filters(known.store.privacy), address)
        template, build = _route(visit)
        is_empty = known.remember("is_empty", partial(answers.is_empty, known.store))
        frame = {"choices": None if is_empty else choices(page, address), "is_empty": is_empty}
        title, content = build(page)
        if name := address.get("csv"):
            return Reply(200, self._csv(page, name), f"{name}.csv")
        return Reply(200, page.render(f"{template}.html", title, content, **frame))

    def _csv(self, page: Page, name: str) -> str:
        if (table := page.tables.get(name)) is None:
            raise PageError(404, f"This page has no table `{name}`. Use the link at a table.")
        source = table.source
        if not callable(source):
            return _as_csv(source[0] if source else (), source, page.cells.names)
        statement = source()
        with closing(answers.rows(page.answers.store, statement)) as rows:
            return _as_csv(statement.selected_columns.keys(), rows, page.cells.names)


def _route(visit: Visit) -> tuple[str, _Build]:
    """The template, and what fills it."""
    match visit.path[1:].split("/", 1):
        case [""]:
            return "overview", overview.overview
        case ["games"]:
            return "games", game.games
        case ["behaviors", name] if name:
            return "behavior", partial(behavior.behavior, name=name)
        case ["models", prefix] if prefix:
            return "model", partial(model.model, prefix=prefix)
        case ["behaviors", *_]:
            return "behaviors", lists.behaviors
        case ["models", *_]:
            return "models", lists.models
        case ["problems"]:
            return "problems", problems.problems
        case ["search"]:
            return "search", lists.search
        case ["pipeline"]:
            return "pipeline", partial(pipeline.pipeline, arrivals=visit.arrivals)
    raise PageError(404, "There is no such page.")


def _as_csv(columns: Iterable[str], rows: Iterable[Row], names: Names) -> str:
    """A report's columns, and at the end the name of each model."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names.for_people(dict.fromkeys(columns)))
    for number, row in enumerate(rows):
        if number == MAX_CSV_ROWS:
            raise PageError(
                413,
                f"This table has more than {MAX_CSV_ROWS:,} rows. Set a filter, or run "
                "`inference-events report` with `--format csv`.",
            )
        writer.writerow(map(for_spreadsheet, names.for_people(row).values()))
    return text.getvalue()
