"""Sends each model use once per session, and again after a swap."""

from collections import Counter, defaultdict

# Code that reports two models of one behavior in turn would otherwise never stop sending.
MAX_REPEATS = 5

# A model file's hash and a device.
Use = tuple[str, str | None]


class Session:
    def __init__(self) -> None:
        self._current: dict[str, Use] = {}
        self._sent: dict[str, Counter[Use]] = defaultdict(Counter)

    def is_news(self, behavior: str, use: Use) -> bool:
        return self._current.get(behavior) != use and self._sent[behavior][use] < MAX_REPEATS

    def note(self, behavior: str, use: Use) -> None:
        self._sent[behavior][use] += self._current.get(behavior) != use
        self._current[behavior] = use
