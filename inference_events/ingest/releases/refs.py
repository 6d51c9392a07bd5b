"""`ingest --ref`: projects as git has them, each ref as a release. No current state changes."""

import gc
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from inference_events.files.commit import Commit, CommitTree
from inference_events.files.folders import Project, walk
from inference_events.files.games import game_name, settings_path
from inference_events.files.git import Repository
from inference_events.files.limits import LFS_HEAD_BYTES
from inference_events.ingest.batch import SCANS, Batch
from inference_events.ingest.examination import examine
from inference_events.ingest.releases.draft import Draft, conflict_source
from inference_events.ingest.search import expanded
from inference_events.models.recognition import is_model_file
from inference_events.records.base import MAX_KEY_LENGTH
from inference_events.records.errors import InputError, Reason
from inference_events.records.ids import digest
from inference_events.records.rejection import Rejection
from inference_events.records.text import for_database
from inference_events.store.catalog import releases, tables
from inference_events.store.catalog.names import has_file_names

_log = logging.getLogger(__name__)
_NAMES_SHOWN = 3


def store_refs(batch: Batch, arguments: Iterable[str]) -> None:
    repositories: dict[Path, Repository] = {}
    folders: dict[Path, dict[Path, None]] = defaultdict(dict)
    for path in expanded(arguments):
        with _failing(batch, os.path.realpath(path), ""):
            repository = Repository(path)
            repositories.setdefault(repository.root, repository)
            folders[repository.root][repository.place_of(path)] = None
    commits = {root: _commits(batch, repository) for root, repository in repositories.items()}
    batch.observer.started(sum(map(len, commits.values())))
    for root, repository in repositories.items():
        _store_commits(batch, repository, commits[root], list(folders[root]))


@contextmanager
def _failing(batch: Batch, place: str, ref: str) -> Iterator[None]:
    """A mistyped ref fails every run, as a mistyped path does. The other refs are still read."""
    source_hash = batch.privacy.hash(f"ref:{place}:{ref}")
    try:
        yield
    except InputError as error:
        release = for_database(ref)[:MAX_KEY_LENGTH] or None
        with batch.commit() as commit:
            commit.reject_each_time(source_hash, Rejection(error, 0, None, release))
    else:
        with batch.commit() as commit:
            commit.reject_once({source_hash: []})


def _commits(batch: Batch, repository: Repository) -> list[Commit]:
    """Oldest first, so that each has the most in common with the one before it."""
    found: set[Commit] = set()
    for ref in batch.settings.refs:
        with _failing(batch, str(repository.root), ref):
            found.update(repository.commits(ref))
    return sorted(found, key=lambda commit: (commit.time, commit.ref))


def _store_commits(
    batch: Batch, repository: Repository, commits: list[Commit], folders: list[Path]
) -> None:
    empty: list[str] = []
    for tree in repository.trees(commits):
        ref = tree.commit.ref
        with _failing(batch, str(folders[0]), ref):
            if not _store_tree(batch, tree, folders):
                # A pattern may well match tags from before the project began.
                is_forgiven = ref not in batch.settings.refs and len(empty) + 1 < len(commits)
                if not is_forgiven:
                    raise _no_project().at(tree.name_of(folders[0]))
                empty.append(ref)
        batch.observer.advanced(1)
        gc.collect(0)  # SQL statements leave cycles, which `cli.main` lets pile up for long.
    if empty:
        more = f" and {len(empty) - _NAMES_SHOWN} more" if len(empty) > _NAMES_SHOWN else ""
        shown = ", ".join(empty[:_NAMES_SHOWN]) + more
        _log.warning("%s: holds no project at %s, so those are no releases.", folders[0], shown)


def _no_project() -> InputError:
    problem = "holds no Unity or Godot project"
    return InputError(Reason.INVALID_VALUE, problem, "Check the path and the ref.")


def _store_tree(batch: Batch, tree: CommitTree, folders: list[Path]) -> bool:
    """False if it holds no project."""
    listings = [walk(folder, tree) for folder in folders if tree.is_folder(folder)]
    errors = [error for listing in listings for error in listing.errors]
    games: dict[str, list[Project]] = defaultdict(list)
    for project in {p.root: p for listing in listings for p in listing.projects}.values():
        games[batch.settings.game or _game_of(tree, project)].append(project)
    if errors and not games:
        raise tree.explain(errors[0])
    for game, projects in games.items():
        _store_game(batch, tree, game, projects, errors)
    return bool(games)


def _game_of(tree: CommitTree, project: Project) -> str:
    """Settings that were not fetched would put the release under its folder's name for good."""
    if tree.is_file(path := settings_path(project.engine, project.root)):
        try:
            tree.read_start(path, LFS_HEAD_BYTES)
        except InputError as error:
            raise tree.explain(error.at(path)) from error
    return game_name(project.engine, str(project.root), tree)


def _store_game(
    batch: Batch, tree: CommitTree, game: str, projects: list[Project], errors: list[InputError]
) -> None:
    privacy, commit = batch.privacy, tree.commit
    name, game_hash = batch.settings.release or for_database(commit.ref), privacy.hash(game)
    if len(name) > MAX_KEY_LENGTH:
        problem = f"has a name of more than {MAX_KEY_LENGTH} characters"
        raise InputError(Reason.TOO_LARGE, problem, "Name it with --release.").at(commit.ref)
    roots = sorted(project.root for project in projects)
    tree_id = digest(commit.id, *(root.relative_to(tree.root).as_posix() for root in roots))
    if not batch.settings.replace and _is_stored(batch, game_hash, name, tree_id):
        return
    is_model = partial(is_model_file, tree=tree)
    draft = Draft(
        game,
        name,
        tree.name_of(roots[0]),
        commit.id,
        commit.time,
        [examine(project.narrowed(is_model), privacy, game_hash, name) for project in projects],
        tree_id,
        [error for error in errors if not set(roots).isdisjoint(Path(error.path or "").parents)],
        tree,
    )
    rejections = [
        Rejection(error, digest(error.problem, privacy.hash(error.path or "")), game_hash, name)
        for error in map(tree.explain, draft.errors)
    ]
    with batch.commit(SCANS) as writing:
        writing.reject_once({privacy.hash(f"release:{game_hash}:{name}"): rejections})
        draft.store(batch, writing)


def _is_stored(batch: Batch, game_hash: str, name: str, tree_id: int) -> bool:
    """Whether reading it could add nothing, which makes a scheduled run over all tags quick."""
    with batch.commit() as commit:
        stored = releases.load(commit.tx, game_hash, name)
        if not stored or stored.tree_id != tree_id or stored.unread_files:
            return False
        if stored.findings is None:
            return False
        named = {game_hash, *(agent.behavior_hash for agent in stored.agents)}
        named |= {finding.location_hash for finding in stored.findings}
        models = {agent.model_hash for agent in stored.agents if agent.model_hash}
        if batch.privacy.keep_names and (
            commit.tx.absent(tables.names.c.hash, named) or not has_file_names(commit.tx, models)
        ):
            return False
        commit.counts["unchanged"] += 1
        commit.reject_once({conflict_source(batch, game_hash, name): []})
    return True
