"""The known logs that begin with one event, of which there may be thousands."""

from bisect import bisect, insort
from collections.abc import Collection

from inference_events.ingest.logs.plan import AMBIGUOUS
from inference_events.store.catalog import progress
from inference_events.store.database import Transaction


class SameHead:
    """A run loads them once, in the order of their lines, so each file costs a few comparisons."""

    def __init__(self, head: int, other_heads: Collection[int]) -> None:
        self._head, self._heads = head, {head, *other_heads}
        # Each log's fingerprints, whether it has ambiguous lines, and its id.
        self._logs: list[tuple[bytes, bool, int]] = []
        self._by_id: dict[int, tuple[bytes, bool, int]] = {}
        self._written: set[int] = set()
        self._free_number: int | None = None

    def __bool__(self) -> bool:
        return bool(self._logs)

    @property
    def free_id(self) -> int:
        return progress.log_id_of(self._head, self._free_number or 0)

    def note_written(self, log_id: int) -> None:
        self._written.add(log_id)
        if self._free_number is not None and log_id == self.free_id:
            self._free_number += 1

    def refresh(self, tx: Transaction) -> None:
        if self._free_number is None or not progress.is_free(tx, self.free_id):
            # The id comes first. A run that takes it meanwhile is seen below, or met at the commit.
            self._free_number = progress.free_log_number(tx, self._head)
            self._logs, self._by_id = [], {}
            self._written = set(progress.logs_with_head(tx, self._heads))
        for log in progress.load_logs(tx, self._written):
            if shorter := self._by_id.get(log.id):
                del self._logs[bisect(self._logs, shorter) - 1]
            self._by_id[log.id] = log.fingerprints, AMBIGUOUS in log.marks, log.id
            insort(self._logs, self._by_id[log.id])
        self._written = set()

    def nearest(self, fingerprints: bytes, but_for: int | None = None) -> int | None:
        """A log that begins with these lines, or else the longest that they begin with."""
        after = self._after(fingerprints)
        equal, longer = self._logs[max(0, after - 2) : after], self._logs[after : after + 1]
        for lines, _, log_id in [*reversed(equal), *longer]:
            if log_id != but_for and lines.startswith(fingerprints):
                return log_id
        while after:
            lines, _, log_id = self._logs[after - 1]
            if not fingerprints.startswith(lines):
                after = self._after(fingerprints[: _shared_length(lines, fingerprints)])
            elif log_id == but_for:
                after -= 1
            else:
                return log_id
        return None

    def _after(self, fingerprints: bytes) -> int:
        return bisect(self._logs, fingerprints, key=lambda log: log[0])


def _shared_length(one: bytes, other: bytes) -> int:
    return bisect(range(len(one)), False, key=lambda n: not other.startswith(one[: n + 1]))
