"""A game's examined projects as one release, and storing that."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import get_args
from uuid import UUID

from inference_events.checks.results import verdict_of
from inference_events.files import DISK, FileTree
from inference_events.ingest.batch import Batch, Commit
from inference_events.ingest.examination import Examination, Examined
from inference_events.ingest.model_files import bias_of
from inference_events.ingest.releases.findings import release_findings
from inference_events.models.builder import LoadedModel
from inference_events.records import Verdict, ids
from inference_events.records.base import MAX_ITEMS
from inference_events.records.entry import Content, Entry, LabelSet
from inference_events.records.errors import InputError, Reason
from inference_events.records.rejection import Rejection
from inference_events.records.release import Release, ReleaseAgent
from inference_events.records.times import format_time
from inference_events.store.catalog import releases, runs, weights
from inference_events.store.streams import backfill_games, writes


@dataclass
class Draft:
    """`place` is what a message calls it: a folder, or a ref."""

    game: str
    name: str
    place: str
    commit_id: str | None
    released_at: datetime
    examinations: Sequence[Examination]
    tree_id: int | None = None
    # Folders of its projects that cannot be listed.
    unlisted: Sequence[InputError] = ()
    tree: FileTree = DISK

    @property
    def agents(self) -> list[Examined]:
        """Those that run a model, or are meant to."""
        return [
            item
            for examination in self.examinations
            for item in examination.agents
            if item.outcome and item.located.is_use
        ]

    @property
    def _scan_errors(self) -> list[InputError]:
        scans = (error for item in self.examinations for error in item.scan.errors.values())
        return [*self.unlisted, *scans]

    @property
    def errors(self) -> list[InputError]:
        """One for each file that cannot be read."""
        models = (item.model for item in self.agents if isinstance(item.model, InputError))
        return list({error.path: error for error in (*self._scan_errors, *models)}.values())

    def decide(self, batch: Batch, commit: Commit) -> releases.Decision:
        """A refusal is put on record in `commit`."""
        game_hash = commit.hash(self.game)
        source_hash = conflict_source(batch, game_hash, self.name)
        stored = releases.load(commit.tx, game_hash, self.name)
        try:
            new = self._release(commit)
            if batch.settings.replace and stored:
                is_same = new == stored.model_copy(update={"event_ids": ()})
                decision: releases.Decision = "keep" if is_same else "store"
            elif (decision := releases.decide(stored, new)) == "refuse" and stored:
                advice = "Give another --release, or --replace to store this in its place."
                raise releases.conflict(stored, new, advice)
        except InputError as error:
            rejection = Rejection(
                error.at(self.place), ids.digest(error.problem), game_hash, self.name
            )
            commit.reject_each_time(source_hash, rejection)
            return "refuse"
        commit.reject_once({source_hash: []})
        return decision

    def store(self, batch: Batch, commit: Commit, project_hashes: Collection[str] = ()) -> None:
        """Each agent gets an event of this release, unless one of these projects has just that."""
        if (decision := self.decide(batch, commit)) in ("keep", "refuse"):
            commit.counts["unchanged"] += decision == "keep" and not project_hashes
            return
        tx, release = commit.tx, self._release(commit)
        commit.kept.append("release")
        if decision == "explain":
            releases.explain(tx, release)
            return
        in_place = backfill_games.events_in_place(tx, project_hashes)
        time, labels = format_time(self.released_at), LabelSet({}, batch.settings.labels)
        contents = self._contents()
        new = [
            Entry(ids.event_id("release", content.id), time, content, labels)
            for content in contents
            if content.id not in in_place
        ]
        event_ids = [in_place[item.id] for item in contents if item.id in in_place]
        stored = releases.load(tx, release.game_hash, self.name)
        outdated = set(map(str, stored.event_ids if stored else ())).difference(event_ids)
        released = backfill_games.withdraw_events(tx, outdated)
        event_ids += (entry.event_id for entry in new)
        releases.save(tx, release.model_copy(update={"event_ids": tuple(map(UUID, event_ids))}))
        models = {
            m.record.hash: m for item in self.agents if isinstance(m := item.model, LoadedModel)
        }
        runs.add_biases(tx, ((key, bias) for key, m in models.items() if (bias := bias_of(m))))
        weights.add(tx, {key: model.weights for key, model in models.items()})
        outcomes = writes.add_entries(tx, new + released)[: len(new)]
        commit.counts.update("stored" if item == "stored" else "duplicate" for item in outcomes)

    def _contents(self) -> list[Content]:
        return list(
            {item.content.id: item.content for item in self.agents if item.content}.values()
        )

    def _release(self, commit: Commit) -> Release:
        groups: dict[tuple[str, str | None], list[Examined]] = defaultdict(list)
        for item in self.agents:
            model_hash = item.model_hash
            groups[commit.hash(item.located.agent.behavior or ""), model_hash].append(item)
            if model_hash and item.located.model_path:
                commit.name_model(model_hash, item.located.model_path)
        if max(len(groups), len(self._contents())) > MAX_ITEMS:
            problem = f"has more than {MAX_ITEMS:,} different agents"
            raise InputError(Reason.TOO_LARGE, problem, "Ingest its parts as games of their own.")
        agents = (_agent(*key, group) for key, group in groups.items())
        examined = (item for examination in self.examinations for item in examination.agents)
        return Release(
            game_hash=commit.hash(self.game),
            release=self.name,
            commit_id=self.commit_id,
            released_at=self.released_at,
            tree_id=self.tree_id,
            unread_files=len(self.errors),
            agents=tuple(sorted(agents, key=releases.agent_order)),
            findings=release_findings(commit, self.tree, examined, self._scan_errors),
        )


def conflict_source(batch: Batch, game_hash: str, name: str) -> str:
    """What a release's refusal is stored under."""
    return batch.privacy.hash(f"conflict:{game_hash}:{name}")


def _agent(behavior_hash: str, model_hash: str | None, group: list[Examined]) -> ReleaseAgent:
    model = group[0].model
    spec_ids = sorted({item.content.columns["spec_id"] for item in group if item.content})
    placed = [item for item in group if not item.located.is_swapped_in]
    verdicts = {verdict_of(item.findings) for item in group}
    return ReleaseAgent(
        behavior_hash=behavior_hash,
        model_hash=model_hash,
        architecture_hash=model.record.architecture_hash
        if isinstance(model, LoadedModel)
        else None,
        spec_id=ids.digest(*spec_ids) if len(spec_ids) > 1 else next(iter(spec_ids), None),
        agent_count=_agent_count(placed) if placed else None,
        verdict=min(verdicts, key=get_args(Verdict).index),
        is_compared=all(item.outcome and item.outcome.is_complete for item in group),
        is_swapped_in=not placed,
    )


def _agent_count(group: Iterable[Examined]) -> int | None:
    """A scene counts the agents of its prefabs, so a prefab counts only if no scene has any."""
    agents = [item.located for item in group]
    tops = [item for item in agents if not item.is_base] or agents
    scenes = [item for item in tops if item.location.suffix.lower() != ".prefab"] or tops
    counts = [item.agent_count for item in scenes]
    return None if None in counts else sum(filter(None, counts))
