"""Who sent a request. An address is looked at here, and is never stored or logged."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import Scope


class Caller:
    """Behind a proxy that is believed, `address` is the one in `X-Forwarded-For`."""

    __slots__ = ("_headers", "address")

    def __init__(self, scope: Scope) -> None:
        self.address: str = scope["client"][0] if scope.get("client") else ""
        self._headers: dict[bytes, bytes] = dict(scope["headers"])

    def header(self, name: bytes) -> str:
        return self._headers.get(name, b"").decode("latin-1")

    @property
    def host(self) -> str:
        return host_of(self.header(b"host"))

    @property
    def is_local(self) -> bool:
        """Any web page can make a browser call loopback. That shows in `Origin` or in `Host`."""
        urls = self.header(b"origin"), f"//{self.header(b'host') or 'localhost'}"
        try:
            hosts = [urlsplit(url).hostname or "" for url in urls if url]
        except ValueError:
            return False
        return all(map(is_loopback, [self.address, *hosts]))


def host_of(text: str) -> str:
    """The name in a `Host` header or a URL. It is empty if that cannot be read."""
    try:
        return (urlsplit(text if "://" in text else f"//{text}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def is_address(host: str) -> bool:
    try:
        return ip_address(host) is not None
    except ValueError:
        return False


@lru_cache(maxsize=1)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
