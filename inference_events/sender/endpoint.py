"""One request to a collector, and what its answer means."""

import gzip
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec

from inference_events.files.limits import MIB
from inference_events.records.errors import InferenceEventsError
from inference_events.records.keys import RECORD_KEY, WRITE_KEY, keys_in
from inference_events.records.times import format_time, now
from inference_events.wire.receipt import PATH, Receipt

_TIMEOUT_SECONDS = 30
_LONGEST_WAIT_SECONDS = 3600
_ADVICE = {
    401: f"Set {RECORD_KEY} to the collector's record key, or only {WRITE_KEY} to its write key.",
    **dict.fromkeys((301, 302, 307, 308), "Give the URL that it leads to, such as its https one."),
    **dict.fromkeys((404, 405), "Check the URL."),
}


class Failure(NamedTuple):
    """The events may or may not be stored. `status` is None where no answer came."""

    message: str
    status: int | None = None
    wait_seconds: int = 0

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status in (408, 429) or self.status >= 500


class _NoRedirects(HTTPRedirectHandler):
    """Python would follow one without the events, and take the key along."""

    def redirect_request(self, *_: object) -> None:
        return None


class Endpoint:
    """`url` is the collector's, with or without `/v1/events`. The key is by default the first of
    `INFERENCE_EVENTS_RECORD_KEY`, or else of `INFERENCE_EVENTS_WRITE_KEY`.
    """

    def __init__(self, url: str, key: str | None = None) -> None:
        self.url = _checked(url.strip()).rstrip("/").removesuffix(PATH) + PATH
        name = RECORD_KEY if os.environ.get(RECORD_KEY, "").strip() else WRITE_KEY
        given = (os.environ.get(name, ""), name) if key is None else (key, "The key")
        self._headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
        if keys := keys_in(*given):
            self._headers["Authorization"] = f"Bearer {keys[0]}"
        self._opener = build_opener(_NoRedirects)

    def post(self, events: Sequence[bytes]) -> Receipt | Failure:
        headers = self._headers | {"Sent-At": format_time(now()), "User-Agent": "inference-events"}
        request = Request(self.url, gzip.compress(b"\n".join(events)), headers)
        try:
            with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
                answer = response.read(MIB)
        except HTTPError as error:
            with error:
                return self._refused(error)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            return Failure(
                f"{self.url}: cannot be reached ({cause}). Check the URL and the server."
            )
        # A hotel's login page also says 200, so only a receipt for every event counts.
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            receipt = msgspec.json.decode(answer, type=Receipt)
            if receipt.stored + receipt.duplicate + receipt.rejected == len(events):
                return receipt
        return Failure(f"{self.url}: did not answer as a collector does. Check the URL.", 200)

    def _refused(self, error: HTTPError) -> Failure:
        advice = _ADVICE.get(error.code, "")
        with suppress(OSError, HTTPException, ValueError, LookupError, TypeError):
            advice = advice or str(msgspec.json.decode(error.read(4096))["detail"])
        wait = re.fullmatch(r"[0-9]{1,9}", error.headers.get("Retry-After", ""))
        seconds = min(int(wait[0]), _LONGEST_WAIT_SECONDS) if wait else 0
        return Failure(f"{self.url}: answered {error.code}. {advice}".strip(), error.code, seconds)


def _checked(url: str) -> str:
    """No message quotes it, since it may hold a password."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = re.fullmatch(r"[!-~]+", url) and not re.search("[@?#]", url)
        if is_plain and parts.scheme in ("http", "https") and parts.port != 0 and parts.hostname:
            parts.hostname.encode("idna")
            return url
    raise InferenceEventsError(
        "The collector's URL cannot be read. Write it like https://events.example.com, and put "
        f"its key into {RECORD_KEY}."
    )
