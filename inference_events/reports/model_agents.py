"""The agents that have or had a model, each with its own specs and its verdict."""

from sqlalchemy import CTE, case, func, select

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.releases import in_order
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.filters import Condition, setups_with_games
from inference_events.store.sql import later
from inference_events.store.steps import (
    Statement,
    columns,
    firsts,
    flag,
    greatest,
    nulls_last,
    step,
)

_AGENT = "game_hash game_name behavior_hash behavior_name spec_id"
# With one of these, `check` has not compared both observations and actions.
_UNCOMPARED = "observation-unknown", "observation-inputs", "action-unknown"


def leaves_uncompared() -> Condition:
    """For a row of `findings`."""
    code, message = columns(views.findings, "code message")
    return code.in_(_UNCOMPARED) | (
        (code == "not-compared") & (func.substr(message, 1, 10) != "No runtime")
    )


def agents(request: Request) -> Statement:
    """One row for each game, behavior and agent's specs that has or had the model.

    An agent in place has the verdict of the latest scan, and any other that of its latest release.
    `spec_id` is null for an agent whose specs could not be worked out.
    """
    setups = _agent_setups(request)
    placed, released = _placed(setups), _released(setups)
    same = [item for item in setups.c if item.name in _AGENT.split()]
    both = (
        select(
            *same,
            setups.c.agent,
            func.max(later(setups.c.last_seen, placed.c.last_seen)).label("last_seen"),
            *greatest(placed, "in_place is_mismatch is_unknown is_partial"),
        )
        .outerjoin_from(setups, placed, placed.c.setup_id == setups.c.setup_id)
        .group_by(*same, setups.c.agent)
        .subquery("each_agent")
    )
    agent = both.c
    in_place = flag(agent.in_place != 0)
    verdict = case(
        (in_place == 0, released.c.verdict),
        (agent.is_mismatch != 0, "mismatch"),
        (agent.is_unknown != 0, "unknown"),
        else_="fits",
    )
    is_compared = case((in_place == 0, released.c.is_compared), else_=1 - agent.is_partial)
    return (
        select(
            *columns(both, _AGENT),
            in_place.label("in_place"),
            released.c.release,
            verdict.label("verdict"),
            is_compared.label("is_compared"),
            agent.last_seen,
        )
        .outerjoin_from(both, released, released.c.agent == agent.agent)
        .order_by(in_place.desc(), agent.last_seen.desc(), *nulls_last(both, _AGENT))
    )


def _agent_setups(request: Request) -> CTE:
    """`agent` numbers the rows of `agents`."""
    filters, view = request.filters, views.setups.c
    names = "behavior_hash behavior_name model_hash framework origin release last_seen"
    setups = setups_with_games(*names.split())
    setup, spec_id = setups.selected_columns, case((view.spec_origin == "agent", view.spec_id))
    agent = func.min(setup.setup_id).over(
        partition_by=[setup.game_hash, setup.behavior_hash, spec_id]
    )
    return step(
        "agent_setups",
        setups.add_columns(spec_id.label("spec_id"), agent.label("agent")).where(
            view.is_use != 0,
            view.origin.in_(AGENT_ORIGINS) | (view.spec_origin == "agent"),
            filters.is_model(view.model_hash),
            filters.is_behavior(view.behavior_hash),
            filters.is_game(setup.game_hash),
        ),
    )


def _placed(setups: CTE) -> CTE:
    """What the scans of folders say of each setup. Only one that is in place has findings."""
    from inference_events.checks.findings import UNKNOWN_CODES  # It brings pydantic.

    located, finding = views.setup_locations.c, views.findings.c
    # Each location costs a search for its event, and only a file's is referenced or not.
    is_agent = located.project_hash.is_not(None) & located.is_referenced.is_(None)
    places = step(
        "agent_places",
        select(*columns(views.setup_locations, "event_id setup_id last_seen ended_at")).where(
            is_agent
        ),
    )
    is_open = places.c.ended_at.is_(None)
    framework = case((setups.c.origin == "unity-project", "ml-agents"), else_="godot-rl")
    is_partial = leaves_uncompared() | (setups.c.framework != framework)
    faults = {
        "is_mismatch": finding.severity == "error",
        "is_unknown": finding.code.in_(sorted(UNKNOWN_CODES)),
        "is_partial": is_partial,
    }
    return step(
        "placed",
        select(
            places.c.setup_id,
            *greatest(places, "last_seen"),
            func.max(flag(is_open)).label("in_place"),
            *(func.max(flag(is_open & fault)).label(name) for name, fault in faults.items()),
        )
        .join_from(places, setups, setups.c.setup_id == places.c.setup_id)
        .outerjoin(views.findings, finding.event_id == places.c.event_id)
        .group_by(places.c.setup_id),
    )


def _released(setups: CTE) -> CTE:
    """Each agent's latest stored release. A release has an event for each of its agents."""
    held = views.release_agents
    same = "game_hash", "release", "behavior_hash", "model_hash"
    rows = select(setups.c.agent, *columns(held, "release verdict is_compared")).where(
        setups.c.origin.in_(AGENT_ORIGINS), *(held.c[name] == setups.c[name] for name in same)
    )
    latest = [item.desc() for item in (held.c.released_at, *in_order(held)[1:])]
    return step("released", firsts("of_releases", rows, [setups.c.agent], latest))
