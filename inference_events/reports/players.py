"""What players saw of some models, in a few words, to stand beside their training."""

from collections.abc import Sequence
from dataclasses import replace

from inference_events.event_store import EventStore
from inference_events.reports import answers
from inference_events.reports.display import Row
from inference_events.reports.health.health import health
from inference_events.reports.request import Request
from inference_events.store.filters import Filters, spellings_of

_SIDES = {"": "release", "from_": "from_release", "to_": "to_release"}


def beside_releases(store: EventStore, request: Request, rows: Sequence[Row]) -> list[Row]:
    """Each of a row's models gets `played`: its row of `report health` in its release, if any."""
    filters = request.filters
    whole = Filters(game=filters.game, behavior=filters.behavior, privacy=filters.privacy)
    asked = replace(request, filters=whole, by=("release",))
    found = health(store, asked).rows if rows and answers.has_health(store) else ()
    played = {_key(row, "", row["release"]): row for row in found if row["release"]}

    def sides(row: Row) -> Row:
        releases = ((side, row[name]) for side, name in _SIDES.items() if name in row)
        return {f"{side}played": played.get(_key(row, side, name)) for side, name in releases}

    return [{**row, **sides(row)} for row in rows]


def of_model(store: EventStore, model_hash: str) -> Sequence[Row]:
    """Its rows of `report health`, one for each game and behavior."""
    request = Request(Filters(model=model_hash, privacy=store.privacy))
    return health(store, request).rows if answers.has_health(store) else ()


def _key(row: Row, side: str, release: str) -> tuple[object, ...]:
    behavior = row["game_hash"], row["behavior_hash"]
    return *behavior, row[f"{side}model_hash"], spellings_of(release)[0]
