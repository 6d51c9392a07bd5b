"""What `/metrics` tells Prometheus. No label holds a sender's text."""

from collections.abc import Callable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from inference_events.wire.receipt import Receipt


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = self._counter("requests", "Answers of POST /v1/events.", "status")
        self.events = self._counter("events", "Events of the answers with 200.", "outcome")
        self.rejections = self._counter("rejections", "Rejected events.", "reason")
        self.keys = self._counter("key_uses", "Requests by their write key's position.", "key")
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

    def _counter(self, name: str, meaning: str, label: str) -> Callable[[object], Counter]:
        """From a value of the label to its counter."""
        counter = Counter(f"inference_events_{name}", meaning, [label], registry=self.registry)
        return cache(counter.labels)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"inference_events_{name}", meaning, registry=self.registry)
