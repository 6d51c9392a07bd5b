"""Where a model stands: in a project, in a release, or only on a disk."""

from sqlalchemy import Subquery, case, func, literal, select, union_all

from inference_events.reports.selection import Selection
from inference_events.store import views
from inference_events.store.portable import CrossJoin
from inference_events.store.steps import Column

# A model has the first of these that holds for it.
STATUSES = ("current", "unused", "released", "on disk", "gone", "reported")
_CURRENT, _UNUSED, _RELEASED, _ON_DISK, _GONE, _REPORTED = range(len(STATUSES))


def standings(selection: Selection) -> Subquery:
    """A `standing` for each place of a model, whatever the filters but the model's say.

    A place whose `game_hash` is null counts for every game.
    """
    located, agent, setup = selection.located, views.release_agents.c, views.setups.c
    is_referenced = case((setup.is_use != 0, 1), else_=located.c.is_referenced)
    # A file has one event even if it lies in two games, so its project's game comes first.
    project = views.projects.c
    own_game = select(project.game_hash).where(project.project_hash == located.c.project_hash)
    scanned = (
        select(
            setup.model_hash,
            func.coalesce(own_game.scalar_subquery(), setup.game_hash).label("game_hash"),
            _standing(located.c.ended_at.is_not(None), is_referenced).label("standing"),
        )
        .select_from(CrossJoin(located, views.setups))
        .where(setup.setup_id == located.c.setup_id, selection.filters.is_model(setup.model_hash))
    )
    released = select(agent.model_hash, agent.game_hash, literal(_RELEASED))
    return union_all(scanned, released).subquery("standings")


def status(standing: Column) -> Column:
    """The word for the least of some `standings`, or for there being none."""
    words = dict(enumerate(STATUSES))
    return case(words, value=func.coalesce(standing, _REPORTED)).label("status")


def status_of(is_in_place: Column, is_referenced: Column) -> Column:
    """Of one file. `is_referenced` is null outside a project."""
    return status(_standing(is_in_place == 0, is_referenced))


def _standing(is_gone: Column, is_referenced: Column) -> Column:
    return case(
        (is_gone, _GONE),
        (is_referenced == 0, _UNUSED),
        (is_referenced != 0, _CURRENT),
        else_=_ON_DISK,
    )
