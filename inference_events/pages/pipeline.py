"""What is coming in: live events, the runs of `ingest`, and what was rejected."""

import shlex
from copy import copy
from typing import Any

from inference_events.pages.answers import Answers
from inference_events.pages.page import Page
from inference_events.pages.visits import Arrivals
from inference_events.records.keys import RECORD_KEY
from inference_events.reports.pipeline import rejection_reasons

# Why a collector answers so. It stores nothing of such a request.
_REFUSALS = {
    400: "The body holds no JSON events.",
    401: "The write key is missing or wrong.",
    413: "The body is too large, or has too many events.",
    429: "The client is too fast, or the queue is full. Senders try again.",
    503: "The store was not available. Senders try again.",
}


def pipeline(page: Page, arrivals: Arrivals) -> tuple[str, dict[str, Any]]:
    # Kept answers may lag behind a large store, and this page is watched as events arrive.
    kept, page = page.answers, copy(page)
    page.answers = Answers(kept.store, kept.names, kept.goals)
    refused = [
        {"answer": str(status), "requests": count, "cause": _REFUSALS.get(status)}
        for status, count in sorted(arrivals.refused.items())
    ]
    of_rejections = page.about(device=None, behavior=None, model=None)
    of_batches = page.about_only(since=page.filters.since, until=page.filters.until)
    shown, every = (_rejected(asked) for asked in (of_rejections, page.about_only()))
    return "Pipeline", {
        "arrivals": arrivals,
        "recent": page.table("recent", ask=lambda page: page.rows("recent")),
        "no_events": _how_to_send(arrivals),
        "refused": page.table("refused", refused, columns="answer requests cause"),
        "batches": of_batches.table("batches", size=10),
        "reasons": of_rejections.table(
            "reasons",
            ask=lambda page: page.rows(rejection_reasons),
            columns="reason rejections standing last_seen",
        ),
        "hidden_rejections": every - shown,
        "rejections": of_rejections.table("rejections", size=10),
    }


def _rejected(page: Page) -> int:
    return sum(row["rejections"] for row in page.rows(rejection_reasons))


def _how_to_send(arrivals: Arrivals) -> str:
    command = f"inference-events record MODEL.onnx --to {shlex.quote(arrivals.origin or 'URL')}"
    key = f", with {RECORD_KEY} set to this collector's record key" if arrivals.needs_key else ""
    return f"No event has arrived yet. To send one, run `{command}`{key}."
