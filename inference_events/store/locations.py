"""Where models and agents are, and were. A location is a span of time that ends when they go."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import bindparam, select

from inference_events.store.database import Transaction
from inference_events.store.tables import findings, locations, profiles, project_models

if TYPE_CHECKING:
    from inference_events.records import Finding

_IS_OPEN = locations.c.ended_at.is_(None)


class Sighting(NamedTuple):
    source_hash: str
    location_hash: str
    event_id: str


class Span(NamedTuple):
    sighting: Sighting
    agent_count: int | None
    first_seen: str
    last_seen: str
    ended_at: str | None = None


class PlacedFinding(NamedTuple):
    location_hash: str
    behavior_hash: str
    event_id: str | None
    finding: "Finding"


def set_locations(
    tx: Transaction,
    source_hashes: Collection[str],
    agent_counts: Mapping[Sighting, int | None],
    unread: Collection[str] = (),
) -> None:
    """Make these the open locations of the sources. Those that could not be read stay open."""
    columns = (locations.c[name] for name in Sighting._fields)
    mine = tx.among(locations.c.source_hash, source_hashes)
    rows = tx.execute(select(locations.c.id, *columns).where(mine, _IS_OPEN))
    before = {row[0]: Sighting._make(row[1:]) for row in rows}
    stay = {id_: sighting for id_, sighting in before.items() if sighting in agent_counts}
    tx.execute_many(
        locations.update().where(locations.c.id == bindparam("row")),
        [{"row": k, "last_seen": tx.now, "agent_count": agent_counts[v]} for k, v in stay.items()],
    )
    if gone := [k for k in before.keys() - stay.keys() if before[k].location_hash not in unread]:
        tx.execute(locations.update().where(tx.among(locations.c.id, gone)).values(ended_at=tx.now))
    old = set(before.values())
    add_spans(tx, [Span(k, n, tx.now, tx.now) for k, n in agent_counts.items() if k not in old])


def add_spans(tx: Transaction, spans: Sequence[Span]) -> None:
    rows = [span._asdict() for span in spans]
    tx.insert(locations, [row.pop("sighting")._asdict() | row for row in rows])


def confirm(tx: Transaction, source_hashes: Collection[str]) -> None:
    """Note that unchanged sources are still there."""
    mine = tx.among(locations.c.source_hash, source_hashes)
    tx.execute(locations.update().where(mine, _IS_OPEN).values(last_seen=tx.now))


def close(tx: Transaction, source_hashes: Collection[str]) -> None:
    """Note that sources are gone."""
    set_locations(tx, source_hashes, {})
    tx.delete(findings.c.source_hash, source_hashes)
    tx.delete(project_models.c.source_hash, source_hashes)


def is_superseded(tx: Transaction, event_id: str, behavior_hash: str, since: str | None) -> bool:
    """Whether an agent is nowhere now, and its behavior has had another since."""
    if tx.execute(select(1).where(locations.c.event_id == event_id, _IS_OPEN).limit(1)).first():
        return False
    later = select(1).where(
        profiles.c.behavior_hash == behavior_hash,
        profiles.c.origin.in_(["unity-project", "godot-project"]),
    )
    return since is None or bool(tx.execute(later.where(profiles.c.last_seen > since)).first())


def set_project_models(tx: Transaction, project_hash: str, referenced: Mapping[str, bool]) -> None:
    tx.delete(project_models.c.source_hash, [project_hash])
    add_project_models(tx, {key: (project_hash, value) for key, value in referenced.items()})


def add_project_models(tx: Transaction, models: Mapping[str, tuple[str, bool]]) -> None:
    """Each model's location, with its project and whether anything there refers to it."""
    tx.delete(project_models.c.location_hash, models)
    tx.copy(project_models, [(key, owner, int(used)) for key, (owner, used) in models.items()])


def set_findings(
    tx: Transaction, project_hash: str, new: Collection[PlacedFinding], unread: Collection[str]
) -> None:
    """Replace a project's findings, except in the places that could not be read."""
    mine = findings.c.source_hash == project_hash
    tx.execute(findings.delete().where(mine, ~tx.among(findings.c.location_hash, unread)))
    rows = [item._asdict() for item in new if item.location_hash not in unread]
    shared = {"source_hash": project_hash, "found_at": tx.now}
    tx.insert(findings, [row.pop("finding").model_dump() | row | shared for row in rows])
