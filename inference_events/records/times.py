"""Times and durations as people and programs spell them."""

import re
from contextlib import suppress
from datetime import MINYEAR, UTC, datetime, timedelta

LATEST_SECONDS = 2**37  # Of Unix time; still within the year 9999.
# A local time that was written without its zone is up to 14 hours ahead.
FURTHEST_AHEAD = timedelta(days=1)

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DURATION_PART = r"(\d{1,6}(?:\.\d+)?) ?(s|m|h|d|w)(?:ec|econd|in|inute|r|our|ay|eek)?s?"
_CALENDAR_AGE = re.compile(r"(?i)(?:(\d{1,6}) ?y(?:r|ear)?s? ?)?(?:(\d{1,6}) ?mo(?:n|nth)?s?)?")
# Months to some programs and minutes to others, unless it follows hours.
_CAPITAL_M = re.compile(r"(\d{1,6}) ?M(?![A-Za-z])")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_NUMBER = re.compile(r"(\d{9,10}|\d{12,13})(\.\d+)?")
_ISO_UTC = re.compile(r"(\d{4}-\d\d-\d\dT(?!24)\d\d:\d\d:\d\d)(?:\.(\d+))?Z", re.ASCII)
_MAX_TIME_LENGTH = 64
_WIDTH = len("2026-01-31T09:30:00.000000Z")
_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_DAY = timedelta(days=1)
_TIME_OF_DAY = re.compile(r"\d(:|T)\d|\d ?[ap]m|\d{9}", re.IGNORECASE)


class AmbiguousAgeError(ValueError):
    pass


def now() -> datetime:
    return datetime.now(UTC)


def as_utc(time: datetime) -> datetime:
    """A time without a zone is UTC, so that it means the same on every machine."""
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


def format_time(time: datetime) -> str:
    """Spell a time at a fixed width, so that text order is time order."""
    return as_utc(time).isoformat(timespec="microseconds")[:-6] + "Z"


def shifted(time: str, by: timedelta) -> str:
    """Another time, as `format_time` spells it. It stays within the years 1 to 9999."""
    start = datetime.fromisoformat(time)
    return format_time(start + max(_EARLIEST - start, min(by, _LATEST - start)))


def parse_time(text: str) -> datetime:
    """Read ISO 8601, Unix seconds or milliseconds, or any spelling with only one meaning."""
    text = text.strip()
    if epoch := _EPOCH_NUMBER.fullmatch(text):
        unit = "milliseconds" if len(epoch[1]) > 10 else "seconds"
        return _EPOCH + timedelta(**{unit: float(text)})
    try:
        return as_utc(datetime.fromisoformat(text))
    except ValueError:
        return as_utc(_parse_written_time(text))


def respell_time(text: str) -> str:
    """`format_time(parse_time(text))`, with a short cut for the spelling that most logs use."""
    if match := _ISO_UTC.fullmatch(text):
        try:
            datetime.fromisoformat(text)
        except ValueError:
            pass
        else:
            return text if len(text) == _WIDTH else f"{match[1]}.{match[2] or '':0<6.6}Z"
    return format_time(parse_time(text))


def _parse_written_time(text: str) -> datetime:
    from dateutil import parser

    # dateutil would read `GMT+2` as POSIX does, with the sign reversed.
    text = re.sub(r"(?i)(?:GMT|UTC) ?(?=[+-]\d)", "", text)
    # Reading it twice, with opposite assumptions, shows whether any assumption was needed.
    may_start_with_day = not re.match(r"\d{4}\D", text)
    readings = []
    if len(text) <= _MAX_TIME_LENGTH:
        with suppress(ValueError, ArithmeticError):
            readings = [
                parser.parse(text, default=default, dayfirst=dayfirst, tzinfos=_zone_offset)
                for default, dayfirst in (
                    (datetime(2000, 1, 1, tzinfo=UTC), False),
                    (datetime(2004, 3, 3, tzinfo=UTC), may_start_with_day),
                )
            ]
    if not readings or readings[0].year != readings[1].year:
        raise ValueError("not a date; write it like 2026-01-31 or 2026-01-31T09:30:00Z")
    if as_utc(readings[0]) != as_utc(readings[1]):
        raise ValueError("the day and month are ambiguous; write it like 2026-01-31")
    return readings[0]


def _zone_offset(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError("a zone abbreviation can stand for several offsets")
    return offset or 0


def parse_duration(text: str) -> timedelta:
    """Read `30s`, `10m`, `1h30m`, `7 days` and the like."""
    if (match := _CAPITAL_M.search(text)) and "h" not in text.lower():
        advice = f"write {match[1]}mo for months or {match[1]}min for minutes"
        raise AmbiguousAgeError(f"{match[0]} is ambiguous; {advice}")
    text = text.strip().lower()
    if text.endswith("ms") or not re.fullmatch(f"(?:{_DURATION_PART} ?){{1,5}}", text):
        raise ValueError("not a duration; write it like 30s, 10m, 2h or 7d")
    parts = re.findall(_DURATION_PART, text)
    return sum((timedelta(**{_UNITS[unit]: float(count)}) for count, unit in parts), timedelta())


def parse_time_or_age(text: str) -> datetime:
    """Read a time, or an age that is counted back from now."""
    return _before_now(text) or parse_time(text)


def _before_now(age: str) -> datetime | None:
    """None for what is no age. Months and years are the calendar's, and it ends in the year 1."""
    calendar = _CALENDAR_AGE.fullmatch(age.strip())
    try:
        if not calendar or not calendar[0]:
            return now() - parse_duration(age)
        from dateutil.relativedelta import relativedelta

        months = 12 * int(calendar[1] or 0) + int(calendar[2] or 0)
        return now() - relativedelta(months=months) if months < 12 * (now().year - 1) else _EARLIEST
    except OverflowError:
        return _EARLIEST
    except AmbiguousAgeError:
        raise
    except ValueError:
        return None


def parse_since(text: str) -> datetime:
    """A time beyond either end of the calendar stands for that end."""
    try:
        return parse_time_or_age(text)
    except ValueError:
        with suppress(ValueError):  # Its zone moves it out of the first or the last day.
            return _EARLIEST if datetime.fromisoformat(text.strip()).year == MINYEAR else _LATEST
        raise


def parse_until(text: str) -> datetime:
    """A date alone includes that whole day."""
    end = parse_since(text)
    is_date = end.time() == datetime.min.time() and not _TIME_OF_DAY.search(text)
    return min(end, _LATEST - _DAY) + _DAY if is_date else end


def bounds(
    since: datetime | None, until: datetime | None
) -> tuple[datetime | None, datetime | None]:
    """An end of the calendar is no bound. Raises `ValueError` if no time lies between the two."""
    if since and until and since >= until:
        raise ValueError("it must be before --until")
    return None if since == _EARLIEST else since, None if until == _LATEST else until
