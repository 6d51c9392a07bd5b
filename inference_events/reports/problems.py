"""What is wrong."""

from collections.abc import Iterable
from dataclasses import replace
from operator import itemgetter

from sqlalchemy import (
    CTE,
    FromClause,
    Text,
    case,
    cast,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)

from inference_events.event_store import EventStore
from inference_events.records.origins import COLLECTOR, FIELD_ORIGINS, SCANNED_ORIGINS
from inference_events.reports import answers, release_problems
from inference_events.reports.adoption import held_models, in_editor, in_release
from inference_events.reports.display import Row
from inference_events.reports.health.problems import health_problems
from inference_events.reports.pipeline import is_asked_rejection, is_of_a_file
from inference_events.reports.problem_rows import COLUMNS, problem
from inference_events.reports.releases import stored
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.training_problems import failed_exports, lost_normalizers
from inference_events.store import views
from inference_events.store.filters import Condition, Filters
from inference_events.store.steps import (
    Column,
    Statement,
    columns,
    firsts,
    nulls_last,
    position,
    step,
)

_GAMES_LISTED = 20
_UNKNOWN = "sha256:"
_UNKNOWN_MESSAGE = (
    " is in use, but no scan has seen its file. Ingest the file, or the project that holds it."
)
_STRAY_MESSAGE = (
    ", in which no scan found an agent with that model. Check what the build was made from, and "
    "whether the game loads models later."
)


def problems(request: Request) -> Statement:
    rows = current_problems(Selection(request.filters, uses_only=True), request.highest)
    return select(rows).order_by(
        *nulls_last(rows, "severity kind code location location_hash"),
        rows.c.line.nulls_first(),
        *nulls_last(rows, "behavior_hash game_hash message model_hash release culprit_hash"),
    )


def with_health(store: EventStore, request: Request) -> answers.Answer:
    request = release_problems.with_highest(request, answers.rows(store, stored(request)))
    return joined(health_problems(store, request), answers.rows(store, problems(request)))


def joined(of_players: Iterable[Row], others: Iterable[Row]) -> answers.Answer:
    """Rows of `health_problems` and of `problems`, the worst first."""
    names = COLUMNS.split()
    found = [*({**dict.fromkeys(names), **row} for row in of_players), *others]
    return answers.Answer(names, sorted(found, key=itemgetter("severity", "kind", "code")))


def current_problems(selection: Selection, highest: Iterable[tuple[str, str]]) -> CTE:
    filters = selection.filters
    releases = release_problems.asked_releases(filters, highest)
    of_folders = _findings(filters)
    of_releases = release_problems.findings(selection, releases)
    others = [
        *release_problems.without_causes(selection, releases),
        _unknown_models(selection),
        _stray_models(selection),
        lost_normalizers(filters, releases),
        failed_exports(filters),
    ]
    if release_problems.is_about_whole_games(filters):
        rejected = _rejected_files(filters, releases)
        of_folders = of_folders.where(~_is_also_rejected(views.findings, rejected))
        of_releases = of_releases.where(~_is_also_rejected(views.release_findings, rejected))
        others.append(_rejections(rejected))
    if release_problems.is_about_whole_games(replace(filters, platform=None)):
        others.append(_collectors_rejections(filters))
    # A folder has moved on since its release, so it cannot speak for that.
    findings = of_releases if filters.release else union_all(of_folders, of_releases)
    return step("problems", union_all(_once_each(step("each_location", findings)), *others))


def _findings(filters: Filters) -> Statement:
    """A finding of severity `info` only says what could not be checked, and would bury the rest."""
    findings, events = views.findings, views.events
    its_event = select(events.c.model_hash).where(
        events.c.event_id == findings.c.event_id, events.c.origin.in_(SCANNED_ORIGINS)
    )
    model_hash = func.coalesce(findings.c.model_hash, its_event.scalar_subquery())
    own = "severity code behavior_hash behavior_name location_hash location message found_at"
    # An agent with no model has no event, so a finding has its own game, behavior and model.
    rows = problem(
        *columns(findings, f"{own} game_hash game_name culprit_hash culprit"),
        kind=literal("finding"),
        model_hash=model_hash,
    ).where(
        findings.c.severity != "info",
        filters.in_time(findings.c.found_at),
        filters.is_game(findings.c.game_hash),
        filters.is_behavior(findings.c.behavior_hash),
        filters.is_model(model_hash),
    )
    if not replace(filters, model=None).needs_event:
        return rows
    is_asked = filters.is_content(events.c) & filters.at_any_time.has_labels(events.c)
    return rows.where(its_event.where(is_asked).exists())


