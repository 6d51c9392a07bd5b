"""Where models and agents are, and were. A location is open until `ingest` finds its thing gone."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import bindparam, select

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.store.catalog.tables import findings, locations, project_models, setups
from inference_events.store.database import Transaction, replaced

if TYPE_CHECKING:
    from inference_events.records import Finding

_IS_OPEN = locations.c.ended_at.is_(None)


class Location(NamedTuple):
    """A file is its own source. An agent's source is its project, and its location a scene."""

    event_id: str
    source_hash: str
    location_hash: str


class LocatedFinding(NamedTuple):
    event_id: str | None
    location_hash: str
    behavior_hash: str
    finding: "Finding"
    culprit_hash: str | None = None
    model_hash: str | None = None


def set_locations(
    tx: Transaction,
    source_hashes: Collection[str],
    agent_counts: Mapping[Location, int | None],
    unread: Collection[str] = (),
) -> None:
    """Make these the open locations of the sources. Those that could not be read stay open."""
    columns = (locations.c[name] for name in Location._fields)
    mine = tx.among(locations.c.source_hash, source_hashes)
    rows = tx.execute(select(locations.c.id, *columns).where(mine, _IS_OPEN))
    before = {row[0]: Location._make(row[1:]) for row in rows}
    stay = {id_: location for id_, location in before.items() if location in agent_counts}
    tx.execute_many(
        locations.update().where(locations.c.id == bindparam("row")),
        [{"row": k, "last_seen": tx.now, "agent_count": agent_counts[v]} for k, v in stay.items()],
    )
    if gone := [k for k in before.keys() - stay.keys() if before[k].location_hash not in unread]:
        tx.execute(locations.update().where(tx.among(locations.c.id, gone)).values(ended_at=tx.now))
    old = set(before.values())
    new = [
        (*key, count, tx.now, tx.now, None) for key, count in agent_counts.items() if key not in old
    ]
    tx.insert(locations, new)


def add_locations(
    tx: Transaction, rows: Sequence[tuple[Location, int | None, str, str, str | None]]
) -> None:
    """Locations from another store, each with its agent count and its first, last and end time."""
    tx.insert(locations, [(*location, *rest) for location, *rest in rows])


def confirm(tx: Transaction, source_hashes: Collection[str]) -> None:
    """Note that unchanged sources are still there."""
    mine = tx.among(locations.c.source_hash, source_hashes)
    tx.execute(locations.update().where(mine, _IS_OPEN).values(last_seen=tx.now))


def close(tx: Transaction, source_hashes: Collection[str]) -> None:
    """Note that sources are gone."""
    set_locations(tx, source_hashes, {})
    tx.delete(findings.c.source_hash, source_hashes)
    tx.delete(project_models.c.source_hash, source_hashes)


def is_in_place(tx: Transaction, event_id: str) -> bool:
    return bool(tx.execute(select(1).where(locations.c.event_id == event_id, _IS_OPEN)).first())


def has_later_agent(tx: Transaction, game_hash: str, behavior_hash: str, since: str) -> bool:
    later = select(1).where(
        setups.c.game_hash == game_hash,
        setups.c.behavior_hash == behavior_hash,
        setups.c.origin.in_(AGENT_ORIGINS),
        setups.c.last_seen > since,
    )
    return bool(tx.execute(later).first())


def set_project_models(tx: Transaction, project_hash: str, referenced: Mapping[str, bool]) -> None:
    tx.delete(project_models.c.source_hash, [project_hash])
    add_project_models(tx, {key: (project_hash, value) for key, value in referenced.items()})


def add_project_models(tx: Transaction, models: Mapping[str, tuple[str, bool]]) -> None:
    """Each model's location, with its project and whether anything there refers to it."""
    rows = [(key, owner, int(used)) for key, (owner, used) in models.items()]
    tx.merge(project_models, rows, replaced)


def set_findings(
    tx: Transaction, project_hash: str, new: Collection[LocatedFinding], unread: Collection[str]
) -> None:
    """Replace a project's findings, except in the files that could not be read."""
    mine = findings.c.source_hash == project_hash
    tx.execute(findings.delete().where(mine, ~tx.among(findings.c.location_hash, unread)))
    rows = [
        (
            *(event_id, project_hash, location, behavior),
            *(item.code, item.severity, item.message, tx.now, culprit, model),
        )
        for event_id, location, behavior, item, culprit, model in new
        if location not in unread
    ]
    tx.insert(findings, rows)
