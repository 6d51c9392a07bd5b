"""`demo`: an invented game as a studio would have it on disk, and a store of it."""

from datetime import datetime, timedelta
from pathlib import Path

from inference_events.demo import players, project, runs
from inference_events.demo.story import GAME, RELEASES, SETTINGS
from inference_events.event_store import EventStore
from inference_events.ingest import ingest

# Every event has it, so that it is known for what it is wherever it is exported to.
LABELS = {"synthetic": "true"}


def write_files(folder: Path, today: datetime) -> None:
    """The same on every run, but for the dates, which end on the day before `today`."""
    first_day = today - timedelta(days=players.DAYS)
    runs.write(folder / "results", first_day)
    project.write(folder / "Kart", first_day)
    players.write(folder / "logs" / "players.jsonl", first_day)
    (folder / "inference-events.toml").write_text(SETTINGS, "utf-8")


def fill(store: EventStore, folder: Path) -> None:
    ingest(store, [folder / "Kart"], refs=[f"v{name}" for name in RELEASES], labels=LABELS)
    sources = [folder / name for name in ("Kart", "results", "logs")]
    ingest(store, sources, game=GAME, labels=LABELS)
