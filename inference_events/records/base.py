"""Field types whose limits both databases can keep, and the base of every record."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from inference_events.records.errors import InputError, Reason
from inference_events.records.times import as_utc, parse_time

MAX_TEXT_LENGTH = 4096
MAX_KEY_LENGTH = 200
MAX_COUNT = 2**48  # Leaves room for sums in a 64-bit column.
MAX_RANK = 16
MAX_ITEMS = 1000  # Unity's own limit on the elements of an event.

_T = TypeVar("_T")


def _refuse_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character, which Postgres cannot store")
    return text


def _sort_keys(mapping: dict[str, _T]) -> dict[str, _T]:
    return dict(sorted(mapping.items()))


def _read_time(value: object) -> object:
    return parse_time(str(value)) if isinstance(value, str | int | float) else value


def _as_label_value(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


def _as_tag(value: object) -> object:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return str(value) if is_number else None if value == "" else value


Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_refuse_nul)]
Key = Annotated[str, Field(min_length=1, max_length=MAX_KEY_LENGTH), AfterValidator(_refuse_nul)]
# A release, a platform or a session id. A build number counts as text, and "" as not known.
Tag = Annotated[Key | None, BeforeValidator(_as_tag)]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
# A digest from `ids`.
Id = Annotated[int, Field(ge=0, lt=2**63)]
Shape = Annotated[tuple[Count | None, ...], Field(max_length=MAX_RANK)]
Items = Annotated[tuple[_T, ...], Field(max_length=MAX_ITEMS)]
Mapping = Annotated[dict[Key, _T], Field(max_length=MAX_ITEMS), AfterValidator(_sort_keys)]
Labels = Mapping[Annotated[Text, BeforeValidator(_as_label_value)]]
Time = Annotated[datetime, BeforeValidator(_read_time), AfterValidator(as_utc)]
# ML-Agents before 2.0.1 hashed names to 32 digits.
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{32}([0-9a-f]{32})?$")]


class Record(BaseModel):
    # Deferred, because a command uses few of the records and building each takes milliseconds.
    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())


def lowered(value: object) -> object:
    """People type a choice in any letter case, and C# and PowerShell print hashes in capitals."""
    return value.strip().lower() if isinstance(value, str) else value


def fold_key(key: str) -> str:
    """Make `BranchSizes`, `branchSizes` and `branch_sizes` one key."""
    return key.lower().replace("_", "").replace("-", "")


class Lenient(Record):
    """A record that other people write: a key may be in any letter case."""

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.keys() <= cls.__pydantic_fields__.keys():
            return data
        return dict(zip(_field_names(cls, *data), data.values(), strict=True))


@lru_cache(maxsize=256)
def _field_names(record: type[Record], *keys: object) -> list[object]:
    known = {fold_key(name): name for name in record.__pydantic_fields__}
    return [known.get(fold_key(str(key)), key) for key in keys]


@contextmanager
def validating(what: str, advice: str) -> Iterator[None]:
    """Turn a failed validation into an `InputError` that names the fields but not their values."""
    try:
        yield
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)
        described = "; ".join(_describe(fault["loc"], fault["msg"]) for fault in faults[:3])
        more = f"; and {len(faults) - 3} more" if len(faults) > 3 else ""
        problem = f"is not a valid {what} ({described}{more})"
        raise InputError(Reason.INVALID_VALUE, problem, advice) from error


def _describe(location: tuple[int | str, ...], message: str) -> str:
    message = message.removeprefix("Value error, ")
    field = ".".join(repr(part).strip("'")[:40] for part in location)
    return f"{field}: {message}" if field else message
