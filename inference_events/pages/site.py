"""From an address to its page, or to one of that page's tables as CSV."""

import csv
import io
import json
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from typing import Any

from inference_events.event_store import EventStore
from inference_events.pages import (
    behavior,
    form,
    game,
    html,
    lists,
    model,
    overview,
    pipeline,
    problems,
)
from inference_events.pages.address import Address, PageError
from inference_events.pages.answers import Answers
from inference_events.pages.choices import choices
from inference_events.pages.freshness import Keeper
from inference_events.pages.outline import Outline
from inference_events.pages.page import Page
from inference_events.pages.visits import Reply, Visit
from inference_events.records.errors import QueryError, StoreError
from inference_events.records.text import for_spreadsheet
from inference_events.reports import answers
from inference_events.reports.display import Row
from inference_events.reports.names import Names
from inference_events.reports.request import Goals
from inference_events.reports.search import typed_names

MAX_CSV_ROWS = 100_000

_TITLES = {400: "This address cannot be read", 404: "Not found", 413: "Too many rows"}


class Site:
    def __init__(self, store: EventStore, names: Names, goals: tuple[Goals, ...] = ()) -> None:
        self._keeper = Keeper(store, names, goals)

    def reply(self, visit: Visit) -> Reply:
        try:
            address = Address.parse(visit.path, visit.query)
            with self._keeper.visit() as known:
                make = partial(_make, known, address, visit)
                is_kept = visit.path != "/pipeline" and not address.get("csv")
                return known.remember(str(address), make) if is_kept else make()
        except PageError as error:
            return Reply(error.status, html.notice(_TITLES[error.status], str(error)))
        except (StoreError, QueryError) as error:
            return Reply(503, html.notice("The store is not available", str(error), retries=True))


def _make(known: Answers, address: Address, visit: Visit) -> Reply:
    privacy = known.store.privacy
    if form.is_submitted(address):
        return Reply(303, form.settled(address, Outline.of(known), privacy))
    if address.path == "/search":
        address = _with_name(address, known)
    page = Page(known, address.filters(privacy), address, _names(address, known))
    is_empty = known.remember("is_empty", partial(answers.is_empty, known.store))
    bar = None if is_empty else choices(address, page.filters, page.outline, page.cells)
    status, frame = 200, {"choices": bar, "is_empty": is_empty}
    try:
        template, title, content = _route(page, visit)
        if name := address.get("csv"):
            return Reply(200, _csv(page, name), f"{name}.csv")
    except PageError as error:  # With the filters, which may be what is wrong.
        status, template, title = error.status, "notice", _TITLES[error.status]
        content = {"text": str(error), "retries": False}
    return Reply(status, page.render(f"{template}.html", title, content, **frame))


def _with_name(address: Address, known: Answers) -> Address:
    """A search may have shown what a hash stands for, and its links pass that on."""
    text, rows = address.get("q"), Outline.of(known).setups
    if text and any(row["behavior_name"] is None for row in rows):
        return Address(address.path, {**address.parameters, "name": text})
    return address


def _names(address: Address, known: Answers) -> Names:
    """With those that the address spells out, for a store that has only their hashes."""
    privacy, subject = known.store.privacy, address.path[1:].partition("/")[2]
    texts = subject, *map(address.get, ("name", "game", "behavior", "with"))
    typed = {k: v for text in texts if text for k, v in typed_names(text, privacy).items()}
    return known.names.knowing(typed) if typed else known.names


def _route(page: Page, visit: Visit) -> tuple[str, str, dict[str, Any]]:
    """The template, the page's title, and what the template needs."""
    if page.filters.game and not page.outline.game(page.filters):
        # Its pages would say that nothing is wrong with it.
        raise PageError(
            404, f"The store has no game `{page.filters.game}`. The letter case matters."
        )
    match visit.path[1:].split("/", 1):
        case [""]:
            return "overview", *overview.overview(page)
        case ["games"]:
            return game.games(page)
        case ["behaviors", name] if name:
            return "behavior", *behavior.behavior(page, name)
        case ["models", name] if name:
            return model.model(page, name)
        case ["behaviors", *_]:
            return "behaviors", *lists.behaviors(page)
        case ["models", *_]:
            return "models", *lists.models(page)
        case ["problems"]:
            return "problems", *problems.problems(page)
        case ["search"]:
            return "search", *lists.search(page)
        case ["pipeline"]:
            return "pipeline", *pipeline.pipeline(page, visit.arrivals)
    raise PageError(404, "There is no such page.")


def _csv(page: Page, name: str) -> str:
    if (table := page.tables.get(name)) is None:
        raise PageError(404, f"This page has no table `{name}`. Use the link at a table.")
    if not callable(whole := table.whole):
        listed = ({column: row[column] for column in whole.columns} for row in whole.rows)
        return _as_csv(whole.columns, listed, page.cells.names)
    statement = whole()
    with closing(answers.rows(page.answers.store, statement)) as rows:
        return _as_csv(statement.selected_columns.keys(), rows, page.cells.names)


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
        writer.writerow(map(_in_csv, names.for_people(row).values()))
    return text.getvalue()


def _in_csv(value: object) -> object:
    is_nested = isinstance(value, dict | list)
    return for_spreadsheet(json.dumps(value, ensure_ascii=False) if is_nested else value)
