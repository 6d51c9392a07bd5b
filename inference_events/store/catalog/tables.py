"""The private tables of the catalog.

An `id` that is not a counter is a digest of the row's content, so equal things are stored once.
"""

from typing import TypeVar

from sqlalchemy import Double, Index, LargeBinary, Table, TypedColumns

from inference_events.records.origins import USE
from inference_events.store.columns import (
    DAY,
    INT,
    JSON,
    TEXT,
    TIME,
    UUID,
    counter,
    key,
    metadata,
    optional,
    required,
)

_Columns = TypeVar("_Columns", bound=TypedColumns)

NO_BATCH = 0  # The `batch_id` of a collector's rejections.


def _table(name: str, columns: type[_Columns], *indexed: str) -> Table[_Columns]:
    table = Table(name, metadata, columns)
    for column in indexed:
        Index(f"{name}_by_{column}", table.c[column])
    return table


class _Settings(TypedColumns):
    key = key(TEXT)
    value = optional(TEXT)


class _Names(TypedColumns):
    """The only clear text in the store, written under `--keep-names` alone."""

    hash = key(TEXT)
    name = required(TEXT)


class _FileNames(TypedColumns):
    """A model that was recorded, or read from git, has no location that could name it."""

    model_hash = key(TEXT)
    file_name_hash = key(TEXT)


class _Models(TypedColumns):
    id = key(INT)
    hash = required(TEXT)
    framework = required(TEXT)
    architecture_hash = optional(TEXT)
    file_sha256 = optional(TEXT)
    source = optional(TEXT)
    source_version = optional(TEXT)
    producer = optional(TEXT)
    producer_version = optional(TEXT)
    file_size_bytes = optional(INT)
    weight_size_bytes = optional(INT)
    weight_count = optional(INT)
    api_version = optional(INT)
    memory_size = optional(INT)
    fixed_batch_size = optional(INT)
    opset = optional(INT)
    operators = optional(JSON)
    inputs = optional(JSON)
    outputs = optional(JSON)


class _Files(TypedColumns):
    """The model and the graph's specs that a short event with this file is joined to.

    Both are null once the file has been seen with other external weights, as either could be meant.
    """

    file_sha256 = key(TEXT)
    # Empty where format 0006 had the file only from a collector, so that any reading replaces it.
    model_hash = required(TEXT)
    model_id = optional(INT)
    spec_id = optional(INT)


class _Specs(TypedColumns):
    id = key(INT)
    spec_origin = required(TEXT)
    num_continuous_actions = optional(INT)
    num_discrete_actions = optional(INT)
    total_branch_size = optional(INT)
    branch_sizes = optional(JSON)
    actuators = optional(JSON)
    # A list of the rows of `spec_observations`, and one of those of `spec_actions`.
    observations = optional(JSON)
    actions = optional(JSON)


class _Setups(TypedColumns):
    """What many events share: a content and the labels that have few values. See `SetupChooser`."""

    id = key(INT)
    content_id = required(INT)
    # A short event has a `file_sha256` in place of these two.
    model_id = optional(INT)
    spec_id = optional(INT)
    origin = required(TEXT)
    behavior_hash = required(TEXT)
    inference_device = optional(TEXT)
    runtime = optional(TEXT)
    runtime_version = optional(TEXT)
    run_hash = optional(TEXT)
    training_step = optional(INT)
    training_reward = optional(Double[float]())
    file_sha256 = optional(TEXT)
    game_hash = optional(TEXT)
    release = optional(TEXT)
    platform = optional(TEXT)
    labels = required(JSON)
    # 1 if its events have more labels than these, so that each holds all of its own.
    labels_vary = required(INT)
    event_count = required(INT)
    first_seen = required(TIME)
    last_seen = required(TIME)
    kind = required(TEXT, default=USE)
    # 1 if it has had an event without a session.
    lacks_sessions = required(INT, default="0")


class _Batches(TypedColumns):
    id = counter()
    started_at = required(TIME)
    finished_at = optional(TIME)
    status = required(TEXT)
    stored = required(INT)
    duplicate = required(INT)
    rejected = required(INT)
    unchanged = required(INT)
    waiting = required(INT)
    text_lines = required(INT)


class _Sources(TypedColumns):
    """A model file, a log or a project, as one machine last saw it. See `progress.SourceState`."""

    machine_id = key(INT)
    source_hash = key(TEXT)
    root_id = required(INT)
    signature = optional(INT)
    log_id = optional(INT)
    line_count = optional(INT)
    companions = optional(JSON)
    project_hash = optional(TEXT)
    borrowed = optional(JSON)
    stamp = optional(JSON)


