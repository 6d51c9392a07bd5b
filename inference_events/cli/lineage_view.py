"""`report lineage` for a person to read."""

import json
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from inference_events.cli.render import print_fields, say, tell
from inference_events.reports.catalog import REPORTS
from inference_events.reports.display import (
    HASHED,
    Row,
    cell,
    minute,
    model,
    name,
    runs_in,
    settings,
)
from inference_events.reports.training_display import NO_RUN, how_matched, training_facts

_NAME_LENGTH = 200


def print_lineage(rows: list[Row]) -> None:
    if not rows:
        tell(f"{REPORTS['lineage'].if_empty}.")
    for number, (_, group) in enumerate(groupby(rows, itemgetter("model_hash"))):
        if number:
            say()
        _print_model(list(group))
    if any(row["run_hash"] and not row["run_name"] for row in rows):
        tell(HASHED)


def _print_model(rows: list[Row]) -> None:
    games: dict[str | None, dict[str, None]] = {}
    for row in rows:
        if row["release"]:
            games.setdefault(name(row, "game", _NAME_LENGTH), {})[row["release"]] = None
    held = [("Releases", f"{', '.join(names)} of {game}") for game, names in games.items()]
    print_fields(
        [
            ("Model", model(rows[0]) or "no export of this checkpoint is stored"),
            *(held or [("Releases", "none")]),
        ]
    )
    runs = runs_in(rows)
    for row in runs:
        say()
        print_fields(_facts(row))
        if stated := settings(row):
            say("Settings", bold=True)
            print_fields((f"  {key}", value) for key, value in stated)
    if not runs:
        tell(NO_RUN)


def _facts(row: Row) -> Iterator[tuple[str, object]]:
    match = how_matched(row)
    yield "Run", f"{name(row, 'run', _NAME_LENGTH)}{f' ({match})' if match else ''}"
    if row["behavior_hash"]:
        yield "Behavior", name(row, "behavior", _NAME_LENGTH)
    yield from training_facts(row, model(row, "best_"))
    if row["trainer"]:
        others = json.loads(row["versions"]).items()
        packages = [f"{key} {value}" for key, value in others if key != row["trainer"]]
        parts = cell(row, "trainer"), row["algorithm"], *packages
        yield "Trainer", ", ".join(map(str, filter(None, parts)))
    if row["started_at"]:
        yield "Started", f"{minute(row['started_at'])} UTC"
