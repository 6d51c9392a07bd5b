"""The keys of a collector, as the environment gives them to it and to its senders."""

import re

from inference_events.records.errors import InferenceEventsError

WRITE_KEY = "INFERENCE_EVENTS_WRITE_KEY"
RECORD_KEY = "INFERENCE_EVENTS_RECORD_KEY"
READ_KEY = "INFERENCE_EVENTS_READ_KEY"


def keys_in(text: str, source: str) -> list[str]:
    """Keys are parted by commas, the newest first. No message may quote one."""
    keys = [key.strip() for key in text.split(",") if key.strip()]
    if not all(re.fullmatch(r"[!-~]+", key) for key in keys):
        raise InferenceEventsError(
            f"{source} cannot go into an HTTP header. Use ASCII letters, digits and signs, with "
            "no spaces, and put a comma between two keys."
        )
    return keys
