"""Model files, where they lie now and where they lay."""

from sqlalchemy import CTE, case, func, select, true

from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.status import status_of
from inference_events.store import views
from inference_events.store.filters import Condition
from inference_events.store.steps import Statement, columns, flag, greatest, nulls_last, step

_LOCATION = "location_hash location last_seen game_hash game_name"


def files(request: Request) -> Statement:
    found = _files(Selection(request.filters), true())
    status = status_of(found.c.is_in_place, found.c.is_referenced).label("status")
    shown = columns(found, f"file_size_bytes project_hash project {_LOCATION}")
    return select(found.c.model_hash, status, *shown).order_by(
        found.c.is_in_place.desc(), *nulls_last(found, "location location_hash model_hash")
    )


def unused(request: Request) -> Statement:
    files = current_files(Selection(request.filters, uses_only=True))  # So only those in projects.
    findings = views.findings
    # A file that cannot be read may refer to any model of its project.
    unread = select(findings.c.location_hash).where(findings.c.code == "file-unreadable")
    is_certain = case((files.c.project_hash.in_(unread), 0), else_=1).label("is_certain")
    shown = columns(files, f"model_hash file_size_bytes project_hash project {_LOCATION}")
    return (
        select(*shown, is_certain)
        .where(files.c.is_referenced == 0)
        .order_by(
            files.c.file_size_bytes.desc().nulls_last(),
            *nulls_last(files, "location location_hash"),
        )
    )


def duplicates(request: Request) -> Statement:
    files = current_files(Selection(request.filters))
    copied = step(
        "copied",
        select(
            files.c.model_hash,
            func.count().over(partition_by=files.c.model_hash).label("copies"),
            *columns(files, f"file_size_bytes {_LOCATION}"),
        ),
    )
    return (
        select(copied)
        .where(copied.c.copies > 1)
        .order_by(copied.c.copies.desc(), *nulls_last(copied, "model_hash location location_hash"))
    )


def current_files(selection: Selection) -> CTE:
    return _files(selection, selection.located.c.ended_at.is_(None))


def _files(selection: Selection, is_wanted: Condition) -> CTE:
    """A time filter keeps the files that were seen at some time within it.

    A file has one event even if it lies in two games, so its project's game comes first.
    """
    filters, located, setups = selection.filters, selection.located, selection.setups
    projects = views.projects
    game_hash, game_name = (
        case((projects.c.game_hash.is_(None), setups.c[name]), else_=projects.c[name]).label(name)
        for name in ("game_hash", "game_name")
    )
    file = [
        setups.c.model_hash,
        *columns(located, "project_hash project location_hash location is_referenced"),
        game_hash,
        game_name,
    ]
    return step(
        "files",
        select(
            *file,
            *greatest(setups, "file_size_bytes"),
            *greatest(located, "last_seen"),
            func.max(flag(located.c.ended_at.is_(None))).label("is_in_place"),
        )
        .join_from(located, setups, setups.c.setup_id == located.c.setup_id)
        .outerjoin(projects, projects.c.project_hash == located.c.project_hash)
        .where(
            setups.c.is_use == 0,
            is_wanted,
            filters.in_time(located.c.first_seen, located.c.last_seen),
            filters.is_game(game_hash),
            filters.is_content(setups.c),
            filters.at_any_time.locates_labelled(located.c),
        )
        .group_by(*file),
    )
