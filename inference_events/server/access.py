"""Who may write and who may read."""

import hmac
import os
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple, Self

from starlette.exceptions import HTTPException

from inference_events.records.errors import InferenceEventsError
from inference_events.records.keys import READ_KEY, RECORD_KEY, WRITE_KEY, keys_in
from inference_events.server.callers import Caller, is_address


class Keys:
    """Several keys are valid at once, so that one can be replaced while old builds still use it."""

    def __init__(self, variable: str) -> None:
        keys = keys_in(os.environ.get(variable, ""), variable)
        # Digests have one length, so the time of a comparison does not even tell a key's.
        self.digests = [sha256(key.encode()).digest() for key in keys]

    def __bool__(self) -> bool:
        return bool(self.digests)

    def position(self, key: str) -> int:
        """Of a key among these, from 1. It is 0 if it is none of them."""
        offered = sha256(key.strip().encode()).digest()
        matches = [hmac.compare_digest(offered, digest) for digest in self.digests]
        return matches.index(True) + 1 if any(matches) else 0


class Pass(NamedTuple):
    """`key` says which key it was, for the metrics. Anyone can have a player's."""

    key: str
    is_player: bool


class Access:
    """`hosts` are the names by which the pages may be called, beside `localhost`."""

    def __init__(
        self, write_keys: Keys, record_keys: Keys, read_keys: Keys, hosts: Iterable[str]
    ) -> None:
        self._hosts = {"localhost", *hosts}
        self.write_keys, self.record_keys, self.read_keys = write_keys, record_keys, read_keys
        for name, secret in ((RECORD_KEY, record_keys), (READ_KEY, read_keys)):
            if set(write_keys.digests) & set(secret.digests):
                raise InferenceEventsError(
                    f"{name} holds a write key, which anyone can take out of a game. "
                    "Give it a key of its own."
                )

    @classmethod
    def from_environment(cls, hosts: Iterable[str]) -> Self:
        return cls(Keys(WRITE_KEY), Keys(RECORD_KEY), Keys(READ_KEY), hosts)

    @property
    def needs_key_to_send(self) -> bool:
        return bool(self.write_keys or self.record_keys)

    def check_write(self, caller: Caller) -> Pass:
        key = _credential(caller, "bearer")
        if position := self.write_keys.position(key):
            return Pass(str(position), is_player=True)
        if position := self.record_keys.position(key):
            return Pass(f"record-{position}", is_player=False)
        if self.needs_key_to_send:
            raise _unauthorized(
                "Send the collector's write key, or its record key, as `Authorization: Bearer KEY`."
            )
        if not caller.is_local:
            raise _unauthorized(f"Until {WRITE_KEY} is set, only its own machine may send here.")
        return Pass("0", is_player=False)

    def check_read(self, caller: Caller) -> None:
        if self.read_keys.position(_credential(caller, "bearer") or _password(caller)):
            return
        if self.read_keys:
            raise _unauthorized(
                "Give the collector's read key. In a browser it is the password, with any user "
                "name. A program sends `Authorization: Bearer KEY`.",
                'Basic realm="inference-events"',
            )
        if self.needs_key_to_send or not caller.is_local:
            raise _unauthorized(f"Nothing can be read here until {READ_KEY} is set.")

    def check_host(self, caller: Caller) -> None:
        """Any site can point a name of its own at this machine, but not an IP address."""
        if caller.host not in self._hosts and not is_address(caller.host):
            advice = "If that name is yours, start `serve` with `--allow-host` and the name."
            raise HTTPException(400, f"The pages are not served under this host name. {advice}")


def _credential(caller: Caller, wanted: str) -> str:
    scheme, _, text = caller.header(b"authorization").partition(" ")
    return text if scheme.lower() == wanted else ""


def _password(caller: Caller) -> str:
    """A browser cannot be made to send a bearer token, and asks for this by itself."""
    with suppress(ValueError):
        return b64decode(_credential(caller, "basic")).decode().partition(":")[2]
    return ""


def _unauthorized(detail: str, schemes: str = "Bearer") -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": schemes})
