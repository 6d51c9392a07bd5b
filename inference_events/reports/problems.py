"""What is wrong."""

from dataclasses import replace
from operator import itemgetter

from sqlalchemy import CTE, BigInteger, Text, case, cast, func, literal, null, select, union_all

from inference_events.event_store import EventStore
from inference_events.records.origins import COLLECTOR, FIELD_ORIGINS, SCANNED_ORIGINS
from inference_events.reports import answers
from inference_events.reports.adoption import held_models, in_editor, in_release
from inference_events.reports.health.problems import health_problems
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.sql import Column, Statement, columns, firsts, nulls_last, step
from inference_events.store import views
from inference_events.store.filters import Condition, Filters
from inference_events.store.portable import all_of

_PROBLEM = """kind severity code behavior_hash behavior_name model_hash location_hash location line
    message found_at game_hash game_name release culprit_hash culprit"""
_UNKNOWN = "sha256:"
_UNKNOWN_MESSAGE = (
    " is in use, but no scan has seen its file. Ingest the file, or the project that holds it."
)
_STRAY_MESSAGE = (
    ", in which no scan found an agent with that model. Check what the build was made from, and "
    "whether the game loads models later."
)


def problems(request: Request) -> Statement:
    rows = current_problems(Selection(request.filters, uses_only=True))
    return select(rows).order_by(
        *nulls_last(rows, "severity kind code location location_hash"),
        rows.c.line.nulls_first(),
        *nulls_last(rows, "behavior_hash game_hash message model_hash release culprit_hash"),
    )


def with_health(store: EventStore, request: Request) -> answers.Answer:
    names = _PROBLEM.split()
    of_players = (dict.fromkeys(names) | problem for problem in health_problems(store, request))
    found = [*of_players, *answers.rows(store, problems(request))]
    return answers.Answer(names, sorted(found, key=itemgetter("severity", "kind", "code")))


def current_problems(selection: Selection) -> CTE:
    filters = selection.filters
    # A rejection has a time, a game and perhaps a release, but no behavior and no event.
    has_rejections = filters.behavior is None and not replace(filters, release=None).needs_event
    findings = _findings(filters)
    if has_rejections:
        findings = findings.where(~_is_also_rejected(filters))
    parts = [_once_each(findings), _unknown_models(selection), _stray_models(selection)]
    if has_rejections:
        parts += [_rejections(filters), _collectors_rejections(filters)]
    return step("problems", union_all(*parts))


def _findings(filters: Filters) -> Statement:
    """A finding of severity `info` only says what could not be checked, and would bury the rest."""
    findings, events = views.findings, views.events
    its_model = select(events.c.model_hash).where(
        events.c.event_id == findings.c.event_id, events.c.origin.in_(SCANNED_ORIGINS)
    )
    own = "severity code behavior_hash behavior_name location_hash location message found_at"
    # An agent with no model has no event, so a finding has its own game and behavior.
    rows = _problem(
        *columns(findings, f"{own} game_hash game_name culprit_hash culprit"),
        kind=literal("finding"),
        model_hash=its_model.scalar_subquery(),
    ).where(
        findings.c.severity != "info",
        filters.in_time(findings.c.found_at),
        filters.is_game(findings.c.game_hash),
        filters.is_behavior(findings.c.behavior_hash),
    )
    if not filters.needs_event:
        return rows
    is_asked = filters.is_content(events.c) & filters.at_any_time.has_labels(events.c)
    return rows.where(its_model.where(is_asked).exists())


def _is_also_rejected(filters: Filters) -> Condition:
    """An unreadable model is a rejection, which has the cause, and a finding of each user."""
    findings, rejections = views.findings, views.rejections
    of_its_game = _rejections(filters).where(rejections.c.game_hash == findings.c.game_hash)
    return (findings.c.code == "model-unreadable") & of_its_game.exists()


