"""Changing the game or the release of events that `ingest` has found.

Format 0001 knew no games, and a model file may be found alone before it is found in a project.
"""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import select

from inference_events.records.entry import Content, Entry, LabelSet
from inference_events.records.origins import AGENT_ORIGINS
from inference_events.store.catalog import projects, tables
from inference_events.store.catalog.tables import locations, setups
from inference_events.store.database import Transaction
from inference_events.store.streams import removal
from inference_events.store.streams.known import Known, known
from inference_events.store.streams.writes import add_entries


def take_out(tx: Transaction, event_ids: Collection[str]) -> dict[str, Entry]:
    """Withdraw stored events, and return them as entries that can be changed and added again."""
    if not event_ids:
        return {}
    from inference_events.store.examples import examples

    stored = known(tx, event_ids)
    setup_ids = {event.setup_id for event in stored.values() if event.setup_id}
    contents = {key: Content(example.event) for key, example in examples(tx, setup_ids).items()}
    removal.withdraw(tx, stored)
    return {
        event_id: Entry(
            *(event_id, event.occurred_at, contents[event.setup_id], LabelSet(event.labels)),
            *(event.session_id, event.agent_count, event.recorded_at),
        )
        for event_id, event in stored.items()
        if event.setup_id
    }


def with_game(entry: Entry, game_hash: str) -> Entry:
    content = entry.content
    return replace(entry, content=Content(content.event, game_hash, content.columns["release"]))


def has_gameless_agents(tx: Transaction) -> bool:
    is_agent = setups.c.origin.in_(AGENT_ORIGINS)
    return bool(tx.execute(select(1).where(is_agent, setups.c.game_hash.is_(None))).first())


def adopt_agents(tx: Transaction, project_hash: str, game_hash: str, agents: set[str]) -> None:
    """Give a project's game to the agents that it had before, and to its earlier checkouts.

    `agents` are the stored events that equal one of the project's agents today. An earlier checkout
    is a folder without a game that shares an event with the project, and has no other behavior.
    """
    rows = tx.execute(
        select(locations.c.source_hash, locations.c.event_id)
        .distinct()
        .where(locations.c.source_hash != locations.c.location_hash)
    ).all()
    stored = known(tx, {event_id for _, event_id in rows} | agents)
    gameless = {
        key for key, event in stored.items() if event.setup_id and not event.facts["game_hash"]
    }
    by_folder: dict[str, set[str]] = defaultdict(set)
    for folder, event_id in rows:
        if not stored.get(event_id, Known()).is_pruned:
            by_folder[folder].add(event_id)
    ours = by_folder[project_hash] | agents
    behaviors = {stored[event_id].facts["behavior_hash"] for event_id in ours}
    checkouts = [
        folder
        for folder in tx.absent(tables.projects.c.project_hash, by_folder)
        if by_folder[folder] & ours
        and all(stored[key].facts["behavior_hash"] in behaviors for key in by_folder[folder])
    ]
    projects.add_earlier(tx, dict.fromkeys(checkouts, (game_hash, tx.now)))
    adopted = ours.union(*(by_folder[folder] for folder in checkouts)) & gameless
    add_entries(tx, [with_game(entry, game_hash) for entry in take_out(tx, adopted).values()])


def withdraw_events(tx: Transaction, event_ids: set[str]) -> list[Entry]:
    """Take events out of a release that is replaced, and return those that must be added again.

    One that has a location is also part of the game's own history, and only loses the release.
    """
    own = tx.absent(tables.locations.c.event_id, event_ids)
    removal.withdraw(tx, {k: v for k, v in known(tx, own).items() if not v.is_pruned})
    return [
        replace(entry, content=Content(entry.content.event.model_copy(update={"release": None})))
        for entry in take_out(tx, event_ids - own).values()
    ]


def events_in_place(tx: Transaction, project_hashes: Collection[str]) -> dict[int, str]:
    """By the id of its content, the event of each agent that these projects have now."""
    locations = tables.locations.c
    placed = select(locations.event_id).where(
        tx.among(locations.source_hash, project_hashes), locations.ended_at.is_(None)
    )
    events = known(tx, set(tx.execute(placed).scalars()))
    return {event.facts["content_id"]: key for key, event in events.items() if event.setup_id}
