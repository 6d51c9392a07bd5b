"""What each release holds, and what differs between two."""

from typing import Any

from sqlalchemy import CTE, FromClause, case, func, or_, select, true

from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.filters import Condition, spellings_of
from inference_events.store.portable import given
from inference_events.store.steps import (
    Column,
    Statement,
    columns,
    flag,
    nulls_last,
    position,
    step,
)

_RELEASE = "game_hash game_name release commit_id released_at"
_BEHAVIOR = "game_hash game_name from_release to_release behavior_hash behavior_name"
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


def compared(request: Request) -> CTE:
    """Each game's two releases: by default its latest, and the one before that."""
    view, (earlier, later) = views.releases, request.compared
    order: dict[str, Any] = {"partition_by": view.c.game_hash, "order_by": in_order(view)}
    line = step(
        "in_order",
        select(
            *view.c,
            func.lag(view.c.release).over(**order).label("previous"),
            func.lead(view.c.release).over(**order).label("following"),
            func.count()
            .over(partition_by=columns(view, "game_hash release_key"))
            .label("spellings"),
        ).where(request.filters.is_game(view.c.game_hash)),
    )
    old, new = line.alias("earlier"), line.alias("later")
    both = select(
        new.c.game_hash,
        *(
            side.c[name].label(f"{label}_{name}")
            for name in ("release", "unread_files")
            for label, side in (("from", old), ("to", new))
        ),
    ).where(
        old.c.game_hash == new.c.game_hash,
        _is_called(old, earlier) if earlier else old.c.release == new.c.previous,
        _is_called(new, later) if later else new.c.following.is_(None),
    )
    return step("compared", both)


def _is_called(release: FromClause, name: str) -> Condition:
    """`1.4` also finds the tag `v1.4`, unless the game has both."""
    has_its_key = release.c.release_key == given(spellings_of(name)[0])
    return (release.c.release == given(name)) | (has_its_key & (release.c.spellings == 1))


def changes(request: Request) -> Statement:
    pairs, filters = _pairs(request), request.filters
    pair = pairs.c

    def differs(name: str) -> Condition:
        old, new = pair[f"from_{name}"], pair[f"to_{name}"]
        return or_(old != new, flag(old.is_(None)) != flag(new.is_(None)))

    kin = views.kinships.c
    kinship = (
        select(kin.matched_by)
        .where(kin.model_hash == pair.to_model_hash, kin.original == pair.from_model_hash)
        .scalar_subquery()
    )
    change = case(
        (pair.from_verdict.is_(None), "added"),
        (pair.to_verdict.is_(None), "removed"),
        (differs("model_hash") & pair.to_model_hash.is_(None), "model lost"),
        (pair.from_spec_id != pair.to_spec_id, "new specs"),
        (kinship == "weights", "same weights"),
        (kinship.is_not(None), "derived"),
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
            true() if request.with_unchanged else found.c.change.is_not(None),
            filters.is_model(found.c.from_model_hash) | filters.is_model(found.c.to_model_hash),
        )
        .order_by(*nulls_last(found, order))
    )


def _pairs(request: Request) -> CTE:
    """A behavior can have several models. Those in both releases pair up, and then the rest."""
    filters, agents, both = request.filters, views.release_agents, compared(request)
    names = {side: both.c[f"{side}_release"] for side in ("from", "to")}
    model = agents.c.game_hash, agents.c.behavior_hash, agents.c.model_hash
    asked = step(
        "asked",
        select(
            *columns(agents, f"game_hash game_name behavior_hash behavior_name {_SIDE} release"),
            *names.values(),
            flag(func.count().over(partition_by=model) > 1).label("is_kept"),
        ).where(
            agents.c.game_hash == both.c.game_hash,
            agents.c.release.in_(names.values()),
            filters.is_behavior(agents.c.behavior_hash),
        ),
    )
    within = columns(asked, "game_hash behavior_hash release is_kept")
    placed = step("placed", select(asked, position(within, nulls_last(asked, "model_hash"))))
    sides = (
        func.max(case((placed.c.release == placed.c[f"{side}_release"], placed.c[name]))).label(
            f"{side}_{name}"
        )
        for side in names
        for name in _SIDE.split()
    )
    key = columns(placed, _BEHAVIOR)
    return step("pairs", select(*key, *sides).group_by(*key, placed.c.is_kept, placed.c.position))