def _once_each(rows: Statement) -> Statement:
    """A prefab's fault is also in each scene that holds it. One of those locations is shown."""
    findings = step("each_location", rows)
    fault = columns(
        findings, "game_hash behavior_hash model_hash severity code message culprit_hash"
    )
    order = nulls_last(findings, "location location_hash")
    return firsts("numbered", select(findings), fault, order)


def _unknown_models(selection: Selection) -> Statement:
    counted = selection.as_stored
    same = columns(counted, "behavior_hash behavior_name model_hash game_hash game_name")
    return (
        _problem(
            *same,
            kind=literal("finding"),
            severity=literal("warning"),
            code=literal("model-unknown"),
            message="The model " + _shown(counted.c.model_hash) + _UNKNOWN_MESSAGE,
            found_at=func.min(counted.c.first_seen),
        )
        .where(_is_unknown(counted.c.model_hash))
        .group_by(*same)
    )


def _stray_models(selection: Selection) -> Statement:
    """Those that players run under a release which does not hold them."""
    counted = selection.as_stored
    same = columns(
        counted, "behavior_hash behavior_name model_hash game_hash game_name release_key"
    )
    release, found_at = func.min(counted.c.release), func.min(counted.c.first_seen)
    seen = (
        select(*same, release.label("release"), found_at.label("found_at"))
        .where(counted.c.origin.in_(FIELD_ORIGINS), counted.c.release.is_not(None))
        .where(in_editor(counted) == 0)
        .group_by(*same)
        .subquery("seen")
    )
    which = _shown(seen.c.model_hash) + " in release " + seen.c.release
    return _problem(
        *seen.c,
        kind=literal("finding"),
        severity=literal("warning"),
        code=literal("model-not-in-release"),
        message="Players run the model " + which + _STRAY_MESSAGE,
    ).where(in_release(seen, held_models()) == 0)


def _is_unknown(model_hash: Column) -> Condition:
    return func.substr(model_hash, 1, len(_UNKNOWN)) == _UNKNOWN


def _shown(model_hash: Column) -> Column:
    length = case((_is_unknown(model_hash), len(_UNKNOWN) + 12), else_=12)
    return func.substr(model_hash, 1, length, type_=Text)


def _rejections(filters: Filters) -> Statement:
    rejections = views.rejections
    return _problem(
        *columns(rejections, "location_hash location line game_hash game_name release"),
        kind=literal("rejection"),
        severity=literal("error"),
        code=rejections.c.reason,
        message=rejections.c.detail,
        found_at=rejections.c.rejected_at,
    ).where(
        _stands(filters),
        rejections.c.source_hash != COLLECTOR,
        rejections.c.reason != "model-missing",  # Its finding says the same, with the behavior.
    )


def _collectors_rejections(filters: Filters) -> Statement:
    """One row for each reason, since anyone can send a thousand bad events."""
    rejections = views.rejections
    count = "Collectors have rejected " + cast(func.count(), Text) + " of the events sent; "
    return (
        _problem(
            kind=literal("rejection"),
            severity=literal("error"),
            code=rejections.c.reason,
            message=count + "for example, one " + func.min(rejections.c.detail),
            found_at=func.min(rejections.c.rejected_at),
        )
        .where(_stands(filters), rejections.c.source_hash == COLLECTOR)
        .group_by(rejections.c.reason)
    )


def _stands(filters: Filters) -> Condition:
    rejection = views.rejections.c
    return all_of(
        rejection.resolved_at.is_(None),
        filters.in_time(rejection.rejected_at),
        filters.is_game(rejection.game_hash),
        # What is wrong with an old release is no problem of today's.
        filters.is_release(rejection.release) if filters.release else rejection.release.is_(None),
    )


def _problem(*plain: Column, **renamed: Column) -> Statement:
    """The columns of a problem in their order, with null for those that are not given."""
    values = {"line": cast(null(), BigInteger)} | {item.name: item for item in plain} | renamed
    return select(*(values.get(name, null()).label(name) for name in _PROBLEM.split()))
