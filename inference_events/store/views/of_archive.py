"""Where the archive is, which days it has, and the events that it must treat apart."""

from sqlalchemy import select

from inference_events.store.catalog import tables
from inference_events.store.views.parts import view

_days = tables.archived_days.c

archive_state = view("archive_state", select(*list(tables.archive.c)[1:]))
archived_days = view("archived_days", select(_days.day, _days.event_count.label("events")))
erased_events = view("erased_events", select(tables.erased))
redated_events = view("redated_events", select(tables.redated))
