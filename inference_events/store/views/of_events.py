"""The views of single events."""

from typing import Any

from sqlalchemy import FromClause, Select, func, select

from inference_events.store.sql import as_text, day_of
from inference_events.store.streams.kinds import STREAMS, USES
from inference_events.store.streams.stream import Stream
from inference_events.store.views.of_setups import (
    all_setups,
    spec_actions,
    spec_observations,
    with_setups,
)
from inference_events.store.views.parts import Columns, labels_in, of, view

_uses = USES.rows


def _times(rows: FromClause) -> Columns:
    return [*of(rows, "event_id occurred_at"), day_of(rows.c.occurred_at).label("day")]


def _whole(stream: Stream) -> Select[*tuple[Any, ...]]:
    rows = stream.rows
    return select(
        *_times(rows),
        rows.c.recorded_at,
        *of(
            all_setups,
            """origin is_use behavior_hash behavior_name inference_device runtime runtime_version
            model_hash architecture_hash file_sha256 file_size_bytes model_source model_producer
            model_producer_version framework weight_size_bytes memory_size num_continuous_actions
            num_discrete_actions branch_sizes total_branch_size spec_origin run_hash run_name
            training_step training_reward spec_id game_hash game_name release platform""",
        ),
        *of(rows, "session_id agent_count setup_id"),
        as_text(func.coalesce(rows.c.labels, all_setups.c.labels_json)).label("labels_json"),
        *of(all_setups, "training_reward_source release_key"),
        *(rows.c[name] for name in stream.own_fields),
    ).select_from(with_setups(rows))


def _of_each_event(items: FromClause) -> Select[*tuple[Any, ...]]:
    return select(_uses.c.event_id, *list(items.c)[1:]).select_from(
        with_setups(_uses).join(items, items.c.spec_id == all_setups.c.spec_id)
    )


for _stream in STREAMS.values():
    view(_stream.name, _whole(_stream))
view("observations", _of_each_event(spec_observations))
view("actions", _of_each_event(spec_actions))
_ALL_LABELS = func.coalesce(_uses.c.labels, all_setups.c.labels_json)
view("labels", labels_in(_ALL_LABELS, with_setups(_uses), _uses.c.event_id))

_OWN_LABELS = _uses.c.labels.label("labels_json")
view(
    "setup_events",
    select(*_times(_uses), *of(_uses, "recorded_at setup_id session_id agent_count"), _OWN_LABELS),
)
view(
    "setup_event_labels",
    labels_in(_uses.c.labels, _uses, *_times(_uses), _uses.c.setup_id, _OWN_LABELS),
)
