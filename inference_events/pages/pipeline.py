"""What is coming in: live events, the runs of `ingest`, and what was rejected."""

import shlex
from copy import copy
from typing import Any

from inference_events.pages.answers import Answers
from inference_events.pages.page import Page
from inference_events.pages.visits import Arrivals
from inference_events.records.keys import RECORD_KEY
from inference_events.reports.display import many
from inference_events.reports.pipeline import rejection_reasons
from inference_events.store.filters import Filters

# Why a collector answers so. It stores nothing of such a request.
_REFUSALS = {
    400: "The body holds no JSON events.",
    401: "The write key is missing or wrong.",
    413: "The body is too large, or has too many events.",
    429: "The client is too fast, or the queue is full. Senders try again.",
    503: "The store was not available. Senders try again.",
}
_OF_REJECTIONS = "time", "game", "release", "platform"
_OF_EVENTS = *_OF_REJECTIONS, "device", "behavior", "model"


def pipeline(page: Page, arrivals: Arrivals) -> tuple[str, dict[str, Any]]:
    # Kept answers may lag behind a large store, and this page is watched as events arrive.
    kept, page = page.answers, copy(page)
    page.answers = Answers(kept.store, kept.names, kept.goals)
    whole = page.about_only()
    refused = [
        {"answer": str(status), "requests": count, "cause": _REFUSALS.get(status)}
        for status, count in sorted(arrivals.refused.items())
    ]
    recent = page.table("recent", page.rows("recent"))
    batches = page.table("batches", size=10)
    reasons = page.rows(rejection_reasons)
    rejected = sum(row["rejections"] for row in reasons)
    hidden = 0
    if on_rejections := _filters_on(page.filters, _OF_REJECTIONS):
        hidden = sum(row["rejections"] for row in whole.rows(rejection_reasons)) - rejected
    on_events = _filters_on(page.filters, _OF_EVENTS)
    hides_events = on_events and not recent.rows and whole.rows("recent")
    hides_batches = page.filters.has_times and not batches.rows and whole.rows("batches")
    return "Pipeline", {
        "arrivals": arrivals,
        "is_filtered": bool(on_events),
        "recent": recent,
        "no_events": f"The {on_events} all events." if hides_events else _how_to_send(arrivals),
        "refused": page.table("refused", refused, columns="answer requests cause"),
        "batches": batches,
        "no_batches": "The filter on time hides all runs of `ingest`."
        if hides_batches
        else "`ingest` has not run.",
        "reasons": page.table("reasons", reasons, columns="reason rejections standing last_seen"),
        "hidden_rejections": hidden > 0 and f"The {on_rejections} {many(hidden, 'rejection')}.",
        "rejections": page.table("rejections", size=10),
    }


def _filters_on(filters: Filters, applying: tuple[str, ...]) -> str:
    """Such as `filters on game and platform hide`. Empty if none of those is set."""
    values = vars(filters) | {"time": filters.has_times}
    if not (names := [name for name in applying if values[name]]):
        return ""
    if len(names) == 1:
        return f"filter on {names[0]} hides"
    return f"filters on {', '.join(names[:-1])} and {names[-1]} hide"


def _how_to_send(arrivals: Arrivals) -> str:
    command = f"inference-events record MODEL.onnx --to {shlex.quote(arrivals.origin or 'URL')}"
    key = f", with {RECORD_KEY} set to this collector's record key" if arrivals.needs_key else ""
    return f"No event has arrived yet. To send one, run `{command}`{key}."
