"""How SQLite lays out events: in order of time, so that a day is one run of pages."""

from sqlalchemy import Index, MetaData, Table, TypedColumns, select

from inference_events.store.columns import INT, JSON, TEXT, TIME, UUID, key, optional, required

metadata = MetaData()


class _Events(TypedColumns):
    occurred_at = key(TIME)
    event_id = key(UUID)
    setup_id = required(INT)
    agent_count = optional(INT)
    details_id = required(INT)


class _Details(TypedColumns):
    """The long texts that the events of one session have in common, once for each commit."""

    id = key(INT)
    recorded_at = required(TIME)
    session_id = optional(TEXT)
    labels = optional(JSON)
    # An event's `profile_id` XOR its `setup_id`, which depends on the labels alone.
    profile_mask = optional(INT)


class _Pruned(TypedColumns):
    """The ids of removed events, so that `ingest` does not bring them back."""

    event_id = key(UUID)


events = Table("store_events", metadata, _Events, sqlite_with_rowid=False)
Index("store_events_by_event_id", events.c.event_id, unique=True)
details = Table("store_details", metadata, _Details)
pruned = Table("store_pruned", metadata, _Pruned, sqlite_with_rowid=False)

_setup_id, _mask = events.c.setup_id, details.c.profile_mask
# An outer join is skipped by a query that asks for none of its columns.
OCCURRENCES = select(
    events.c.event_id,
    events.c.occurred_at,
    details.c.recorded_at,
    events.c.setup_id,
    (_setup_id.bitwise_or(_mask) - _setup_id.bitwise_and(_mask)).label("profile_id"),
    events.c.agent_count,
    details.c.session_id,
    details.c.labels,
).outerjoin_from(events, details, details.c.id == events.c.details_id)
