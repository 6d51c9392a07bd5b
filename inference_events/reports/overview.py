"""The headline figures, as one row."""

from sqlalchemy import case, func, select

from inference_events.event_store import EventStore
from inference_events.reports.answers import Answer, rows
from inference_events.reports.files import current_files
from inference_events.reports.health.problems import health_problems
from inference_events.reports.problems import current_problems
from inference_events.reports.release_problems import with_highest
from inference_events.reports.releases import stored
from inference_events.reports.request import Request
from inference_events.reports.runs import run_count
from inference_events.reports.selection import Selection
from inference_events.reports.stems import without_stems
from inference_events.store import views
from inference_events.store.steps import Statement, step, total, whole_span


def overview(request: Request) -> Statement:
    selection = Selection(request.filters)
    counted = without_stems(selection.counted)
    setup = counted.c
    file = current_files(selection).c
    problem = current_problems(selection, request.highest).c
    batch = views.batches.c
    events = select(
        total(setup.events).label("events"),
        total(setup.uses).label("uses"),
        func.count(setup.behavior_key.distinct()).label("behaviors"),
        func.count(setup.model_hash.distinct()).label("models"),
        func.count(case((setup.uses > 0, setup.model_hash)).distinct()).label("used_models"),
        run_count(request).label("runs"),
        *whole_span(counted),
    )
    unused = select(
        func.count().label("unused_files"), total(file.file_size_bytes).label("unused_bytes")
    ).where(file.is_referenced == 0)
    problems = select(
        func.count().label("problems"),
        func.count().filter(problem.kind == "finding", problem.severity == "error").label("errors"),
        func.count().filter(problem.severity == "warning").label("warnings"),
        func.count().filter(problem.kind == "rejection").label("rejections"),
    )
    last_batch = step(
        "last_batch",
        select(batch.started_at, batch.status)
        .where(request.filters.in_time(batch.started_at))
        .order_by(batch.batch_id.desc())
        .limit(1),
    )
    figures = step("of_events", events), step("of_files", unused), step("of_problems", problems)
    return select(
        *figures,
        select(last_batch.c.started_at).label("last_batch_at"),
        select(last_batch.c.status).label("last_batch_status"),
    )


def with_health(store: EventStore, request: Request) -> Answer:
    request = with_highest(request, rows(store, stored(request)))
    [row] = map(dict, rows(store, overview(request)))
    for problem in health_problems(store, request):
        row["problems"] += 1
        row[f"{problem['severity']}s"] += 1
    return Answer(list(row), [row])
