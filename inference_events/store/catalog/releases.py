"""Releases. One is stored whole and once, and only the user can have it replaced."""

from typing import Literal

from sqlalchemy import select

from inference_events.records.errors import InputError, Reason
from inference_events.records.ids import digest
from inference_events.records.release import Release, ReleaseAgent, ReleaseFinding, in_order
from inference_events.records.times import format_time
from inference_events.store.catalog import tables
from inference_events.store.database import Transaction, row_of

# To `explain` a stored release is to give it the findings that it lacks, and to change no more.
Decision = Literal["store", "explain", "keep", "refuse"]


def load(tx: Transaction, game_hash: str, name: str) -> Release | None:
    key, releases = digest(game_hash, name), tables.releases
    row = tx.execute(select(releases).where(releases.c.id == key)).mappings().first()
    if row is None:
        return None
    agents, findings = (
        tx.execute(select(table).where(table.c.release_id == key)).mappings().all()
        for table in (tables.release_agents, tables.release_findings)
    )
    parts = {
        "agents": sorted((ReleaseAgent(**item) for item in agents), key=agent_order),
        "findings": in_order(ReleaseFinding(**f) for f in findings) if row.has_findings else None,
    }
    return Release.model_validate({**row, **parts})


def agent_order(agent: ReleaseAgent) -> tuple[str, str]:
    return agent.behavior_hash, agent.model_hash or ""


def decide(stored: Release | None, new: Release) -> Decision:
    """A release that had unread files is completed once more of the same commit can be read."""
    if stored is None:
        return "store"
    is_fuller = new.unread_files < stored.unread_files
    is_same = set(stored.agents) == set(new.agents)
    explains = stored.findings is None and new.findings is not None
    if new.tree_id is not None and stored.tree_id == new.tree_id:
        if explains and new.unread_files == stored.unread_files:
            return "explain" if is_same else "store"  # Verdicts must be those of the findings.
        return "store" if is_fuller else "keep"
    # A checkout can differ from its commit, so it must also have each model that was read before.
    if (
        is_fuller
        and stored.commit_id == new.commit_id
        and _read_models(stored) <= _read_models(new)
    ):
        return "store"
    if not is_same:
        return "refuse"
    if new.commit_id and not stored.commit_id:
        return "store"
    return "explain" if explains else "keep"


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
    tx.delete(tables.release_agents.c.release_id, [key])
    tx.delete(tables.release_findings.c.release_id, [key])
    values = dict(release) | {"id": key, "released_at": format_time(release.released_at)}
    event_ids = sorted(set(map(str, release.event_ids)))
    tx.insert(
        tables.releases, [row_of(tables.releases, values, event_ids=event_ids, has_findings=0)]
    )
    agents = (dict(agent) | {"release_id": key} for agent in release.agents)
    tx.insert(tables.release_agents, [row_of(tables.release_agents, item) for item in agents])
    if release.findings is not None:
        explain(tx, release)


def explain(tx: Transaction, release: Release) -> None:
    """Give its findings to the stored release of its name, which has none."""
    key, findings = digest(release.game_hash, release.release), tables.release_findings
    rows = [row_of(findings, dict(item), release_id=key) for item in release.findings or ()]
    tx.insert(findings, rows)
    tx.execute(tables.releases.update().where(tables.releases.c.id == key).values(has_findings=1))