class _Logs(TypedColumns):
    id = key(INT)
    head = required(INT)
    line_count = required(INT)
    # The time of its latest event.
    last_seen = optional(TIME)


class _LogParts(TypedColumns):
    log_id = key(INT)
    start = key(INT)
    fingerprints = required(LargeBinary())
    marks = required(LargeBinary())
    # Set where both are empty, because they are in the archive.
    archived_lines = optional(INT)


class _BareLines(TypedColumns):
    """The first log that had each line with no id, time or session. See `ingest/logs/`."""

    fingerprint = key(INT)
    log_id = required(INT)


class _Projects(TypedColumns):
    """A folder that holds a game. See `projects.py`."""

    project_hash = key(TEXT)
    game_hash = required(TEXT)
    # Of the latest `ingest` that saw it: its place in the order of all, its machine and its time.
    turn = required(INT)
    machine_id = optional(INT)
    last_seen = required(TIME)
    is_current = required(INT)


class _ProjectModels(TypedColumns):
    """The model files that a project's engine would import. `source_hash` is the project."""

    location_hash = key(TEXT)
    source_hash = required(TEXT)
    is_referenced = required(INT)


class _Locations(TypedColumns):
    id = counter()
    event_id = required(UUID)
    source_hash = required(TEXT)
    location_hash = required(TEXT)
    agent_count = optional(INT)
    first_seen = required(TIME)
    last_seen = required(TIME)
    ended_at = optional(TIME)


class _Findings(TypedColumns):
    event_id = optional(UUID)
    source_hash = required(TEXT)
    location_hash = required(TEXT)
    behavior_hash = required(TEXT)
    code = required(TEXT)
    severity = required(TEXT)
    message = required(TEXT)
    found_at = required(TIME)
    # The name or the path that the message leaves out, such as that of a missing model.
    culprit_hash = optional(TEXT)
    # Null before format 0010, when only its event told the model.
    model_hash = optional(TEXT)


class _Rejections(TypedColumns):
    id = counter()
    batch_id = required(INT)
    # Stands for the rejected content, to tell whether it has changed.
    fingerprint = required(INT)
    source_hash = required(TEXT)
    location_hash = required(TEXT)
    reason = required(TEXT)
    detail = required(TEXT)
    line = optional(INT)
    rejected_at = required(TIME)
    resolved_at = optional(TIME)
    # Set where `source_hash` does not lead to the game.
    game_hash = optional(TEXT)
    release = optional(TEXT)
    platform = optional(TEXT)


class _Quotas(TypedColumns):
    """What collectors have let players add, and refused them. See `streams/live.py`."""

    day = key(DAY)
    quota = key(TEXT)
    used = required(INT)
    refused = required(INT)


class _Releases(TypedColumns):
    """See `records.release`."""

    id = key(INT)
    game_hash = required(TEXT)
    release = required(TEXT)
    commit_id = optional(TEXT)
    released_at = required(TIME)
    tree_id = optional(INT)
    unread_files = required(INT)
    # Of its agents. Pruning spares these events.
    event_ids = optional(JSON)
    has_findings = required(INT, default="0")


class _ReleaseAgents(TypedColumns):
    release_id = required(INT)
    behavior_hash = required(TEXT)
    model_hash = optional(TEXT)
    architecture_hash = optional(TEXT)
    spec_id = optional(INT)
    agent_count = optional(INT)
    verdict = required(TEXT)
    is_compared = required(INT)
    is_swapped_in = required(INT)


class _ReleaseFindings(TypedColumns):
    release_id = required(INT)
    behavior_hash = optional(TEXT)
    model_hash = optional(TEXT)
    location_hash = required(TEXT)
    code = required(TEXT)
    severity = required(TEXT)
    message = required(TEXT)
    culprit_hash = optional(TEXT)


class _Runs(TypedColumns):
    """See `records.run`."""

    id = key(INT)
    run_hash = required(TEXT)
    behavior_hash = optional(TEXT)
    game_hash = optional(TEXT)
    trainer = required(TEXT)
    trainer_version = optional(TEXT)
    algorithm = optional(TEXT)
    versions = required(JSON)
    settings = required(JSON)
    settings_hash = optional(TEXT)
    started_at = optional(TIME)
    updated_at = optional(TIME)
    starts = optional(INT)
    steps = optional(INT)
    reward = optional(Double[float]())
    score_name = optional(TEXT)
    score = optional(Double[float]())
    parent = optional(JSON)
    # These three follow from `parent` and the other runs.
    parent_run_id = optional(INT)
    parent_step = optional(INT)
    steps_before = optional(INT)
    normalizer = optional(TEXT)
    # The message, as a finding keeps its own.
    export_failure = optional(TEXT)


