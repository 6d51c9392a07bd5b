"""How long the page's tables may be, and the specs that a model's row opens to."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import TableClause, select

from inference_events.reports.answers import rows
from inference_events.reports.dashboard.answers import Answers
from inference_events.reports.display import Row
from inference_events.reports.selection import Selection
from inference_events.reports.sql import position, step
from inference_events.store import views

MAX_MODELS = 500
MAX_PROBLEMS = 100
MAX_UNUSED = 50


class Specs(NamedTuple):
    """Rows of the views `setups`, `spec_observations` and `spec_actions`."""

    setup: Row
    observations: list[Row]
    actions: list[Row]


def specs(answers: Answers, model_hashes: Collection[str]) -> dict[str, Specs]:
    """For each of these models, the specs of its latest use."""
    setup = Selection(answers.filters).counted.c
    latest = setup.is_use.desc(), setup.last_seen.desc(), setup.setup_id
    ranked = step("ranked", select(setup.setup_id, position(setup.model_hash, latest)))
    chosen = select(ranked.c.setup_id).where(ranked.c.position == 1)
    found = rows(answers.store, select(views.setups).where(views.setups.c.setup_id.in_(chosen)))
    setups = [row for row in found if row["model_hash"] in model_hashes]
    spec_ids = {row["spec_id"] for row in setups} - {None}
    observations = _items(answers, views.spec_observations, spec_ids)
    actions = _items(answers, views.spec_actions, spec_ids)
    return {
        row["model_hash"]: Specs(row, observations[row["spec_id"]], actions[row["spec_id"]])
        for row in setups
    }


def _items(answers: Answers, view: TableClause, spec_ids: Collection[int]) -> dict[int, list[Row]]:
    items: dict[int, list[Row]] = defaultdict(list)
    if spec_ids:
        statement = select(view).where(view.c.spec_id.in_(spec_ids)).order_by(view.c.position)
        for row in rows(answers.store, statement):
            items[row["spec_id"]].append(row)
    return items
