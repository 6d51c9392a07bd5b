"""Which folders hold a game's current state: those of the latest `ingest` that saw the game.

A run claims its projects before it reads them, which fixes its turn among all runs. They become
current only once it has read them, so a run that is killed leaves the earlier state standing.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import func, select

from inference_events.store.catalog import batches, locations
from inference_events.store.catalog.tables import project_models, projects, sources
from inference_events.store.database import Transaction


def claim(tx: Transaction, machine_id: int, games: Mapping[str, str]) -> None:
    """Note that a run has begun on these projects, each given with its game's hash."""
    turn = (tx.execute(select(func.max(projects.c.turn))).scalar() or 0) + 1
    mine = tx.among(projects.c.project_hash, games) & (projects.c.machine_id == machine_id)
    # Another machine may hold other files at the same path, so nothing there counts as unchanged.
    if others := games.keys() - set(
        tx.execute(select(projects.c.project_hash).where(mine)).scalars()
    ):
        is_within = tx.among(sources.c.project_hash, others) | tx.among(
            sources.c.source_hash, others
        )
        tx.execute(sources.delete().where(sources.c.machine_id == machine_id, is_within))
    rows = [(project, game, turn, machine_id, tx.now, 0) for project, game in games.items()]
    changed = ("game_hash", "turn", "machine_id", "last_seen")
    tx.merge(projects, rows, lambda _, new: {name: new.c[name] for name in changed})


def is_claimed_elsewhere(tx: Transaction, machine_id: int, project_hash: str) -> bool:
    claimed = select(projects.c.machine_id).where(projects.c.project_hash == project_hash)
    return tx.execute(claimed).scalar() not in (machine_id, None)


def add_earlier(tx: Transaction, games: Mapping[str, tuple[str, str]]) -> None:
    """Projects that no run has claimed, each with its game and the time when it was last seen.

    The next run that sees their game ends them.
    """
    tx.merge(projects, [(key, game, 0, None, time, 1) for key, (game, time) in games.items()])


def make_current(tx: Transaction, project_hashes: Collection[str], seen: set[str]) -> set[str]:
    """End all that these projects' games no longer hold, and return its sources.

    That is every folder of an earlier turn, and each model file here that is not among `seen`.
    """
    mine = tx.among(projects.c.project_hash, project_hashes)
    tx.execute(projects.update().where(mine).values(is_current=1))
    latest = (
        select(projects.c.game_hash, func.max(projects.c.turn).label("turn"))
        .where(projects.c.is_current == 1)
        .where(projects.c.game_hash.in_(select(projects.c.game_hash).where(mine).correlate(None)))
        .group_by(projects.c.game_hash)
        .subquery()
    )
    earlier = select(projects.c.project_hash).where(
        projects.c.game_hash == latest.c.game_hash, projects.c.turn < latest.c.turn
    )
    outdated = set(tx.execute(earlier).scalars())
    gone = outdated | _files_in(tx, outdated) | (_files_in(tx, project_hashes) - seen)
    end(tx, gone)
    tx.delete(sources.c.source_hash, gone)
    return gone


def end(tx: Transaction, source_hashes: Collection[str]) -> None:
    """Take sources out of the current state, with their findings and rejections."""
    if source_hashes:
        locations.close(tx, source_hashes)
        batches.resolve(tx, dict.fromkeys(source_hashes, ()))
        asked = tx.among(projects.c.project_hash, source_hashes) & (projects.c.is_current == 1)
        tx.execute(projects.update().where(asked).values(is_current=0, machine_id=None))


def _files_in(tx: Transaction, project_hashes: Collection[str]) -> set[str]:
    # A project that came from an export or from format 0001 has the second kind of row alone.
    lying = select(sources.c.source_hash).where(tx.among(sources.c.project_hash, project_hashes))
    imported = select(project_models.c.location_hash).where(
        tx.among(project_models.c.source_hash, project_hashes)
    )
    return set(tx.execute(lying.union(imported)).scalars())
