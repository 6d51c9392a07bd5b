"""What a store has, whatever the filters say: its games, releases, platforms and projects."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Self

from sqlalchemy import select

from inference_events.pages.answers import Answers, Question
from inference_events.pages.colors import Colors
from inference_events.records.origins import FILE_ORIGINS, USE
from inference_events.reports import releases
from inference_events.reports.display import Row
from inference_events.reports.health.order import by_version
from inference_events.reports.health.rollout import key_of
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.filters import Filters
from inference_events.store.steps import Statement, columns

_SETUP = """kind origin game_hash release release_key platform inference_device behavior_hash
    behavior_name model_hash first_seen last_seen"""


class Outline:
    """`setups` leave out files and checkpoints, and are in the order of their first events."""

    def __init__(
        self,
        games: Sequence[Row],
        setups: Sequence[Row],
        stored: Sequence[Row],
        projects: Sequence[Row],
    ) -> None:
        known = (*games, *stored, *projects)
        self.games = {row["game_hash"]: row for row in known if row["game_hash"]}
        self.setups, self.stored, self.projects = setups, stored, projects

    @classmethod
    def of(cls, answers: Answers) -> Self:
        stored = partial(releases.stored, Request(Filters(privacy=answers.store.privacy)))
        questions: list[Question] = [_games, _setups, stored, _projects]
        return answers.remember("outline", lambda: cls(*map(answers.rows, questions)))

    def game(self, filters: Filters) -> str | None:
        """The hash of the one that the filters name, if the store has it."""
        return next(filter(filters.names_game, self.games), None) if filters.game else None

    def within(self, game_hash: str | None) -> Self:
        """An event that states no game may count toward any."""
        if game_hash is None:
            return self
        parts = list(self.games.values()), self.setups, self.stored, self.projects
        return type(self)(*([r for r in rs if r["game_hash"] in (game_hash, None)] for rs in parts))

    @cached_property
    def colors(self) -> Colors:
        return Colors(self.setups)

    @cached_property
    def releases(self) -> dict[str | None, str]:
        """Their names by their keys, the newest first. A tag's spelling wins."""
        named = filter(None, (row["release"] for row in (*self.stored, *self.setups, *self.stored)))
        names = {key_of(name) or name: name for name in named}
        return {key: names[key] for key in reversed(by_version(names))}

    @cached_property
    def platforms(self) -> list[str]:
        return sorted({row["platform"] for row in self.setups} - {None})

    @cached_property
    def measured(self) -> list[Row]:
        """The setups of summaries and failures, of players and of editors."""
        return [row for row in self.setups if row["kind"] != USE]


def _games() -> Statement:
    return select(*columns(views.all_setups, "game_hash game_name")).distinct()


def _setups() -> Statement:
    setup = views.all_setups.c
    rows = select(*columns(views.all_setups, _SETUP)).where(setup.origin.not_in(FILE_ORIGINS))
    return rows.order_by(setup.first_seen, setup.setup_id)


def _projects() -> Statement:
    return select(views.projects)
