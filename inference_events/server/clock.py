"""When an event happened by the collector's clock. A player's may be off by minutes or years."""

from datetime import datetime, timedelta

from inference_events.errors import InputError, Reason
from inference_events.records.entry import Entry
from inference_events.times import format_time, parse_time

# A smaller difference may be the request's time on its way, and correcting for that adds an error.
_TOLERANCE = timedelta(minutes=1)
# Other events than live ones come from a studio's own machines, where only the zone tends to slip.
_AHEAD = timedelta(days=1)
_LONGEST_AGE_DAYS = 36_500


class Clock:
    """`sent_at` is the sender's own time when it sent the request, if it says."""

    def __init__(self, arrived_at: datetime, sent_at: str | None, age_days: int) -> None:
        self._arrived_at, self._age_days = arrived_at, age_days
        try:
            skew = arrived_at - parse_time(sent_at) if sent_at else timedelta()
        except ValueError as error:
            problem = f"has a send time that cannot be read ({error})"
            raise InputError(Reason.INVALID_VALUE, problem, "Correct its Sent-At header.") from None
        self._skew = skew if abs(skew) > _TOLERANCE else None
        self._earliest = format_time(arrived_at - timedelta(min(age_days, _LONGEST_AGE_DAYS)))
        self._latest = format_time(arrived_at + _TOLERANCE)

    def correct(self, entry: Entry) -> None:
        """Raises `InputError` for a time that can be neither believed nor replaced."""
        time = entry.occurred_at
        if time is None or (not self._skew and self._earliest <= time <= self._latest):
            return
        if entry.content.event.origin == "live":
            entry.occurred_at = self._corrected(time)
        elif not self._earliest <= time <= format_time(self._arrived_at + _AHEAD):
            problem = f"is dated in the future, or more than {self._age_days:,} days ago"
            raise InputError(Reason.INVALID_VALUE, problem, "Correct that, or use `ingest`.")

    def _corrected(self, time: str) -> str | None:
        """None, which is the time of arrival, if the clock was set again before the request."""
        try:
            time = format_time(datetime.fromisoformat(time) + (self._skew or timedelta()))
        except OverflowError:
            return None
        return time if self._earliest <= time <= self._latest else None
