"""The views, each under its name. `comments.toml` describes them.

A released column keeps its name and type, and a new one goes at the end of its view. A view that
only this package needs is named `store_…`, and is no promise.
"""

from sqlalchemy import TableClause

from inference_events.store.streams import tables
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.views import (
    of_counts,
    of_events,
    of_health,
    of_releases,
    of_runs,
    of_scans,
)
from inference_events.store.views.of_setups import all_setups
from inference_events.store.views.parts import DEFINITIONS, EVENT_VIEWS, VIEWS

# What reports, exports and queries of the archive read beside the views.
READABLE_TABLES = (
    tables.daily_usage,
    tables.daily_sessions,
    tables.daily_measures,
    tables.marks,
    tables.archive,
)
# Of all that a reader may read.
COLUMNS = {
    **{table.name: table.c for table in (*READABLE_TABLES, *(s.rows for s in STREAMS.values()))},
    **{name: definition.selected_columns for name, definition in DEFINITIONS.items()},
}


def __getattr__(name: str) -> TableClause:
    if name not in VIEWS:
        raise AttributeError(name)
    return VIEWS[name]
