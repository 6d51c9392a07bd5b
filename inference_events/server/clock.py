"""When an event happened by the collector's clock. A player's may be off by minutes or years."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from inference_events.records.entry import Entry
from inference_events.records.errors import InputError, Reason
from inference_events.records.times import format_time, parse_time

# A smaller difference may be the request's time on its way, and correcting for that adds an error.
_TOLERANCE = timedelta(minutes=1)
# For an event of `record`, whose time is not corrected, since a user may have given it.
_AHEAD = timedelta(hours=1)
_LONGEST_AGE_DAYS = 36_500


class Clock:
    """A request's time of arrival, and the sender's own time when it sent that, if it says."""

    def __init__(self, unix_seconds: float, sent_at: str, age_days: int) -> None:
        self._age_days = age_days
        self._earliest, self._latest, self._furthest = _bounds(int(unix_seconds), age_days)
        self._skew = timedelta()
        try:
            if sent_at:
                self._skew = datetime.fromtimestamp(unix_seconds, UTC) - parse_time(sent_at)
        except ValueError as error:
            problem = f"has a send time that cannot be read ({error})"
            advice = "Correct its Sent-At header, or without one its Date."
            raise InputError(Reason.INVALID_VALUE, problem, advice) from None
        if abs(self._skew) <= _TOLERANCE:
            self._skew = timedelta()

    def correct(self, entry: Entry) -> None:
        """Raises `InputError` for a time that can be neither believed nor replaced."""
        time = entry.occurred_at
        if time is None or (not self._skew and self._earliest <= time <= self._latest):
            return
        if entry.content.event.origin == "live":
            entry.stated_at, entry.occurred_at = time, self._corrected(time)
        elif not self._earliest <= time <= self._furthest:
            problem = f"is dated in the future, or more than {self._age_days:,} days ago"
            raise InputError(Reason.INVALID_VALUE, problem, "Correct that, or use `ingest`.")

    def _corrected(self, time: str) -> str | None:
        """None, which is the time of arrival, if the clock was set again before the request."""
        try:
            time = format_time(datetime.fromisoformat(time) + self._skew)
        except OverflowError:
            return None
        return time if self._earliest <= time <= self._latest else None


@lru_cache(maxsize=1)
def _bounds(unix_seconds: int, age_days: int) -> list[str]:
    now = datetime.fromtimestamp(unix_seconds, UTC)
    earliest = now - timedelta(min(age_days, _LONGEST_AGE_DAYS))
    return list(map(format_time, (earliest, now + _TOLERANCE, now + _AHEAD)))
