"""Where each release of a behavior has its place in the history.

Players stay on old builds, so the times of their events do not order the releases. A build has one
slice for each version and release, and that is only a moment.
"""

from string import digits

from sqlalchemy import CTE, Text, case, func, literal, select

from inference_events.store import views
from inference_events.store.filters import Condition
from inference_events.store.sql import earlier
from inference_events.store.steps import Column, Statement, columns, flag, position, step

_NUMBERS_COMPARED = 4
_ZEROS = "0" * 18


def build_slices(every: CTE) -> Statement:
    """The moments are those at which the releases were first seen, dealt out in their order.

    A version that only some players of a release have is no return to that version.
    """
    builds = _ordered(_builds(every))
    own, dealt = builds.c, builds.alias("dealt").c
    by_time = {"partition_by": own.version, "order_by": [own.launched, own.turn]}
    of_most = func.min(case((own.is_most != 0, dealt.launched))).over(partition_by=own.version)
    first = func.first_value(dealt.launched).over(**by_time)  # type: ignore[arg-type]
    moment = case((own.is_most != 0, dealt.launched), else_=earlier(first, of_most))
    return select(
        *columns(builds, "version behavior_key events"),
        *(moment.label(name) for name in ("first_seen", "last_seen")),
        *columns(builds, "first_event last_event turn"),
    ).where(
        dealt.behavior_key == own.behavior_key,
        dealt.is_ranked == own.is_ranked,
        dealt.place_in_time == own.turn,
    )


def _builds(every: CTE) -> CTE:
    setup, releases = every.c, views.releases.c
    events = func.sum(setup.all_events)
    most = func.max(events).over(partition_by=columns(every, "behavior_key release_key"))
    released_at = select(func.min(releases.released_at)).where(
        releases.game_hash == setup.game_hash, releases.release_key == setup.release_key
    )
    same = columns(every, "version behavior_key game_hash release_key")
    return step(
        "builds",
        select(
            *same,
            func.sum(setup.events).label("events"),
            flag(events == most).label("is_most"),
            func.min(setup.launched).label("launched"),
            func.min(setup.first_seen).label("first_event"),
            func.max(setup.last_seen).label("last_event"),
            released_at.scalar_subquery().label("released_at"),
        )
        .where(setup.is_build != 0)
        .group_by(*same),
    )


def _ordered(builds: CTE) -> CTE:
    """Stored releases go by their dates, unless a numbered one is not stored.

    Then the numbers decide. A release that has neither keeps its place in time.
    """
    build = builds.c
    is_numbered, is_stored = _is_numbered(build.release_key), build.released_at.is_not(None)
    by_number = func.max(flag(is_numbered & ~is_stored)).over(partition_by=build.behavior_key) != 0
    marked = select(
        builds,
        case((by_number, flag(is_numbered)), else_=flag(is_stored)).label("is_ranked"),
        case((~by_number, build.released_at)).label("date"),
        case((is_numbered, _sortable(build.release_key))).label("number"),
    ).subquery("marked_builds")
    within, in_time = columns(marked, "behavior_key is_ranked"), columns(marked, "launched version")
    in_turn = marked.c.date.nulls_last(), marked.c.number.nulls_last(), *in_time
    return step(
        "ordered_builds",
        select(
            marked,
            position(within, in_turn).label("turn"),
            position(within, in_time).label("place_in_time"),
        ),
    )


def _is_numbered(key: Column) -> Condition:
    """Such as `1.4` or `1.4.2-beta`, but not a commit's id."""
    after = func.substr(func.ltrim(key, f"{digits}."), 1, 1)
    return func.substr(key, 1, 1).between("0", "9") & after.in_(["", "-", "+", " "])


def _sortable(key: Column) -> Column:
    """Its numbers, each filled up with zeros, so that 1.9 is before 1.10."""
    text: Column = literal("")
    for _ in range(_NUMBERS_COMPARED):
        rest = func.ltrim(key, digits)
        length = func.length(key) - func.length(rest)
        number = literal(_ZEROS) + func.substr(key, 1, length, type_=Text)
        text, key = text + func.substr(number, length + 1, type_=Text), func.substr(rest, 2)
    return text
