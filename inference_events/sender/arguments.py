"""Checks a call's arguments, so that its caller hears of a bad one, and not a log."""

import operator
import re
from contextlib import suppress
from math import inf
from typing import Any, get_args

from inference_events.records.base import MAX_KEY_LENGTH
from inference_events.records.errors import InputError, Reason
from inference_events.records.health import MAX_DECISIONS, FailureReason
from inference_events.records.privacy import Privacy
from inference_events.wire.decoder import Decoder

_NAME = re.compile(rf"[^\x00\ud800-\udfff]{{1,{MAX_KEY_LENGTH}}}")


def wrong(problem: str, advice: str, culprit: str = "") -> InputError:
    return InputError(Reason.INVALID_VALUE, problem, advice, culprit)


def check_use(event: bytes) -> None:
    try:
        Decoder(Privacy(), {}).read(event)
    except InputError as error:
        problem = error.problem.replace("is not a valid event", "An argument is not valid")
        raise wrong(problem, "Change it in this call, or in the call of `Sender`.") from error


def check_reason(reason: object) -> None:
    if reason not in get_args(FailureReason):
        advice = f"Give one of {', '.join(get_args(FailureReason))}."
        raise wrong("A failure has no such reason", advice, repr(reason))


def as_name(name: object) -> str:
    if isinstance(name, str) and (plain := _NAME.fullmatch(name)):
        return plain[0]
    advice = f"Give a text of 1 to {MAX_KEY_LENGTH} characters, without NUL."
    raise wrong("An outcome's name is not valid", advice)


def as_number(value: Any) -> float:
    try:
        with suppress(TypeError, ValueError, RuntimeError):  # The last is PyTorch's.
            if not isinstance(value, str | bytes):
                return float(value)
    except OverflowError:
        return inf
    advice = "Give one number or a bool for each episode."
    raise wrong("An outcome's value is not a number", advice, type(value).__name__)


def as_size(value: Any) -> int:
    with suppress(TypeError):
        if 0 <= (size := operator.index(value)) <= MAX_DECISIONS:
            return size
    advice = "Give how many values one agent observes, such as `len(observation)`."
    raise wrong("observation_size is not a whole number of 0 or more", advice)
