"""Where notices go. A URL holds a token or a password, so no message and no table has one."""

import logging
import os
import re
from typing import NamedTuple

from inference_events.records.errors import InferenceEventsError
from inference_events.records.ids import digest

VARIABLE = "INFERENCE_EVENTS_NOTIFY"
TIMEOUT_SECONDS = 30

# A comma also parts the addresses within one mail URL.
_BETWEEN = re.compile(r"[\s,]+(?=[\w+.-]+://)")

logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # It would quote parts of a URL.


class Receiver(NamedTuple):
    id: int
    name: str
    url: str

    def __repr__(self) -> str:
        return self.name

    def send(self, title: str, text: str, *, is_resolved: bool) -> bool:
        """Whether it has taken the message."""
        import apprise

        # A redirect would turn the message into an empty request, which then succeeds.
        asset = apprise.AppriseAsset(http_redirects=False, app_id="inference-events")
        kind = apprise.NotifyType.SUCCESS if is_resolved else apprise.NotifyType.WARNING
        sent = apprise.Apprise(self.url, asset).notify(
            text, title, kind, apprise.NotifyFormat.TEXT, timeout=TIMEOUT_SECONDS
        )
        return bool(sent)


def receivers() -> list[Receiver]:
    """Those of the environment."""
    if not (text := os.environ.get(VARIABLE, "").strip(" \t\r\n,")):
        return []
    try:
        from apprise import Apprise
    except ModuleNotFoundError:
        raise InferenceEventsError(
            f"{VARIABLE} needs the extra inference-events[notify]. "
            'In the checkout, run `pip install ".[notify]"`.'
        ) from None
    found = []
    for number, given in enumerate(dict.fromkeys(_BETWEEN.split(text)), 1):
        # Apprise knows the web addresses of services such as Slack. Any other is a plain webhook.
        for url in (given, _as_webhook(given)):
            if service := Apprise.instantiate(url):
                found.append(Receiver(digest(given), f"URL {number} ({service.service_name})", url))
                break
        else:
            raise InferenceEventsError(
                f"{VARIABLE}: URL {number} cannot be read. Give a webhook's https:// address, or "
                "a URL as Apprise spells it."
            )
    return found


def _as_webhook(url: str) -> str:
    """Apprise takes a URL's parameters for its own options, unless they start with a minus."""
    if not url.lower().startswith(("http://", "https://")):
        return url
    address, mark, query = url[len("http") :].partition("?")
    return f"json{address}{mark}" + re.sub(r"[^&]+", r"-\g<0>", query)
