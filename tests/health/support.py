"""Players' sessions, as the lines that their senders would send."""

import json
from hashlib import sha256
from itertools import count
from pathlib import Path
from uuid import UUID

OLD, NEW = (sha256(name).hexdigest() for name in (b"old", b"new"))
SETTINGS = """[behaviors.Driver]
latency_budget_ms = 2.0
outcomes = { won = "higher", lap_seconds = "lower" }
"""

_numbers = count(1)


def event(kind, session, **fields):
    """None leaves a field out."""
    values = {
        "kind": kind,
        "event_id": str(UUID(int=next(_numbers), version=4)),
        "occurred_at": "2026-03-02T12:00:00Z",
        "game": "Kart",
        "release": "1.0",
        "platform": "android",
        "session_id": str(session),
        "behavior": "Driver",
        "file_sha256": OLD,
        "inference_device": "cpu",
    }
    return {key: value for key, value in (values | fields).items() if value is not None}


def summary(session, ms=None, won=None, **fields):
    timed = {"decisions": 100, "latency_ms": [[ms, 100]]} if ms else {}
    outcomes = {} if won is None else {"outcomes": {"won": won if type(won) is list else [won]}}
    return event("summary", session, **timed | outcomes | fields)


def failure(session, reason="load-failed", **fields):
    return event("failure", session, reason=reason, **fields)


def sessions(number, wins=0.6, ms=0.5, **fields):
    """Just that share of them wins."""
    return [
        summary(f"s{next(_numbers)}", ms, int(n < wins * number), **fields) for n in range(number)
    ]


def failing(number, **fields):
    return [failure(f"s{next(_numbers)}", **fields) for _ in range(number)]


def log(*events):
    path = Path(f"events{next(_numbers)}.jsonl")
    texts = (item if isinstance(item, str) else json.dumps(item) for item in events)
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return path


def settle(text=SETTINGS):
    Path("inference-events.toml").write_text(text, "utf-8")
