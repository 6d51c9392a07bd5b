"""What is coming in: live events, the runs of `ingest`, and what was rejected."""

from typing import Any

from inference_events.pages.page import Page
from inference_events.pages.visits import Arrivals
from inference_events.reports import answers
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
    # Asked anew each time, even where the rest of the page may be a little old.
    latest = list(answers.rows(page.answers.store, page.question("recent")()))
    refused = [
        {"answer": str(status), "requests": count, "cause": _REFUSALS.get(status)}
        for status, count in sorted(arrivals.refused.items())
    ]
    reasons = page.question(rejection_reasons)
    return "Pipeline", {
        "arrivals": arrivals,
        "recent": page.table("recent", latest),
        "refused": page.table("refused", refused, columns="answer requests cause"),
        "batches": page.table("batches", size=10),
        "reasons": page.table("reasons", reasons, columns="reason rejections standing last_seen"),
        "rejections": page.table("rejections", size=10),
    }
