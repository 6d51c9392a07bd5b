"""How fast each client may send, and how much in a day, without keeping anyone's address."""

import secrets
import threading
import time
from array import array
from ipaddress import ip_address

from xxhash import xxh3_64_intdigest

_MINUTE, _DAY = 60, 86_400
_LEAST_EVENTS = 10  # What a request costs, however small it is.
# Clients share a slot if their hashes meet. So memory is fixed, and a slot names nobody.
_SLOTS = 2**18
# It may be a proxy that does not say whom it speaks for.
_CLIENTS_ON_LOOPBACK = 200


class Rates:
    """A client may spend a minute's allowance at once, and then has to wait as it refills."""

    def __init__(self, per_minute: int) -> None:
        self._seconds_each = _MINUTE / per_minute
        self._paid_off_at = array("d", [float("-inf")]) * _SLOTS
        self._seed = secrets.randbits(64)

    def slot_of(self, address: str) -> int:
        return xxh3_64_intdigest(_network_of(address), self._seed) % _SLOTS

    def seconds_to_wait(self, slot: int, now: float, but_for: int = 0) -> float:
        return max(0, self._paid_off_at[slot] - but_for * self._seconds_each - now - _MINUTE)

    def charge(self, slot: int, events: int, now: float) -> None:
        self._paid_off_at[slot] = max(self._paid_off_at[slot], now) + events * self._seconds_each


class Quotas:
    """The bytes that each client has added on this UTC day."""

    def __init__(self, bytes_per_day: int) -> None:
        self._bytes_per_day = bytes_per_day
        self._day, self._used = 0, array("q")
        self._lock = threading.Lock()  # Late events have a writer of their own.

    def spend(self, slot: int | None, size_bytes: int) -> bool:
        """False, and nothing is spent, if that is more than is left. None stands for loopback."""
        place, clients = (_SLOTS, _CLIENTS_ON_LOOPBACK) if slot is None else (slot, 1)
        with self._lock:
            if (day := int(time.time() // _DAY)) != self._day:
                self._day, self._used = day, array("q", [0]) * (_SLOTS + 1)
            if is_left := self._used[place] + size_bytes <= clients * self._bytes_per_day:
                self._used[place] += size_bytes
        return is_left


class Bill:
    """What a request has cost its client so far. It pays as it goes, also if it is refused."""

    def __init__(self, rates: Rates, slot: int | None) -> None:
        self._rates, self.slot, self._events = rates, slot, 0

    def seconds_to_wait(self) -> float:
        """What the client's other requests have taken past its rate."""
        if self.slot is None:
            return 0
        return self._rates.seconds_to_wait(self.slot, time.monotonic(), self._events)

    def raise_to(self, events: int) -> None:
        if self.slot is not None and (events := max(events, _LEAST_EVENTS)) > self._events:
            self._rates.charge(self.slot, events - self._events, time.monotonic())
            self._events = events


def _network_of(address: str) -> bytes:
    """A home has a whole /64 of IPv6, and could use a new address of it for each request."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return b""
    return (getattr(parsed, "ipv4_mapped", None) or parsed).packed[:8]
