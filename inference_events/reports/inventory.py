"""The models and behaviors that the store knows."""

from sqlalchemy import CTE, FromClause, Text, case, func, select

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.status import standings, status
from inference_events.reports.stems import without_stems
from inference_events.store import views
from inference_events.store.steps import (
    Column,
    Statement,
    columns,
    firsts,
    greatest,
    nulls_last,
    position,
    step,
    sums,
    whole_span,
)

_HASH_LENGTH = 64  # At most.


def models(request: Request) -> Statement:
    """The behavior and the game are those that used the model most, players' word coming last."""
    selection = Selection(request.filters, is_brief=True)
    counted = without_stems(selection.counted)
    proven_uses = func.sum(case((counted.c.origin != "live", counted.c.uses)))
    most_used = (
        proven_uses.desc().nulls_last(),
        case((proven_uses.is_(None), func.sum(counted.c.uses)), else_=0).desc(),
        *nulls_last(counted, "behavior_key game_hash"),
    )
    pairs = step(
        "pairs",
        select(
            counted.c.model_hash,
            *greatest(counted, "behavior_hash behavior_name weight_size_bytes framework"),
            *sums(counted, "events uses"),
            *whole_span(counted),
            _reported_uses(counted),
            counted.c.game_hash,
            *(func.max(_packed(counted, subject)).label(subject) for subject in ("game", "run")),
            position(counted.c.model_hash, most_used),
        ).group_by(*columns(counted, "model_hash behavior_key game_hash")),
    )
    its_game = func.coalesce(*_of_the_first(pairs, "game"), func.max(pairs.c.game)).label("game")
    rows = select(
        pairs.c.model_hash,
        *_of_the_first(pairs, "behavior_hash behavior_name"),
        func.count(pairs.c.behavior_hash).label("behaviors"),
        *sums(pairs, "events uses"),
        *greatest(pairs, "weight_size_bytes framework"),
        *whole_span(pairs),
        its_game,
        func.count(pairs.c.game_hash.distinct()).label("games"),
        *greatest(pairs, "run"),
        *sums(pairs, "reported_uses"),
    ).group_by(pairs.c.model_hash)
    found, place = step("of_models", rows), standings(selection).c
    is_asked = place.game_hash.is_(None) | request.filters.is_game(place.game_hash)
    best = select(place.model_hash, func.min(place.standing).label("standing")).where(is_asked)
    placed, trained = step("placed", best.group_by(place.model_hash)), _trained(request)
    *shown, game, games, run, reported_uses = found.c
    return (
        select(
            *shown,
            status(placed.c.standing),
            *_unpacked(game, "game"),
            games,
            *_unpacked(func.coalesce(run, trained.c.run), "run"),
            reported_uses,
        )
        .outerjoin_from(found, placed, placed.c.model_hash == found.c.model_hash)
        .outerjoin(trained, trained.c.model_hash == found.c.model_hash)
        .order_by(found.c.uses.desc(), found.c.last_seen.desc(), found.c.model_hash)
    )


def _trained(request: Request) -> CTE:
    """A run for each model. An export's event has none, and a filter can hide a checkpoint's."""
    saved, filters = views.checkpoints, request.filters
    is_needed = saved.c.matched_by.not_in(["name", "folder"] if filters.is_empty else ["name"])
    rows = select(saved.c.model_hash, func.max(_packed(saved, "run")).label("run"))
    asked = rows.where(is_needed, filters.is_model(saved.c.model_hash))
    return step("trained", asked.group_by(saved.c.model_hash))


def _packed(rows: FromClause, subject: str) -> Column:
    """A hash and its name as one text, so that an aggregate takes both from one row."""
    padded = func.substr(
        rows.c[f"{subject}_hash"] + " " * _HASH_LENGTH, 1, _HASH_LENGTH, type_=Text
    )
    return padded + func.coalesce(rows.c[f"{subject}_name"], "", type_=Text)


def _unpacked(text: Column, subject: str) -> list[Column]:
    return [
        func.rtrim(func.substr(text, 1, _HASH_LENGTH)).label(f"{subject}_hash"),
        func.nullif(func.substr(text, _HASH_LENGTH + 1), "").label(f"{subject}_name"),
    ]


def _reported_uses(rows: FromClause) -> Column:
    """Those of running games, logs and `record`. An agent that a scan finds is a use too."""
    uses = case((rows.c.origin.in_(AGENT_ORIGINS), 0), else_=rows.c.uses)
    return func.sum(uses).label("reported_uses")


