"""Each kind of event. docs/architecture.md shows how to add one."""

from inference_events.records.origins import USE
from inference_events.records.rows import EventRow
from inference_events.store.streams import sessions
from inference_events.store.streams.stream import Stream

USES = Stream(USE, "events", EventRow, counts=(sessions,))

STREAMS = {stream.kind: stream for stream in (USES,)}
