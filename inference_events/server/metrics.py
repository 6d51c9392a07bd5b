"""What `/metrics` tells Prometheus. No label holds a sender's text."""

import time
from collections import deque
from collections.abc import Callable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from inference_events.pages.visits import Arrivals
from inference_events.records.times import format_time, now
from inference_events.wire.receipt import Receipt

_MINUTE = 60


class Metrics:
    def __init__(self) -> None:
        self._started_at = format_time(now())
        # Each second in which events were stored, and their number.
        self._seconds: deque[list[int]] = deque([[0, 0]], maxlen=_MINUTE)
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = self._counter("requests", "Answers of POST /v1/events.", "status")
        self.events = self._counter("events", "Events of the answers with 200.", "outcome")
        self.rejections = self._counter("rejections", "Rejected events.", "reason")
        self.keys = self._counter("key_uses", "Requests by their key's position.", "key")
        self.dropped = self._counter("dropped_connections", "Closed by a limit.", "limit")
        self.queued = self._gauge("queued_events", "Events that wait for a transaction.")
        self.store_up = self._gauge("store_up", "1 while the store takes events.")
        self.commits = Histogram(
            "inference_events_commit_seconds", "Each transaction's time.", registry=self.registry
        )

    def count(self, receipt: Receipt) -> None:
        self.requests(200).inc()
        for outcome in ("stored", "duplicate", "rejected"):
            if count := getattr(receipt, outcome):
                self.events(outcome).inc(count)
        for rejected in receipt.rejections:
            self.rejections(rejected.reason).inc()
        if (second := int(time.monotonic())) != self._seconds[-1][0]:
            self._seconds.append([second, 0])
        self._seconds[-1][1] += receipt.stored

    def arrivals(self) -> Arrivals:
        start = time.monotonic() - _MINUTE
        events, requests = self._totals("events"), self._totals("requests")
        return Arrivals(
            self._started_at,
            sum(count for second, count in self._seconds if second >= start),
            events.get("stored", 0),
            events.get("duplicate", 0),
            events.get("rejected", 0),
            {int(status): count for status, count in requests.items() if status != "200"},
        )

    def _totals(self, name: str) -> dict[str, int]:
        found = self.registry.restricted_registry([f"inference_events_{name}_total"]).collect()
        samples = (sample for metric in found for sample in metric.samples)
        return {value: int(item.value) for item in samples for value in item.labels.values()}

    def _counter(self, name: str, meaning: str, label: str) -> Callable[[object], Counter]:
        """From a value of the label to its counter."""
        counter = Counter(f"inference_events_{name}", meaning, [label], registry=self.registry)
        return cache(counter.labels)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"inference_events_{name}", meaning, registry=self.registry)
