"""Sending one event and waiting for its receipt, as `record --to` does."""

import time
from collections.abc import Iterable

import msgspec

from inference_events.records import InferenceEvent
from inference_events.records.errors import InputError, Reason, StoreError, StoreUnavailableError
from inference_events.records.privacy import Privacy
from inference_events.sender.endpoint import Endpoint, Failure

_WAIT_SECONDS = (0.5, 1, 2)
_LONGEST_WAIT_SECONDS = 10


def send_once(endpoint: Endpoint, event: InferenceEvent, names: Iterable[str]) -> None:
    """Every try has the event's id, so it is stored once. `names` go along as clear text."""
    values = event.model_dump(mode="json")
    if by_hash := {Privacy.from_environment().hash(name): name for name in names}:
        values["names"] = by_hash
    lines = [msgspec.json.encode(values)]
    answer = endpoint.post(lines)
    for seconds in _WAIT_SECONDS:
        if isinstance(answer, Failure) and answer.may_pass:
            time.sleep(min(max(seconds, answer.wait_seconds), _LONGEST_WAIT_SECONDS))
            answer = endpoint.post(lines)
    if isinstance(answer, Failure):
        raise (StoreUnavailableError if answer.may_pass else StoreError)(answer.message)
    for rejected in answer.rejections:
        raise InputError(Reason.INVALID_VALUE, "rejected it", rejected.detail).at(endpoint.url)
