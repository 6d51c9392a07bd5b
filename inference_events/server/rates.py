"""How fast each client may send, without keeping anyone's address."""

import secrets
import time
from array import array
from ipaddress import ip_address

from xxhash import xxh3_64_intdigest

_MINUTE = 60
_LEAST_EVENTS = 10  # What a request costs, however small it is.
# Clients share a slot if their hashes meet. So memory is fixed, and a slot names nobody.
_SLOTS = 2**18


class Rates:
    """A client may spend a minute's allowance at once, and then has to wait as it refills."""

    def __init__(self, per_minute: int) -> None:
        self._seconds_each = _MINUTE / per_minute
        self._paid_off_at = array("d", [float("-inf")]) * _SLOTS
        self._seed = secrets.randbits(64)

    def slot_of(self, address: str) -> int:
        return xxh3_64_intdigest(_network_of(address), self._seed) % _SLOTS

    def seconds_to_wait(self, slot: int, now: float) -> float:
        return max(0, self._paid_off_at[slot] - now - _MINUTE)

    def charge(self, slot: int, events: int, now: float) -> None:
        self._paid_off_at[slot] = max(self._paid_off_at[slot], now) + events * self._seconds_each


class Bill:
    """What a request has cost its client so far. It pays as it goes, also if it is refused."""

    def __init__(self, rates: Rates | None, slot: int) -> None:
        self._rates, self._slot, self._events = rates, slot, 0
        self.raise_to(_LEAST_EVENTS)

    def raise_to(self, events: int) -> None:
        if self._rates and events > self._events:
            self._rates.charge(self._slot, events - self._events, time.monotonic())
            self._events = events


def _network_of(address: str) -> bytes:
    """A home has a whole /64 of IPv6, and could use a new address of it for each request."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return b""
    return (getattr(parsed, "ipv4_mapped", None) or parsed).packed[:8]
