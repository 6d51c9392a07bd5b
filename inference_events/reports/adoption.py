"""What players really run, and whether their release was meant to hold it."""

from dataclasses import replace

from sqlalchemy import (
    CTE,
    Float,
    FromClause,
    Text,
    case,
    cast,
    func,
    literal,
    not_,
    null,
    select,
    true,
    union,
    union_all,
)

from inference_events.records.origins import FIELD_ORIGINS
from inference_events.reports.request import DIMENSIONS, Request
from inference_events.reports.selection import Selection, event_counts, is_whole_day, partial_days
from inference_events.store import views
from inference_events.store.filters import Condition, Filters
from inference_events.store.portable import CrossJoin
from inference_events.store.steps import (
    Column,
    Statement,
    columns,
    flag,
    nulls_last,
    one_spelling,
    step,
    whole_span,
)
from inference_events.store.streams.sessions import NO_COHORT
from inference_events.store.streams.tables import daily_sessions

_BEHAVIOR = "game_hash game_name release behavior_hash behavior_name"


def adoption(request: Request) -> Statement:
    # The model is picked last. Its share is of all the behavior's sessions.
    filters = request.filters
    selection = Selection(replace(filters, model=None), uses_only=True)
    setup = _across_releases(selection) if "model" in request.by else selection.matching
    splits = (DIMENSIONS[by] for by in request.by if by != "model")
    split = [setup.c[source].label(name) for by in splits for name, source in by.items()]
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
            # Only its events tell which of its sessions have a label that varies.
            func.max(flag(not_(selection.shares_labels(setup))))
            .over(partition_by=whole)
            .label("is_read"),
        ).where(setup.c.origin.in_(FIELD_ORIGINS)),
    )
    cohorts = _cohorts(filters, numbered)
    parts, wholes = _sessions(cohorts, "part"), _sessions(cohorts, "whole")
    seen, sessions = _events(selection, numbered), func.coalesce(parts.c.sessions, 0)
    named = columns(numbered, _BEHAVIOR) + [numbered.c[item.name] for item in split]
    rows = (
        select(
            *named,
            numbered.c.model_hash,
            sessions.label("sessions"),
            (cast(sessions, Float) / func.nullif(wholes.c.sessions, 0)).label("share"),
            in_release(numbered, held_models()).label("in_release"),
            *columns(seen, "events first_seen last_seen"),
            numbered.c.in_editor,
        )
        .join_from(seen, numbered, numbered.c.setup_id == seen.c.part)
        .outerjoin(parts, parts.c.part == seen.c.part)
        .outerjoin(wholes, wholes.c.whole == numbered.c.whole)
        .where(filters.is_model(numbered.c.model_hash))
        .order_by(
            *nulls_last(numbered, "game_name game_hash"),
            *nulls_last(numbered, "launched release in_editor behavior_name behavior_hash"),
            *(numbered.c[item.name].nulls_last() for item in split),
            sessions.desc(),
            numbered.c.model_hash,
        )
        .execution_options(is_scan=True)
    )
    left_out = ("release", "in_release") if "model" in request.by else ()
    return rows.with_only_columns(*(c for c in rows.selected_columns if c.name not in left_out))


def _across_releases(selection: Selection) -> CTE:
    """Players' setups as if none stated a release."""
    setups = selection.matching
    unknown = (cast(null(), Text).label(name) for name in ("release", "release_key"))
    kept = (item for item in setups.c if not item.name.startswith("release"))
    return step("of_players", select(*kept, *unknown).where(is_played(setups, selection.filters)))


def _cohorts(filters: Filters, setups: CTE) -> CTE:
    """The sessions of each model: by cohort from the counts, and else each by its id."""
    counted, events = daily_sessions.c, views.setup_events.c
    group, is_counted = columns(setups, "whole part"), setups.c.is_read == 0
    from_counts = (
        select(*group, counted.cohort_id, counted.session_id, counted.session_count)
        .select_from(CrossJoin(daily_sessions, setups))
        .where(
            setups.c.setup_id == counted.setup_id, is_counted, is_whole_day(filters, counted.day)
        )
    )
    from_events = (
        select(*group, literal(NO_COHORT), events.session_id, literal(1))
        .select_from(CrossJoin(views.setup_events, setups))
        .where(setups.c.setup_id == events.setup_id, events.session_id.is_not(None))
    )
    read = [cut_day & is_counted for cut_day in partial_days(filters, events.occurred_at)]
    if filters.labels:
        undecided = step("read_setups", select(setups).where(~is_counted))
        read.append(filters.is_among(events, undecided) & filters.has_labels(events))
    parts = map(from_events.where, read)
    return step("cohorts", union(from_counts, *parts) if read else from_counts.distinct())


def _sessions(cohorts: CTE, group: str) -> CTE:
    """A cohort counts once in a group, however many of the group's models it has."""
    rows = select(*columns(cohorts, f"{group} cohort_id session_id session_count"))
    once = (rows if group == "part" else rows.distinct()).subquery("once").c
    counts = select(once[group], func.sum(once.session_count).label("sessions"))
    return step(f"sessions_of_{group}s", counts.group_by(once[group]))


def _events(selection: Selection, setups: CTE) -> CTE:
    """The events of each model. One from a log counts only if it has a session."""
    filters, totals, events = selection.filters, selection.totals, views.setup_events.c
    every = views.all_setups.c
    lacking = select(every.setup_id).where(every.origin == "log", every.lacks_sessions != 0)
    has_sessions = setups.c.setup_id.in_(select(daily_sessions.c.setup_id))
    mixed = step("mixed", select(setups).where(setups.c.setup_id.in_(lacking), has_sessions))
    counts = union_all(
        select(*columns(totals, "setup_id event_count first_seen last_seen")).where(
            totals.c.setup_id.not_in(lacking)
        ),
        select(events.setup_id, *event_counts())
        .where(filters.is_among(events, mixed), filters.has_labels(events))
        .where(events.session_id.is_not(None))
        .group_by(events.setup_id),
    ).subquery("counts")
    seen = select(
        setups.c.part, func.sum(counts.c.event_count).label("events"), *whole_span(counts)
    )
    seen = seen.join_from(counts, setups, setups.c.setup_id == counts.c.setup_id)
    return step("seen", seen.group_by(setups.c.part))


def in_editor(setup: FromClause) -> Column:
    """The senders' word. A developer who tries a new model under the old version is no player."""
    return flag(setup.c.platform == "editor")


def is_played(setup: FromClause, filters: Filters) -> Condition:
    """An editor's sessions count only if their platform is asked for."""
    return true() if filters.platform else in_editor(setup) == 0


def held_models() -> CTE:
    """Each release's models, also by the hash of their file, under which a game may name them."""
    agents, setups = views.release_agents, views.setups
    release = agents.c.game_hash, agents.c.release_key
    used = select(setups.c.model_hash, setups.c.file_sha256).where(setups.c.is_use != 0)
    files = used.distinct().subquery("model_files")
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
