"""Each kind of event. docs/architecture.md shows how to add one."""

from inference_events.records.health import FAILURE, SUMMARY
from inference_events.records.origins import USE
from inference_events.records.rows import EventRow
from inference_events.store.streams import delayed, measures, sessions
from inference_events.store.streams.figures import Failure, Summary
from inference_events.store.streams.stream import Stream

USES = Stream(USE, "events", EventRow, counts=(sessions, delayed))
SUMMARIES = Stream(SUMMARY, "summaries", Summary, counts=(sessions, measures, delayed))
FAILURES = Stream(FAILURE, "failures", Failure, counts=(sessions, measures, delayed))

STREAMS = {stream.kind: stream for stream in (USES, SUMMARIES, FAILURES)}
