"""What went wrong between a trainer and a model."""

from sqlalchemy import CTE, Text, case, exists, false, func, literal, select, true

from inference_events.records.training_terms import NORMALIZER_ADVICE, NORMALIZER_PROBLEMS
from inference_events.reports.problem_rows import problem
from inference_events.reports.release_problems import is_of
from inference_events.reports.runs import is_asked_run
from inference_events.store import views
from inference_events.store.filters import Filters, setups_with_games
from inference_events.store.steps import Statement, columns, firsts, nulls_last, step

_SETUP = "model_hash behavior_hash behavior_name is_use release first_seen"


def lost_normalizers(filters: Filters, releases: CTE) -> Statement:
    """Once for each model that lies in a folder now, or is in a release that is asked about."""
    kin, weights = views.kinships.c, views.original_weights.c
    saved, run, located = views.saved_checkpoints.c, views.runs.c, views.setup_locations.c
    lost = step(
        "without_normalizer",
        select(kin.model_hash, func.max(run.normalizer).label("normalizer"))
        .where(
            run.normalizer.is_not(None), saved.run_id == run.run_id, kin.original == saved.original
        )
        .where(kin.matched_by != "stated", weights.original == kin.model_hash)
        .where(weights.has_normalizer == 0)
        .group_by(kin.model_hash),
    )
    setup = views.setups.c
    is_any = exists().select_from(lost)  # Mostly there is none, and no setup is read.
    theirs = setups_with_games(*_SETUP.split()).where(
        is_any, setup.model_hash.in_(select(lost.c.model_hash)), filters.is_content(setup)
    )
    found = theirs.where(setup.origin != "live").subquery("their_setups")
    row = found.c
    is_in_place = row.setup_id.in_(select(located.setup_id).where(located.ended_at.is_(None)))
    current = select(found).where(
        filters.is_game(row.game_hash),
        filters.in_time(row.first_seen),
        exists().where(is_of(releases, found)) | (false() if filters.release else is_in_place),
    )
    order = row.is_use.desc(), *nulls_last(found, "game_hash behavior_hash first_seen")
    first = firsts("their_uses", current, [row.model_hash], order).subquery("first_uses")
    model = "The model " + func.substr(first.c.model_hash, 1, 12, type_=Text) + " "
    return problem(
        *columns(first, "model_hash game_hash game_name"),
        *(
            case((first.c.is_use != 0, item)).label(item.name)
            for item in columns(first, "behavior_hash behavior_name")
        ),
        kind=literal("finding"),
        severity=literal("warning"),
        code=literal("normalizer-missing"),
        message=model
        + case(NORMALIZER_PROBLEMS, value=lost.c.normalizer)
        + f". {NORMALIZER_ADVICE}",
        found_at=first.c.first_seen,
        release=first.c.release if filters.release else literal(None),
    ).where(lost.c.model_hash == first.c.model_hash)


def failed_exports(filters: Filters) -> Statement:
    """It stands until the run has a model, or its checkpoints are deleted."""
    run, saved = views.runs, views.saved_checkpoints.c
    its = exists().where(saved.run_id == run.c.run_id)
    return problem(
        *columns(run, "behavior_hash behavior_name game_hash game_name"),
        kind=literal("finding"),
        severity=literal("warning"),
        code=literal("export-failed"),
        message="A training run " + run.c.export_failure,
        found_at=func.coalesce(run.c.updated_at, run.c.started_at),
        culprit_hash=run.c.run_hash,
        culprit=run.c.run_name,
    ).where(
        run.c.export_failure.is_not(None),
        its.where(saved.has_file == 1),
        ~its.where(saved.model_hash.is_not(None)),
        is_asked_run(filters),
        false() if filters.needs_event else true(),
    )
