"""Who may write and who may read."""

import hmac
import os
from collections.abc import Iterable
from hashlib import sha256
from typing import Self

from starlette.exceptions import HTTPException

from inference_events.errors import InferenceEventsError
from inference_events.keys import READ_KEY, WRITE_KEY, keys_in
from inference_events.server.callers import Caller


class Keys:
    """Several keys are valid at once, so that one can be replaced while old builds still use it."""

    def __init__(self, keys: Iterable[str]) -> None:
        # Digests have one length, so the time of a comparison does not even tell a key's.
        self.digests = [sha256(key.encode()).digest() for key in keys]

    def __bool__(self) -> bool:
        return bool(self.digests)

    def position(self, caller: Caller) -> int:
        """Of the caller's key among these, from 1. It is 0 if the caller has none of them."""
        scheme, _, key = caller.header(b"authorization").partition(" ")
        offered = sha256(key.strip().encode()).digest()
        matches = [hmac.compare_digest(offered, digest) for digest in self.digests]
        return matches.index(True) + 1 if scheme.lower() == "bearer" and any(matches) else 0


class Access:
    def __init__(self, write_keys: Iterable[str] = (), read_keys: Iterable[str] = ()) -> None:
        self.write_keys, self.read_keys = Keys(write_keys), Keys(read_keys)
        if set(self.write_keys.digests) & set(self.read_keys.digests):
            raise InferenceEventsError(
                f"{READ_KEY} holds a write key, which anyone can take out of a game. "
                "Give it a key of its own."
            )

    @classmethod
    def from_environment(cls) -> Self:
        return cls(*(keys_in(os.environ.get(name, ""), name) for name in (WRITE_KEY, READ_KEY)))

    def check_write(self, caller: Caller) -> int:
        """The position of the caller's key, or 0 where none is needed."""
        if position := self.write_keys.position(caller):
            return position
        if self.write_keys:
            raise _unauthorized("Send the collector's write key as `Authorization: Bearer KEY`.")
        if not caller.is_local:
            raise _unauthorized(f"Until {WRITE_KEY} is set, only its own machine may send here.")
        return 0

    def check_read(self, caller: Caller) -> None:
        if self.read_keys.position(caller):
            return
        if self.read_keys:
            raise _unauthorized("Send the collector's read key as `Authorization: Bearer KEY`.")
        if self.write_keys or not caller.is_local:
            raise _unauthorized(f"Nothing can be read here until {READ_KEY} is set.")


def _unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
