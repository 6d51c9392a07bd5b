"""One page while it is being made: what it was asked, and the tables that it has so far."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, Self

from inference_events.pages import html
from inference_events.pages.address import Address
from inference_events.pages.answers import Answers, Question
from inference_events.pages.cells import Cells
from inference_events.pages.choices import in_words
from inference_events.pages.outline import Outline
from inference_events.reports.answers import Answer
from inference_events.reports.catalog import REPORTS
from inference_events.reports.display import Row
from inference_events.reports.names import Names
from inference_events.reports.request import Request
from inference_events.store.filters import Filters
from inference_events.store.steps import Statement

ROWS_A_PAGE = 25

# The name of a report, or a function like that of one.
Report = str | Callable[[Request], Statement]
Source = Question | Sequence[Row]


@dataclass(frozen=True)
class Table:
    """One page of a list. `whole` has all of it, for its CSV.

    `scope` names the filters that apply to it. If they leave it empty, `hidden` is the number of
    rows that it has without them, where that is known.
    """

    id: str
    columns: list[str]
    rows: Sequence[Row]
    total: int
    number: int
    size: int
    whole: Question | Answer
    scope: str = ""
    hidden: int | None = None

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    @property
    def pages(self) -> int:
        return ceil(self.total / self.size)


class Page:
    """Without an `address` it is a file, which has no links and whose lists are cut.

    `chosen` has in words those of its filters that the reader chose. The rest are its subject.
    """

    def __init__(
        self,
        answers: Answers,
        filters: Filters,
        address: Address | None = None,
        names: Names | None = None,
    ) -> None:
        self.answers, self.filters, self.address = answers, filters, address
        self.outline = Outline.of(answers)
        self.cells = Cells(names or answers.names, address, self.outline, filters)
        self.chosen = in_words(address, filters, self.outline, self.cells)
        self.tables: dict[str, Table] = {}

    @property
    def scope(self) -> str:
        return ", ".join(self.chosen.values())

    @property
    def game(self) -> str | None:
        """The hash of the game that the filters name. For one that the store lacks, its name."""
        return self.outline.game(self.filters) or self.filters.game

    def about(self, **filters: Any) -> Self:
        """The same page, for asking under other filters."""
        other = copy(self)
        other.filters = replace(self.filters, **filters)
        other.chosen = {
            name: words
            for name, words in self.chosen.items()
            if getattr(other.filters, name) == getattr(self.filters, name)
        }
        return other

    def about_only(self, **filters: Any) -> Self:
        return self.about(**vars(Filters(privacy=self.filters.privacy, **filters)))

    def of_whole_game(self) -> Self:
        """For what a game is like now, which no other filter may hide."""
        return self.about_only(game=self.filters.game)

    def in_game(self, game_hash: str | None) -> Self:
        """The same question is not asked again where it has the same answer."""
        is_same = self.filters.game is not None or game_hash is None
        return self if is_same else self.about(game=game_hash)

    def at_any_time(self) -> Self:
        """For releases. One from last year is still what players run in the last 30 days."""
        return self.about(since=None, until=None)

    def unfiltered(self) -> Self:
        return self.about(**{name: {} if name == "labels" else None for name in self.chosen})

    def request(self, **options: Any) -> Request:
        return Request(self.filters, goals=self.answers.goals, **options)

    def question(self, report: Report, **options: Any) -> Question:
        build = REPORTS[report].statement if isinstance(report, str) else report
        return partial(build, self.request(**options))

    def rows(self, report: Report, **options: Any) -> list[Row]:
        return self.answers.rows(self.question(report, **options))

    def table(
        self,
        name: str,
        source: Source | None = None,
        *,
        ask: Callable[[Self], Source] | None = None,
        whole: Question | Answer | None = None,
        columns: str | None = None,
        without: str | None = None,
        size: int = ROWS_A_PAGE,
    ) -> Table:
        """By default it has the rows and columns of the report of that name, if there is one.

        `ask` gives the source from a page, so that it can be asked again without the filters. The
        column `without` is left out, and for a single game so is `[game]`.
        """
        if columns is None:
            columns = REPORTS[name].on_page if name in REPORTS else ""
        if source is None:
            ask = ask or (lambda page: page.question(name))
            source = ask(self)
        number = self.address.page_number(name) if self.address else 1
        rows, total = self._part(source, number, size)
        if not rows and number > 1:  # The list has shrunk since the link was made.
            number = 1
            rows, total = self._part(source, number, size)
        hidden = None
        if ask and self.chosen and not rows:
            hidden = self._part(ask(self.unfiltered()), 1, 1)[1]
        is_one_game = self.filters.game or len(self.outline.games) < 2
        left_out = without, "[game]" if is_one_game else None
        shown = [column.strip("[]") for column in columns.split() if column not in left_out]
        whole = whole or (source if callable(source) else as_answer(source))
        self.tables[name] = Table(name, shown, rows, total, number, size, whole, self.scope, hidden)
        return self.tables[name]

    def download(self, name: str, whole: Question | Answer) -> Table:
        """A table that the page does not show, and offers only as CSV."""
        self.tables[name] = Table(name, [], (), 1, 1, 1, whole)
        return self.tables[name]

    def render(self, template: str, title: str, content: Mapping[str, Any], **frame: Any) -> str:
        shared = {"address": self.address, "cells": self.cells, "title": title}
        main = html.render(template, {**shared, **frame, "scope": self.scope, **content})
        # Only now is it known whether a hash has stood in for a name.
        frame |= {"hides_names": self.cells.hides_names, "asked_at": self.answers.asked_at}
        return html.framed(main, {**shared, **frame})

    def _part(self, source: Source, number: int, size: int) -> tuple[Sequence[Row], int]:
        start = (number - 1) * size
        if callable(source):
            return self.answers.part(source, start, size)
        return source[start : start + size], len(source)


def as_answer(rows: Sequence[Row]) -> Answer:
    return Answer(list(rows[0]) if rows else [], rows)
