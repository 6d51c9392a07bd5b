"""The games that the store knows."""

from dataclasses import replace

from sqlalchemy import func, select, union

from inference_events.reports.releases import in_order
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.stems import without_stems
from inference_events.store import views
from inference_events.store.steps import (
    Statement,
    columns,
    nulls_last,
    position,
    step,
    sums,
    whole_span,
)


def games(request: Request) -> Statement:
    """A game whose agents all lack their models has no events, and is a game all the same."""
    filters, releases = request.filters, views.releases
    setups = without_stems(Selection(filters, is_brief=True).counted)
    counts = step(
        "of_events",
        select(
            *columns(setups, "game_hash game_name"),
            func.count(setups.c.behavior_key.distinct()).label("behaviors"),
            func.count(setups.c.model_hash.distinct()).label("models"),
            *sums(setups, "events uses"),
            *whole_span(setups),
        ).group_by(*columns(setups, "game_hash game_name")),
    )
    numbered = step(
        "numbered",
        select(
            *columns(releases, "game_hash release"),
            position(releases.c.game_hash, in_order(releases)),
            func.count().over(partition_by=releases.c.game_hash).label("releases"),
        ),
    )
    asks_for_events = not replace(filters, game=None).is_empty
    sources = (counts,) if asks_for_events else (counts, views.projects, releases)
    known = union(
        *(
            select(*columns(source, "game_hash game_name")).where(
                source.c.game_hash.is_not(None), filters.is_game(source.c.game_hash)
            )
            for source in sources
        )
    ).subquery("known")
    is_latest = numbered.c.position == numbered.c.releases
    counted = (*columns(counts, "behaviors models events uses"), numbered.c.releases)
    rows = (
        select(
            known,
            *(func.coalesce(column, 0).label(column.name) for column in counted),
            numbered.c.release.label("latest_release"),
            *columns(counts, "first_seen last_seen"),
        )
        .outerjoin_from(known, counts, counts.c.game_hash == known.c.game_hash)
        .outerjoin(numbered, (numbered.c.game_hash == known.c.game_hash) & is_latest)
    )
    return rows.order_by(
        rows.selected_columns.uses.desc(), *nulls_last(known, "game_name game_hash")
    )
