"""What each release holds, and what differs between two."""

from sqlalchemy import CTE, FromClause, case, func, or_, select

from inference_events.reports.request import Request
from inference_events.reports.sql import (
    Column,
    Statement,
    columns,
    flag,
    nulls_last,
    position,
    step,
)
from inference_events.store import views
from inference_events.store.filters import Condition
from inference_events.store.portable import given

_RELEASE = "game_hash game_name release commit_id released_at"
_BEHAVIOR = "game_hash game_name behavior_hash behavior_name"
_COMPARED = "model_hash agent_count verdict is_compared"
_SIDE = f"{_COMPARED} architecture_hash spec_id"


def in_order(rows: FromClause) -> list[Column]:
    """Of two releases with one date, the shorter name comes first, so that 1.9 is before 1.10."""
    return [rows.c.released_at.nulls_last(), func.length(rows.c.release), rows.c.release]


def stored(request: Request) -> Statement:
    view = views.releases
    return select(view).where(request.filters.is_game(view.c.game_hash)).order_by(*in_order(view))


def releases(request: Request) -> Statement:
    """A release without agents has one row, with no behavior."""
    filters, view, agents = request.filters, views.releases, views.release_agents
    is_its = (agents.c.game_hash == view.c.game_hash) & (agents.c.release == view.c.release)
    shown = f"behavior_hash behavior_name {_COMPARED} is_swapped_in"
    return (
        select(*columns(view, _RELEASE), *columns(agents, shown), view.c.unread_files)
        .outerjoin_from(view, agents, is_its)
        .where(
            filters.in_time(view.c.released_at),
            filters.is_game(view.c.game_hash),
            filters.is_release(view.c.release),
            filters.is_behavior(agents.c.behavior_hash),
            filters.is_model(agents.c.model_hash),
        )
        .order_by(
            *nulls_last(view, "game_name game_hash"),
            *in_order(view),
            *nulls_last(agents, "behavior_name behavior_hash model_hash"),
        )
    )


def changes(request: Request) -> Statement:
    pairs, filters = _pairs(request), request.filters
    pair = pairs.c

    def differs(name: str) -> Condition:
        old, new = pair[f"from_{name}"], pair[f"to_{name}"]
        return or_(old != new, flag(old.is_(None)) != flag(new.is_(None)))

    change = case(
        (pair.from_verdict.is_(None), "added"),
        (pair.to_verdict.is_(None), "removed"),
        (differs("model_hash") & pair.to_model_hash.is_(None), "model lost"),
        (pair.from_spec_id != pair.to_spec_id, "new specs"),
        (
            differs("model_hash") & (pair.from_architecture_hash == pair.to_architecture_hash),
            "new weights",
        ),
        (pair.from_architecture_hash != pair.to_architecture_hash, "new network"),
        (differs("model_hash"), "new model"),
        (differs("verdict") | differs("is_compared"), "new verdict"),
        (differs("agent_count"), "new count"),
    )
    sides = [pair[f"{side}_{name}"] for name in _COMPARED.split() for side in ("from", "to")]
    found = step("changes", select(*columns(pairs, _BEHAVIOR), change.label("change"), *sides))
    order = "game_name game_hash behavior_name behavior_hash from_model_hash to_model_hash"
    return (
        select(found)
        .where(
            found.c.change.is_not(None),
            filters.is_model(found.c.from_model_hash) | filters.is_model(found.c.to_model_hash),
        )
        .order_by(*nulls_last(found, order))
    )


def _pairs(request: Request) -> CTE:
    """A behavior can have several models. Those in both releases pair up, and then the rest."""
    filters, agents, view = request.filters, views.release_agents, views.releases
    names = dict(zip(("from", "to"), map(given, request.compared), strict=True))
    games = (select(view.c.game_hash).where(view.c.release == name) for name in names.values())
    is_in = {side: flag(agents.c.release == name) for side, name in names.items()}
    model = agents.c.game_hash, agents.c.behavior_hash, agents.c.model_hash
    is_kept = flag(func.count().over(partition_by=model) > 1).label("is_kept")
    asked = step(
        "asked",
        select(
            *columns(agents, f"{_BEHAVIOR} {_SIDE} release"),
            *(value.label(f"is_{side}") for side, value in is_in.items()),
            is_kept,
        ).where(
            agents.c.release.in_(names.values()),
            *map(agents.c.game_hash.in_, games),
            filters.is_game(agents.c.game_hash),
            filters.is_behavior(agents.c.behavior_hash),
        ),
    )
    within = columns(asked, "game_hash behavior_hash release is_kept")
    placed = step("placed", select(asked, position(within, nulls_last(asked, "model_hash"))))
    sides = (
        func.max(case((placed.c[f"is_{side}"] != 0, placed.c[name]))).label(f"{side}_{name}")
        for side in names
        for name in _SIDE.split()
    )
    key = columns(placed, _BEHAVIOR)
    return step("pairs", select(*key, *sides).group_by(*key, placed.c.is_kept, placed.c.position))
