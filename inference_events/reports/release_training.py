"""`report releases` and `report changes`, with the run, step and score of each model."""

from sqlalchemy import CTE, FromClause, select

from inference_events.reports import releases as plain
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.evidence import SCORE, evidence, trend
from inference_events.store.filters import Condition
from inference_events.store.steps import Column, Statement, columns, step

_SHOWN = f"run_hash run_name matched_by is_certain step total_steps {SCORE} best_step best_score"


def releases(request: Request) -> Statement:
    statement, found = plain.releases(request), _of_released(request)
    is_its = _is_first(found, statement.selected_columns.model_hash)
    return statement.outerjoin(found, is_its).add_columns(*columns(found, _SHOWN))


def changes(request: Request) -> Statement:
    statement, found = plain.changes(request), _of_released(request)
    row, sides = statement.selected_columns, {s: found.alias(f"{s}_run") for s in ("from", "to")}
    for name, side in sides.items():
        statement = statement.outerjoin(side, _is_first(side, row[f"{name}_model_hash"]))
    return statement.add_columns(
        *(
            side.c[key].label(f"{name}_{key}")
            for key in _SHOWN.split()
            for name, side in sides.items()
        ),
        trend(*sides.values()).label("training"),
    )


def _of_released(request: Request) -> CTE:
    agents, filters = views.release_agents.c, request.filters
    is_asked = filters.is_game(agents.game_hash), filters.is_behavior(agents.behavior_hash)
    held = select(agents.model_hash).distinct().where(agents.model_hash.is_not(None), *is_asked)
    return evidence(select(step("released", held)), request.score_choice)


def _is_first(found: FromClause, model_hash: Column) -> Condition:
    return (found.c.model_hash == model_hash) & (found.c.position == 1)
