"""Storing the releases, runs, weights, findings and rejections that an export has brought."""

from collections.abc import Iterator

from inference_events.ingest.batch import Commit
from inference_events.records.errors import InputError
from inference_events.store.catalog import imports, releases, runs, weights
from inference_events.wire.store_records import StoreRecords


def store_records(commit: Commit, records: StoreRecords) -> Iterator[InputError]:
    """What the store has already stays as it is. Gives an error for each release that differs."""
    tx = commit.tx
    for name in records.names:
        commit.hash(name)
    imports.add_projects(tx, records.projects)
    imports.add_findings(tx, records.findings)
    imports.add_rejections(tx, commit.batch_id, records.rejections)
    runs.add_biases(tx, ((item.model_hash, item.bias_id) for item in records.model_biases))
    weights.add(tx, {item.model_hash: item.weights for item in records.model_weights})
    weights.state_parents(tx, {item.model_hash: item.original for item in records.model_parents})
    commit.file_names += ((item.model_hash, item.file_name_hash) for item in records.file_names)
    for run in records.runs:
        if runs.save(tx, run) and not run.curves:  # Each curve has a record of its own.
            commit.kept.append("training run")
    for release in records.releases:
        stored = releases.load(tx, release.game_hash, release.release)
        decision = releases.decide(stored, release)
        if decision == "store":
            releases.save(tx, release)
            commit.kept.append("release")
        elif decision == "explain":
            releases.explain(tx, release)
        elif decision == "refuse" and stored:
            advice = "To replace it, ingest its ref or its folder into this store with --replace."
            yield releases.conflict(stored, release, advice)