def _is_also_rejected(findings: FromClause, rejected: CTE) -> Condition:
    """An unreadable file is a rejection, and also a finding of its release and of each user.

    The finding of a folder is placed at the scene, and that of a release at the file itself.
    """
    is_same = rejected.c.location_hash == findings.c.location_hash
    if findings is views.findings:
        is_same = (rejected.c.game_hash == findings.c.game_hash) & rejected.c.release.is_(None)
    is_unread = findings.c.code.in_(["model-unreadable", "file-unreadable"])
    return is_unread & select(null()).select_from(rejected).where(is_same).exists()


def _once_each(findings: CTE) -> Statement:
    """A prefab's fault is also in each scene that holds it, and may be in the latest release.

    One of those locations is shown, and one in the folder if there is any.
    """
    fault = columns(findings, "game_hash behavior_hash severity code message culprit_hash")
    # The model of a missing one is only a file of its name, which a release does not hold.
    model = case((findings.c.code != "model-missing", findings.c.model_hash))
    file = case((findings.c.behavior_hash.is_(None), findings.c.location_hash))
    order = findings.c.release.nulls_first(), *nulls_last(findings, "location location_hash")
    return firsts("numbered", select(findings), [*fault, model, file], order)


def _unknown_models(selection: Selection) -> Statement:
    counted = selection.as_stored
    same = columns(counted, "behavior_hash behavior_name model_hash game_hash game_name")
    return (
        problem(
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
    return problem(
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


def _rejected_files(filters: Filters, releases: CTE) -> CTE:
    """What is wrong with an old release is no problem of today's."""
    view = views.rejections
    is_latest = select(null()).where(release_problems.is_of(releases, view)).exists()
    shown = "reason detail rejected_at location_hash location line game_hash game_name release"
    return step(
        "rejected",
        select(*columns(view, shown)).where(
            _stands(filters),
            is_of_a_file(),
            true() if filters.release else view.c.release.is_(None) | is_latest,
            view.c.reason != "model-missing",  # Its finding says the same, with the behavior.
        ),
    )


def _rejections(rejected: CTE) -> Statement:
    """A release's is left out if the game's folder has the same."""
    other = rejected.alias("of_folder")
    same = (other.c[name] == rejected.c[name] for name in ("game_hash", "reason", "detail"))
    in_folder = select(null()).where(other.c.release.is_(None), *same)
    return problem(
        *columns(rejected, "location_hash location line game_hash game_name release"),
        kind=literal("rejection"),
        severity=literal("error"),
        code=rejected.c.reason,
        message=rejected.c.detail,
        found_at=rejected.c.rejected_at,
    ).where(rejected.c.release.is_(None) | ~in_folder.exists())


def _collectors_rejections(filters: Filters) -> Statement:
    """One row for each reason and game, since anyone can send a thousand bad events.

    Anyone can make up games too, so all but those with the most rejections share a row.
    """
    view = views.rejections
    each = select(*columns(view, "reason game_hash game_name release detail rejected_at"))
    row = each.where(_stands(filters), view.c.source_hash == COLLECTOR).subquery("sent_badly").c
    most = func.count().desc(), row.game_hash.nulls_last()
    by_game = (
        select(
            row.reason,
            row.game_hash,
            *(func.min(row[name]).label(name) for name in ("release", "detail", "rejected_at")),
            func.min(row.game_name).label("game_name"),
            func.count().label("events"),
            position(row.reason, most),
        )
        .group_by(row.reason, row.game_hash)
        .subquery("rejected_by_game")
    ).c
    game = [
        case((by_game.position <= _GAMES_LISTED, by_game[name])).label(name)
        for name in ("game_hash", "game_name")
    ]
    count = "Collectors have rejected " + cast(func.sum(by_game.events), Text)
    return problem(
        *game,
        kind=literal("rejection"),
        severity=literal("error"),
        code=by_game.reason,
        message=count + " of the events sent; for example, one " + func.min(by_game.detail),
        found_at=func.min(by_game.rejected_at),
        release=func.min(by_game.release) if filters.release else null(),
    ).group_by(by_game.reason, *(item.element for item in game))


def _stands(filters: Filters) -> Condition:
    return views.rejections.c.resolved_at.is_(None) & is_asked_rejection(filters)