def model_behaviors(request: Request) -> Statement:
    """Each model with each of its behaviors."""
    counted = without_stems(Selection(request.filters, is_brief=True).as_stored)
    pair = "model_hash behavior_name behavior_hash game_name game_hash"
    rows = select(*columns(counted, pair)).distinct().where(counted.c.behavior_key.is_not(None))
    return rows.order_by(*nulls_last(counted, pair))


def behaviors(request: Request) -> Statement:
    """The current model is that of the most trusted kind of event, and of those the latest.

    Players run old releases for a long time, and anyone can claim to be one.
    """
    selection = Selection(request.filters, is_brief=True)
    counted = without_stems(selection.counted)
    setup, located = counted.c, selection.located.c
    in_place = select(located.setup_id).where(located.ended_at.is_(None))
    is_newest = setup.game_hash.concat(setup.release).in_(_latest_of_unscanned_games())
    latest = (
        case(
            ((setup.is_use != 0) & setup.setup_id.in_(in_place), 0),
            (setup.origin.in_(AGENT_ORIGINS) & is_newest, 0),
            (setup.origin.in_([*AGENT_ORIGINS, "record"]), 1),
            (setup.origin == "log", 2),
            (setup.is_use == 0, 3),
            else_=4,
        ),
        setup.last_seen.desc(),
        setup.training_step.desc().nulls_last(),
        setup.first_seen.desc(),
        setup.model_hash,
        setup.origin,
    )
    ranked = step(
        "ranked",
        select(
            *columns(counted, "behavior_key behavior_hash behavior_name game_hash game_name"),
            *columns(counted, "model_hash origin events uses first_seen last_seen"),
            position(setup.behavior_key, latest),
        ).where(setup.behavior_key.is_not(None)),
    )
    model_hash, origin, last_seen = _of_the_first(ranked, "model_hash origin last_seen")
    behavior = "behavior_name behavior_hash game_name game_hash"
    rows = select(
        *columns(ranked, "behavior_hash behavior_name"),
        model_hash,
        origin,
        func.count(ranked.c.model_hash.distinct()).label("models"),
        *sums(ranked, "events uses"),
        func.min(ranked.c.first_seen).label("first_seen"),
        last_seen,
        *columns(ranked, "game_hash game_name"),
        _reported_uses(ranked),
    ).group_by(*columns(ranked, behavior))
    found, places = step("of_behaviors", rows), step("places", select(standings(selection)))
    ours, theirs = found.c.game_hash, places.c.game_hash
    is_its = (places.c.model_hash == found.c.model_hash) & (
        ours.is_(None) | theirs.is_(None) | (ours == theirs)
    )
    *shown, reported_uses = found.c
    return (
        select(*shown, status(func.min(places.c.standing)), reported_uses)
        .outerjoin_from(found, places, is_its)
        .group_by(*found.c)
        .order_by(found.c.uses.desc(), *nulls_last(found, behavior))
    )


def _latest_of_unscanned_games() -> Statement:
    """Where no folder of a game was scanned, its latest release stands for its current state."""
    view, scanned = views.releases, select(views.projects.c.game_hash)
    rows = select(view.c.game_hash.concat(view.c.release).label("game_release"))
    newest_first = (
        view.c.released_at.desc(),
        func.length(view.c.release).desc(),
        view.c.release.desc(),
    )
    unscanned = rows.where(view.c.game_hash.not_in(scanned))
    return firsts("newest_first", unscanned, [view.c.game_hash], newest_first)


def _of_the_first(ranked: CTE, names: str) -> list[Column]:
    """The values of the row that has the first `position` in a group."""
    is_first = ranked.c.position == 1
    return [func.max(case((is_first, item))).label(item.name) for item in columns(ranked, names)]


def modelless_behaviors(request: Request) -> Statement:
    """Those whose agents all lack a model. They have findings, and no event."""
    filters, findings, setup = request.filters, views.findings, views.setups.c
    behavior = "behavior_name behavior_hash game_name game_hash"
    pair = findings.c.behavior_hash.concat(findings.c.game_hash)
    used = select(setup.behavior_hash.concat(setup.game_hash)).distinct()
    is_proven_use = (setup.is_use != 0) & (setup.origin != "live")
    return (
        select(*columns(findings, behavior))
        .distinct()
        .where(
            findings.c.code.in_(["model-missing", "model-unreadable"]),
            filters.is_game(findings.c.game_hash),
            filters.is_behavior(findings.c.behavior_hash),
            pair.not_in(used.where(is_proven_use, setup.game_hash.is_not(None))),
        )
        .order_by(*nulls_last(findings, behavior))
    )
