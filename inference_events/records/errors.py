"""Every failure that is the input's or the store's fault. Anything else is a bug of ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from os import PathLike, fspath
from typing import Self


class Reason(StrEnum):
    """Why an input was refused. Stored in `rejections.reason`."""

    UNREADABLE = "unreadable"
    EMPTY = "empty"
    LFS_POINTER = "lfs-pointer"
    UNSUPPORTED_FORMAT = "unsupported-format"
    CORRUPT = "corrupt"
    ENCODING = "encoding"
    TOO_LARGE = "too-large"
    EXTERNAL_WEIGHTS = "external-weights"
    INVALID_JSON = "invalid-json"
    INVALID_VALUE = "invalid-value"
    CONFLICT = "conflict"
    MODEL_MISSING = "model-missing"
    CYCLE = "cycle"
    CRASH = "crash"
    OVER_QUOTA = "over-quota"
    AMBIGUOUS = "ambiguous"
    NEEDS_RECORD_KEY = "needs-record-key"


class InferenceEventsError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(InferenceEventsError):
    """An input was refused.

    `problem` and `advice` may be stored, so they never hold a name or a path. What the user
    must see of those goes into `path` and `culprit`.
    """

    def __init__(self, reason: Reason, problem: str, advice: str, culprit: str = "") -> None:
        super().__init__(reason, problem, advice, culprit)
        self.reason = reason
        self.problem = problem
        self.advice = advice
        self.culprit = culprit
        self.path: str | None = None
        self.line: int | None = None

    @classmethod
    def unreadable(cls, error: OSError) -> Self:
        advice = "Check the path and its permissions."
        return cls(Reason.UNREADABLE, f"cannot be read ({error.strerror})", advice)

    @classmethod
    def not_utf8(cls) -> Self:
        return cls(
            Reason.ENCODING,
            "is not UTF-8 text (Windows PowerShell writes UTF-16 by default)",
            "Save it as UTF-8, for example with `Out-File -Encoding utf8`.",
        )

    def at(self, path: str | PathLike[str], line: int | None = None) -> Self:
        """Say where the fault is, unless a deeper reader already has."""
        if self.path is None:
            self.path = fspath(path)
            self.line = line or self.line
        return self

    def detail(self, *, with_names: bool = True) -> str:
        culprit = f": {self.culprit}" if self.culprit and with_names else ""
        return f"{self.problem}{culprit}. {self.advice}"

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        return f"{self.path}{line}: {self.detail()}" if self.path else self.detail()


class QueryError(InferenceEventsError):
    """The database refused the user's SQL."""


class StoreError(InferenceEventsError):
    """The store cannot be used as it is, and trying later will not help."""


class StoreUnavailableError(StoreError):
    """The store is unreachable, full or busy. Try later."""


class ArchiveUnavailableError(StoreUnavailableError):
    """The archive is unavailable. What needs no archived event still works."""


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[None]:
    """Turn whatever goes wrong while `path` is read into an `InputError` that names it."""
    try:
        yield
    except InputError as error:
        error.at(path)
        raise
    except OSError as error:
        raise InputError.unreadable(error).at(path) from error
    except UnicodeDecodeError as error:
        raise InputError.not_utf8().at(path) from error
