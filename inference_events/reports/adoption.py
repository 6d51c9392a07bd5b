"""What players really run, and whether their release was meant to hold it."""

from dataclasses import replace

from sqlalchemy import CTE, Float, FromClause, case, cast, func, literal, select, union

from inference_events.records.origins import FIELD_ORIGINS
from inference_events.reports.request import DIMENSIONS, Request
from inference_events.reports.selection import Selection
from inference_events.reports.sql import (
    Column,
    Statement,
    columns,
    flag,
    nulls_last,
    one_spelling,
    step,
    sums,
    whole_span,
)
from inference_events.store import views
from inference_events.store.filters import wanting
from inference_events.store.portable import CrossJoin

_BEHAVIOR = "game_hash game_name release behavior_hash behavior_name"


def adoption(request: Request) -> Statement:
    """Sessions cannot be added up by day, so this reads every event of the time that is asked."""
    filters, events = request.filters, views.setup_events
    # The model is picked last. Its share is of all the behavior's sessions.
    setup = Selection(replace(filters, model=None), uses_only=True).matching
    split = [setup.c[source].label(n) for by in request.by for n, source in DIMENSIONS[by].items()]
    behavior = _BEHAVIOR.replace("release", "release_key")
    whole = [*columns(setup, behavior), in_editor(setup).label("in_editor"), *split]
    numbered = step(
        "in_the_field",
        select(
            *columns(setup, "setup_id origin model_hash first_seen last_seen"),
            *whole,
            one_spelling(setup, setup.c.game_hash),
            func.min(setup.c.first_seen)
            .over(partition_by=columns(setup, "game_hash release_key"))
            .label("launched"),
            func.min(setup.c.setup_id).over(partition_by=whole).label("whole"),
            func.min(setup.c.setup_id)
            .over(partition_by=[*whole, setup.c.model_hash])
            .label("part"),
        ).where(setup.c.origin.in_(FIELD_ORIGINS)),
    )
    is_asked = filters.is_among(events.c, numbered) & filters.has_labels(events.c)
    sessions = step(
        "sessions",
        select(
            *columns(numbered, "whole part"),
            events.c.session_id,
            func.count().label("events"),
            func.min(events.c.occurred_at).label("first_seen"),
            func.max(events.c.occurred_at).label("last_seen"),
        )
        .select_from(CrossJoin(events, numbered))
        .where(
            is_asked,
            numbered.c.setup_id == events.c.setup_id,
            events.c.session_id.is_not(None) | (numbered.c.origin == "live"),
        )
        .group_by(*columns(numbered, "whole part"), events.c.session_id),
    )
    parts, wholes = _by_model(sessions), _by_behavior(sessions)
    named = columns(numbered, _BEHAVIOR) + [numbered.c[item.name] for item in split]
    return (
        select(
            *named,
            numbered.c.model_hash,
            parts.c.sessions,
            (cast(parts.c.sessions, Float) / func.nullif(wholes.c.sessions, 0)).label("share"),
            in_release(numbered, held_models()).label("in_release"),
            *columns(parts, "events first_seen last_seen"),
            numbered.c.in_editor,
        )
        .join_from(parts, numbered, numbered.c.setup_id == parts.c.part)
        .join(wholes, wholes.c.whole == numbered.c.whole)
        .where(filters.is_model(numbered.c.model_hash))
        .order_by(
            *nulls_last(numbered, "game_name game_hash"),
            *nulls_last(numbered, "launched release in_editor behavior_name behavior_hash"),
            *(numbered.c[item.name].nulls_last() for item in split),
            parts.c.sessions.desc(),
            numbered.c.model_hash,
        )
        .execution_options(is_scan=True)
    )


def start_of_latest(count: int, request: Request) -> Statement:
    """The time from which `adoption` would pass `count` events. No row if it passes fewer."""
    filters, time = request.filters, views.setup_events.c.occurred_at
    setup = Selection(replace(filters, model=None), uses_only=True).matching.c
    sent = select(setup.first_seen, setup.last_seen).where(setup.origin.in_(FIELD_ORIGINS))
    span, usage = step("in_the_field", sent), views.daily_usage_by_setup.c
    first, last = (select(end).scalar_subquery() for end in whole_span(span))
    is_counted = (usage.last_seen >= first) & (usage.first_seen <= last)
    is_counted &= filters.holds_latest(
        count, (usage.first_seen >= first) & (usage.last_seen <= last)
    )
    is_passed = filters.is_within(
        wanting(time, filters.scope._replace(labels={}), is_counted), span
    )
    return select(time).where(is_passed).order_by(time.desc()).limit(1).offset(count)


def _by_model(sessions: CTE) -> CTE:
    counts = select(
        sessions.c.part,
        func.count(sessions.c.session_id).label("sessions"),
        *sums(sessions, "events"),
        *whole_span(sessions),
    )
    return step("by_model", counts.group_by(sessions.c.part))


def _by_behavior(sessions: CTE) -> CTE:
    counts = select(
        sessions.c.whole, func.count(sessions.c.session_id.distinct()).label("sessions")
    )
    return step("by_behavior", counts.group_by(sessions.c.whole))


def in_editor(setup: FromClause) -> Column:
    """The senders' word. A developer who tries a new model under the old version is no player."""
    return flag(setup.c.platform == "editor")


def held_models() -> CTE:
    """Each release's models, also by the hash of their file, under which a game may name them."""
    agents, setups = views.release_agents, views.setups
    release = agents.c.game_hash, agents.c.release_key
    files = select(setups.c.model_hash, setups.c.file_sha256).distinct().subquery("model_files")
    by_file = select(*release, literal("sha256:") + files.c.file_sha256).join_from(
        agents, files, files.c.model_hash == agents.c.model_hash
    )
    return step("held", union(select(*release, agents.c.model_hash), by_file))


def in_release(row: FromClause, held: CTE) -> Column:
    """1 or 0, and null where the release is not stored or Unity's own hash names the model."""
    releases = views.releases
    is_stored = select(literal(1)).where(
        releases.c.game_hash == row.c.game_hash, releases.c.release_key == row.c.release_key
    )
    is_held = select(literal(1)).where(
        held.c.game_hash == row.c.game_hash,
        held.c.release_key == row.c.release_key,
        held.c.model_hash == row.c.model_hash,
    )
    is_comparable = func.substr(row.c.model_hash, 1, len("unity:")) != "unity:"
    return case((is_held.exists(), 1), (is_comparable & is_stored.exists(), 0))


def played_models(_: Request) -> Statement:
    setup = views.setups.c
    return select(setup.model_hash).distinct().where(setup.origin.in_(FIELD_ORIGINS))
