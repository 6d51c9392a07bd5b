"""The public views, which docs/sql.md describes. Reports and exports read nothing else.

A released column keeps its name, place and type, so a new one goes at the end of its view.
"""

from inference_events.store.views.of_archive import (
    archive_state,
    archived_days,
    erased_events,
    redated_events,
)
from inference_events.store.views.of_events import (
    actions,
    daily_usage,
    daily_usage_by_setup,
    days,
    events,
    labels,
    models,
    observations,
    occurrences,
    profile_labels,
    profiles,
    setup_event_labels,
    setup_events,
    setup_labels,
    setups,
    spec_actions,
    spec_observations,
)
from inference_events.store.views.of_releases import release_agents, release_events, releases
from inference_events.store.views.of_runs import (
    checkpoint_biases,
    checkpoints,
    model_biases,
    run_rewards,
    runs,
)
from inference_events.store.views.of_scans import (
    batches,
    file_names,
    findings,
    hash_key,
    locations,
    projects,
    quotas,
    rejections,
    setup_locations,
)
from inference_events.store.views.parts import DEFINITIONS

__all__ = [
    "DEFINITIONS",
    "actions",
    "archive_state",
    "archived_days",
    "batches",
    "checkpoint_biases",
    "checkpoints",
    "daily_usage",
    "daily_usage_by_setup",
    "days",
    "erased_events",
    "events",
    "file_names",
    "findings",
    "hash_key",
    "labels",
    "locations",
    "model_biases",
    "models",
    "observations",
    "occurrences",
    "profile_labels",
    "profiles",
    "projects",
    "quotas",
    "redated_events",
    "rejections",
    "release_agents",
    "release_events",
    "releases",
    "run_rewards",
    "runs",
    "setup_event_labels",
    "setup_events",
    "setup_labels",
    "setup_locations",
    "setups",
    "spec_actions",
    "spec_observations",
]
