"""One page while it is being made: what it was asked, and the tables that it has so far."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

from inference_events.pages import html
from inference_events.pages.address import Address
from inference_events.pages.answers import Answers, Question
from inference_events.pages.cells import Cells
from inference_events.reports.catalog import REPORTS
from inference_events.reports.display import Row, has_several_games
from inference_events.reports.request import Request
from inference_events.reports.sql import Statement
from inference_events.store.filters import Filters

ROWS_A_PAGE = 25

# The name of a report, or a function like that of one.
Report = str | Callable[[Request], Statement]


@dataclass(frozen=True)
class Table:
    """One page of a list. `source` has all of it, for its CSV."""

    id: str
    columns: list[str]
    rows: Sequence[Row]
    total: int
    number: int
    size: int
    source: Question | Sequence[Row]

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    @property
    def pages(self) -> int:
        return ceil(self.total / self.size)


class Page:
    """Without an `address` it is a file, which has no links and whose lists are cut."""

    def __init__(self, answers: Answers, filters: Filters, address: Address | None = None) -> None:
        self.answers, self.filters, self.address = answers, filters, address
        self.cells = Cells(answers.names, address)
        self.tables: dict[str, Table] = {}

    def about(self, **filters: Any) -> "Page":
        """The same page, for asking under other filters."""
        other = Page(self.answers, replace(self.filters, **filters), self.address)
        other.cells, other.tables = self.cells, self.tables
        return other

    def about_only(self, **filters: Any) -> "Page":
        return self.about(**vars(Filters(privacy=self.filters.privacy, **filters)))

    def of_whole_game(self) -> "Page":
        """For what a game is like now, which no other filter may hide."""
        return self.about_only(game=self.filters.game)

    def at_any_time(self) -> "Page":
        """For releases. One from last year is still what players run in the last 30 days."""
        return self.about(since=None, until=None)

    def question(self, report: Report, **options: Any) -> Question:
        build = REPORTS[report].statement if isinstance(report, str) else report
        return partial(build, Request(self.filters, **options))

    def rows(self, report: Report, **options: Any) -> list[Row]:
        if isinstance(report, str) and REPORTS[report].worked_out:
            return self.answers.worked_out(
                report, Request(self.filters, goals=self.answers.goals, **options)
            )
        return self.answers.rows(self.question(report, **options))

    def table(
        self,
        name: str,
        source: Question | Sequence[Row] | None = None,
        *,
        columns: str | None = None,
        without: str | None = None,
        size: int = ROWS_A_PAGE,
    ) -> Table:
        """By default it has the rows and columns of the report of that name, if there is one.

        The column `without` is left out, and for a single game so is `[game]`.
        """
        if columns is None:
            columns = REPORTS[name].on_page if name in REPORTS else ""
        if source is None:
            source = self.rows(name) if REPORTS[name].worked_out else self.question(name)
        number = self.address.page_number(name) if self.address else 1
        rows, total = self._part(source, number, size)
        if not rows and number > 1:  # The list has shrunk since the link was made.
            number = 1
            rows, total = self._part(source, number, size)
        is_one_game = self.filters.game or (total <= size and not has_several_games(rows))
        left_out = without, "[game]" if is_one_game else None
        shown = [column.strip("[]") for column in columns.split() if column not in left_out]
        self.tables[name] = Table(name, shown, rows, total, number, size, source)
        return self.tables[name]

    def download(self, name: str, source: Question) -> Table:
        """A table that the page does not show, and offers only as CSV."""
        self.tables[name] = Table(name, [], (), 1, 1, 1, source)
        return self.tables[name]

    def render(self, template: str, title: str, content: Mapping[str, Any], **frame: Any) -> str:
        shared = {"address": self.address, "cells": self.cells, "title": title}
        main = html.render(template, {**shared, **content})
        # Only now is it known whether a hash has stood in for a name.
        frame |= {"hides_names": self.cells.hides_names, "asked_at": self.answers.asked_at}
        return html.framed(main, {**shared, **frame})

    def _part(
        self, source: Question | Sequence[Row], number: int, size: int
    ) -> tuple[Sequence[Row], int]:
        start = (number - 1) * size
        if callable(source):
            return self.answers.part(source, start, size)
        return source[start : start + size], len(source)
