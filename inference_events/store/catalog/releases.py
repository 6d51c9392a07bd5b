"""Releases. One is stored whole and once, and only the user can have it replaced."""

from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace
from sqlalchemy import select

from inference_events.records.entry import Content, Entry
from inference_events.records.errors import InputError, Reason
from inference_events.records.ids import digest
from inference_events.records.release import Release, ReleaseAgent
from inference_events.records.times import format_time
from inference_events.store.catalog import tables
from inference_events.store.database import Transaction, row_of
from inference_events.store.streams import backfill_games, removal
from inference_events.store.streams.known import known

Decision = Literal["store", "keep", "refuse"]


def load(tx: Transaction, game_hash: str, name: str) -> Release | None:
    key, releases = digest(game_hash, name), tables.releases
    row = tx.execute(select(releases).where(releases.c.id == key)).mappings().first()
    if row is None:
        return None
    agents, events = tables.release_agents, tables.release_events
    rows = tx.execute(select(agents).where(agents.c.release_id == key)).mappings()
    parts = {
        "agents": sorted(map(ReleaseAgent.model_validate, map(dict, rows)), key=agent_order),
        "event_ids": sorted(
            tx.execute(select(events.c.event_id).where(events.c.release_id == key)).scalars()
        ),
    }
    return Release.model_validate({**row, **parts})


def agent_order(agent: ReleaseAgent) -> tuple[str, str]:
    return agent.behavior_hash, agent.model_hash or ""


def decide(stored: Release | None, new: Release) -> Decision:
    """A release that had unread files is completed once more of the same commit can be read."""
    if stored is None:
        return "store"
    is_fuller = new.unread_files < stored.unread_files
    if new.tree_id is not None and stored.tree_id == new.tree_id:
        return "store" if is_fuller else "keep"
    # A checkout can differ from its commit, so it must also have each model that was read before.
    if (
        is_fuller
        and stored.commit_id == new.commit_id
        and _read_models(stored) <= _read_models(new)
    ):
        return "store"
    if set(stored.agents) != set(new.agents):
        return "refuse"
    return "store" if new.commit_id and not stored.commit_id else "keep"


def _read_models(release: Release) -> set[tuple[str, str]]:
    return {agent_order(agent) for agent in release.agents if agent.architecture_hash}


def conflict(stored: Release, new: Release, advice: str) -> InputError:
    changed = {agent.behavior_hash for agent in set(stored.agents) ^ set(new.agents)}
    source = f" from commit {stored.commit_id[:12]}" if stored.commit_id else ""
    return InputError(
        Reason.CONFLICT,
        f"differs in {len(changed)} of its behaviors from the release {stored.release} "
        f"that is stored{source}",
        advice,
    )


def save(tx: Transaction, release: Release) -> None:
    """Store it in place of any of its name. The caller adds its events afterwards."""
    key = digest(release.game_hash, release.release)
    tx.delete(tables.releases.c.id, [key])
    for table in (tables.release_agents, tables.release_events):
        tx.delete(table.c.release_id, [key])
    values = dict(release) | {"id": key, "released_at": format_time(release.released_at)}
    tx.insert(tables.releases, [row_of(tables.releases, values)])
    agents = (dict(agent) | {"release_id": key} for agent in release.agents)
    tx.insert(tables.release_agents, [row_of(tables.release_agents, item) for item in agents])
    tx.insert(tables.release_events, [(key, str(event_id)) for event_id in set(release.event_ids)])


def withdraw_events(tx: Transaction, event_ids: set[str]) -> list[Entry]:
    """Take events out of a release that is replaced, and return those that must be added again.

    One that has a location is also part of the game's own history, and only loses the release.
    """
    own = tx.absent(tables.locations.c.event_id, event_ids)
    removal.withdraw(tx, {k: v for k, v in known(tx, own).items() if not v.is_pruned})
    return [
        replace(entry, content=Content(entry.content.event.model_copy(update={"release": None})))
        for entry in backfill_games.take_out(tx, event_ids - own).values()
    ]


def events_in_place(tx: Transaction, project_hashes: Collection[str]) -> dict[int, str]:
    """By the id of its content, the event of each agent that these projects have now."""
    locations = tables.locations.c
    placed = select(locations.event_id).where(
        tx.among(locations.source_hash, project_hashes), locations.ended_at.is_(None)
    )
    events = known(tx, set(tx.execute(placed).scalars()))
    return {event.facts["content_id"]: key for key, event in events.items() if event.setup_id}
