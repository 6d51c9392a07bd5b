"""What is wrong with each game's latest release, or with the release that is asked for."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from string import ascii_letters, digits

from sqlalchemy import CTE, FromClause, Text, case, func, literal, null, or_, select, true, tuple_

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.display import Row
from inference_events.reports.health.order import by_version
from inference_events.reports.pipeline import is_of_a_file
from inference_events.reports.problem_rows import problem
from inference_events.reports.releases import in_order
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.store import views
from inference_events.store.filters import Condition, Filters
from inference_events.store.portable import all_of, given
from inference_events.store.steps import Column, Statement, columns, step

_RELEASE = "game_hash game_name release"


def with_highest(request: Request, stored: Iterable[Row]) -> Request:
    """Versions are ordered as for a verdict. `stored` are the rows of `releases.stored`."""
    names: dict[str, dict[str, str]] = defaultdict(dict)
    for row in stored:
        if row["released_at"] < (request.filters.times[1] or "~"):
            names[row["game_hash"]][row["release_key"]] = row["release"]
    keys = ((game, by_version(its)[-1], list(its)[-1]) for game, its in names.items())
    return replace(
        request, highest=tuple((g, names[g][key]) for g, key, last in keys if key != last)
    )


def asked_releases(filters: Filters, highest: Iterable[tuple[str, str]]) -> CTE:
    """A release's faults last for as long as it is the latest, so `since` hides none of them."""
    view = views.releases
    following = func.lead(view.c.release).over(
        partition_by=view.c.game_hash, order_by=in_order(view)
    )
    line = (
        select(view, following.label("following"))
        .where(
            filters.is_game(view.c.game_hash),
            replace(filters, since=None).in_time(view.c.released_at),
        )
        .subquery("release_line")
    )
    named = ((line.c.game_hash == given(g)) & (line.c.release == given(r)) for g, r in highest)
    is_latest = or_(line.c.following.is_(None), *named)
    is_asked = filters.is_release(line.c.release) if filters.release else is_latest
    return step("asked_releases", select(line).where(is_asked))


def is_of(releases: CTE, row: FromClause) -> Condition:
    return (releases.c.game_hash == row.c.game_hash) & (releases.c.release == row.c.release)


def findings(selection: Selection, releases: CTE) -> Statement:
    view = views.release_findings
    own = "severity code behavior_hash behavior_name model_hash location_hash location message"
    return problem(
        *columns(view, f"{own} {_RELEASE} culprit_hash culprit"),
        kind=literal("finding"),
        found_at=releases.c.released_at,
    ).where(is_of(releases, view), _is_asked(selection, view))


def without_causes(selection: Selection, releases: CTE) -> list[Statement]:
    """Releases that were stored before findings were. Their verdicts still say what is amiss."""
    agents, rejections, filters = views.release_agents, views.rejections, selection.filters
    is_mismatch = agents.c.verdict == "mismatch"
    is_unread = agents.c.architecture_hash.is_(None)

    def saying(fault: Column, *plain: Column, **renamed: Column) -> Statement:
        cause = "Release " + releases.c.release + fault + ", and was stored without the cause. "
        return problem(
            *columns(releases, _RELEASE),
            *plain,
            kind=literal("finding"),
            code=literal("cause-not-stored"),
            message=cause + _how_to_get_it(releases),
            found_at=releases.c.released_at,
            **renamed,
        ).where(releases.c.has_findings == 0)

    of_agents = saying(
        case((is_mismatch, " has a mismatch"), else_=" has an agent whose model was not read"),
        *columns(agents, "behavior_hash behavior_name model_hash"),
        severity=case((is_mismatch, "error"), else_="warning"),
    ).where(is_of(releases, agents), is_mismatch | is_unread, _is_asked(selection, agents))
    if not is_about_whole_games(filters):
        return [of_agents]
    named = select(null()).where(
        is_of(releases, rejections), is_of_a_file(), rejections.c.resolved_at.is_(None)
    )
    of_files = saying(literal(" has files that were not read"), severity=literal("warning"))
    return [of_agents, of_files.where(releases.c.unread_files > 0, ~named.exists())]


def is_about_whole_games(filters: Filters) -> bool:
    """Whether it asks for no more than a time, a game and a release, as a file has."""
    return filters.behavior is None and not replace(filters, release=None).needs_event


def _how_to_get_it(releases: CTE) -> Column:
    """By its commit, since a release need not be named after a ref, and a tag can move."""
    name = releases.c.release
    is_plain = func.ltrim(name, f"{ascii_letters}{digits}._/+-") == ""
    quoted = "'" + func.replace(name, "'", "'\\''", type_=Text) + "'"
    is_of_git = releases.c.tree_id.is_not(None)
    return (
        "To get it, run `inference-events ingest . "
        + case((is_of_git, "--ref " + releases.c.commit_id + " "), else_="")
        + "--release "
        + case((is_plain, name), else_=quoted)
        + case((is_of_git, "` in the game's repository"), else_="` in a checkout of that release")
        + ", with the --db, --game and --keep-names that it was stored with."
    )


def _is_asked(selection: Selection, row: FromClause) -> Condition:
    """A row has its own behavior and model. Any other filter is on its agents' events."""
    filters, setup = selection.filters, views.setups.c
    same = "game_hash release behavior_hash model_hash"
    asked = select(*columns(views.setups, same)).where(
        setup.origin.in_(AGENT_ORIGINS),
        filters.is_content(setup),
        selection.shares_labels(views.setups),
    )
    needs_event = replace(filters, release=None, model=None).needs_event
    return all_of(
        filters.is_behavior(row.c.behavior_hash),
        filters.is_model(row.c.model_hash),
        tuple_(*columns(row, same)).in_(asked) if needs_event else true(),
    )
