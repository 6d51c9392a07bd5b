"""Senders that keep on through any fault, and remember what was acknowledged."""

import http.client
import random
import threading
import time

from inference_events import EventStore
from tests.processes import wait_until
from tests.server.support import event


class Fleet:
    def __init__(self, servers, senders=8):
        self.acknowledged, self.unanswered, self.duplicate_count = [], [], 0
        self._servers, self._is_stopped, self._faults = servers, False, []
        self._threads = [threading.Thread(target=self._send, args=[n]) for n in range(senders)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._is_stopped = True
        for thread in self._threads:
            thread.join()

    def _send(self, seed):
        chance, events = random.Random(seed), None
        while not self._is_stopped:
            launch = {"release": str(chance.randrange(9)), "session_id": str(chance.random())}
            events = events or [event(**launch) for _ in range(chance.choice([1, 1, 5, 100]))]
            try:
                answer = chance.choice(self._servers).post(events)
            except (OSError, http.client.HTTPException):
                answer = None
            if answer and answer.status == 200 and sum(answer.counts[:2]) == len(events):
                self.acknowledged += [item["event_id"] for item in events]
                self.duplicate_count += answer.counts[1]
                events = None
            else:
                if answer and answer.status not in (429, 503):
                    self._faults.append(answer)
                time.sleep(0.02)
        self.unanswered += [item["event_id"] for item in events or ()]

    def get_further(self):
        before = len(self.acknowledged)
        wait_until(lambda: len(self.acknowledged) > before + 300)

    def check(self, db):
        """Every acknowledged event is stored exactly once, and the rollup counts just those."""
        with EventStore(db) as store:
            stored = [row["event_id"] for row in store.query("SELECT event_id FROM events")]
            [totals] = store.query("""SELECT (SELECT sum(events) FROM daily_usage) AS by_day,
                (SELECT sum(event_count) FROM setups) AS by_setup""")
        assert not self._faults
        assert self.acknowledged
        assert len(set(stored)) == len(stored) == totals["by_day"] == totals["by_setup"]
        assert set(stored) - set(self.unanswered) == set(self.acknowledged)