class _RunCurves(TypedColumns):
    run_id = key(INT)
    name = key(TEXT)
    step = key(INT)
    value = required(Double[float]())


class _RunRewards(TypedColumns):
    run_id = key(INT)
    step = key(INT)
    reward = required(Double[float]())


class _Checkpoints(TypedColumns):
    id = key(INT)
    run_id = required(INT)
    step = optional(INT)
    model_hash = optional(TEXT)
    matched_by = optional(TEXT)
    reward = optional(Double[float]())
    reward_source = optional(TEXT)
    reward_step = optional(INT)
    # Its row of `weights`: the hash of its model, or the key of its save.
    original = optional(TEXT)
    updates = optional(INT)
    location_hash = optional(TEXT)
    has_file = optional(INT)


class _CheckpointCopies(TypedColumns):
    """Each file that holds a checkpoint now. A run may have been ingested from a backup too."""

    location_hash = key(TEXT)
    checkpoint_id = required(INT)


class _Scores(TypedColumns):
    """See `records.scores`."""

    checkpoint_id = key(INT)
    name = key(TEXT)
    run_id = required(INT)
    value = required(Double[float]())
    source = required(TEXT)
    step = required(INT)
    low = required(Double[float]())
    high = required(Double[float]())
    basis = required(INT)
    is_best = required(INT)
    # The run's highest checkpoint, if that is clearly better than this one.
    better_id = optional(INT)


class _Weights(TypedColumns):
    """See `records.weights`."""

    original = key(TEXT)
    weights_id = required(INT)
    kind = required(TEXT)
    has_normalizer = required(INT)
    tensors = required(TEXT)


class _Kinships(TypedColumns):
    """It follows from `weights` and `parents`."""

    model_hash = key(TEXT)
    original = key(TEXT)
    matched_by = required(TEXT)


class _Parents(TypedColumns):
    """What `ingest --parent` has stated."""

    model_hash = key(TEXT)
    original = required(TEXT)


class _CheckpointBiases(TypedColumns):
    bias_id = key(INT)
    checkpoint_id = key(INT)
    run_id = required(INT)


class _ModelBiases(TypedColumns):
    model_hash = key(TEXT)
    bias_id = required(INT)


class _Notices(TypedColumns):
    """The problems that a receiver was told of, and has not yet been told are resolved."""

    # Digests. A receiver's URL is a secret.
    receiver = key(INT)
    problem = key(INT)
    subject = required(TEXT)


settings = _table("store_settings", _Settings)
names = _table("store_names", _Names)
file_names = _table("store_file_names", _FileNames)
models = _table("store_models", _Models)
files = _table("store_files", _Files)
specs = _table("store_specs", _Specs)
setups = _table("store_setups", _Setups)
batches = _table("store_batches", _Batches)
sources = _table("store_sources", _Sources, "source_hash")
logs = _table("store_logs", _Logs, "head")
log_parts = _table("store_log_parts", _LogParts)
bare_lines = _table("store_bare_lines", _BareLines)
projects = _table("store_projects", _Projects)
project_models = _table("store_project_models", _ProjectModels)
locations = _table("store_locations", _Locations, "event_id", "source_hash")
findings = _table("store_findings", _Findings, "source_hash")
rejections = _table("store_rejections", _Rejections, "source_hash")
quotas = _table("store_quotas", _Quotas)
notices = _table("store_notices", _Notices)
releases = _table("store_releases", _Releases)
release_agents = _table("store_release_agents", _ReleaseAgents, "release_id")
release_findings = _table("store_release_findings", _ReleaseFindings, "release_id")
runs = _table("store_runs", _Runs, "run_hash")
run_rewards = _table("store_run_rewards", _RunRewards)
run_curves = _table("store_run_curves", _RunCurves)
checkpoints = _table("store_checkpoints", _Checkpoints, "run_id", "model_hash", "original")
checkpoint_copies = _table("store_checkpoint_copies", _CheckpointCopies, "checkpoint_id")
scores = _table("store_scores", _Scores, "run_id")
weights = _table("store_weights", _Weights, "weights_id", "kind")
kinships = _table("store_kinships", _Kinships, "original")
parents = _table("store_parents", _Parents)
checkpoint_biases = _table("store_checkpoint_biases", _CheckpointBiases, "run_id")
model_biases = _table("store_model_biases", _ModelBiases)
