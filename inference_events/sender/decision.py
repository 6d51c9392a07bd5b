"""One run of a model, as a `with` block."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, Self

from inference_events.sender.finite import is_finite


class Decision:
    """Set `output` to have it checked for NaN and infinities. It is never sent."""

    __slots__ = ("_on_end", "_on_error", "_start", "output")

    def __init__(
        self, on_end: Callable[[float, bool | None], None], on_error: Callable[[], None]
    ) -> None:
        self._on_end, self._on_error = on_end, on_error
        self.output: Any = None

    def __enter__(self) -> Self:
        self._start = perf_counter()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        milliseconds = (perf_counter() - self._start) * 1000
        if kind is None:
            self._on_end(milliseconds, None if self.output is None else is_finite(self.output))
        elif issubclass(kind, Exception):  # Ctrl+C or a cancelled task is not the model's fault.
            self._on_error()
