"""A page's address. It holds all that the page was asked, so it can be shared and gone back to."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from urllib.parse import parse_qsl, quote, urlencode

from inference_events.records.errors import InferenceEventsError
from inference_events.records.privacy import Privacy
from inference_events.records.text import for_database
from inference_events.records.times import bounds, parse_since, parse_until
from inference_events.reports.display import short_hash
from inference_events.store.filters import Filters

FILTERS = ("game", "release", "platform", "device", "behavior", "model", "since", "until")

_MAX_LENGTH = 200
# A form's `was` is a whole query, in which each character may take twelve.
_LIMITS = {"path": _MAX_LENGTH + len("/behaviors/"), "was": 12 * _MAX_LENGTH * (len(FILTERS) + 1)}
_MODEL_PREFIX = re.compile(r"(?i:(sha256:)?[0-9a-f]*)|unity:.*", re.DOTALL)
_RANDOM_HASH = re.compile(r"(\w+:)?[0-9a-f]{32,}")


class PageError(InferenceEventsError):
    """An address that has no page."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Address:
    """`of` names the game of a page's subject. Unlike the filter `game`, no link passes it on."""

    path: str
    parameters: Mapping[str, str]

    @classmethod
    def parse(cls, path: str, query: str) -> Self:
        """A form also sends its empty fields, which ask for nothing."""
        parameters = {key: value.strip() for key, value in parse_qsl(query) if value.strip()}
        for name, text in {"path": path, **parameters}.items():
            if len(text) > _LIMITS.get(name, _MAX_LENGTH):
                raise _wrong(name, f"it has more than {_MAX_LENGTH} characters")
            if for_database(text) != text:
                raise _wrong(name, "it holds a NUL")
        return cls(path, parameters)

    def __str__(self) -> str:
        return _url(self.path, self.parameters)

    def get(self, name: str) -> str | None:
        return self.parameters.get(name)

    @property
    def chosen(self) -> dict[str, str]:
        """The filters."""
        return {name: value for name, value in self.parameters.items() if name in FILTERS}

    @property
    def kept(self) -> dict[str, str]:
        """What every link passes on: the filters, and a `name` that the store has as a hash."""
        return self.chosen | ({"name": name} if (name := self.get("name")) else {})

    @property
    def asked(self) -> dict[str, str]:
        """All but how far each list is turned, and what the last form has dropped."""
        items = self.parameters.items()
        return {key: text for key, text in items if not key.endswith(("_page", "dropped"))}

    @property
    def cleared(self) -> str:
        return self.here(**dict.fromkeys(FILTERS))

    def day(self, name: str) -> str | None:
        """A parameter, if a field for a date can hold it."""
        return self.get(name) if re.fullmatch(r"\d{4}-\d\d-\d\d", self.get(name) or "") else None

    def to(self, path: str, **changes: str | None) -> str:
        """Another page, under the same filters."""
        return _url(path, self.kept | changes)

    def here(self, **changes: str | None) -> str:
        """This page, asked otherwise. Its lists start from their beginning again."""
        return _url(self.path, self.asked | changes)

    def turned(self, table: str, number: int) -> str:
        page = {f"{table}_page": str(number) if number > 1 else None}
        return f"{_url(self.path, {**self.parameters, **page})}#{table}"

    def page_number(self, table: str) -> int:
        text = self.get(f"{table}_page") or "1"
        if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
            raise _wrong(f"{table}_page", "it is not the number of a page")
        return int(text)

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        """The first is the default."""
        if (value := (self.get(name) or choices[0]).lower()) not in choices:
            raise _wrong(name, f"it is not one of {', '.join(choices)}")
        return value

    def filters(self, privacy: Privacy) -> Filters:
        try:
            times = bounds(self._time("since", parse_since), self._time("until", parse_until))
        except ValueError:
            raise _wrong("since", "it is not before `until`") from None
        model = self.get("model")
        if model and not _MODEL_PREFIX.fullmatch(model):
            raise _wrong("model", "it is not the start of a model's hash")
        return Filters(
            *times,
            behavior=self.get("behavior"),
            model=model and model_prefix(model),
            privacy=privacy,
            game=self.get("game") or self.get("of"),
            release=self.get("release"),
            platform=self.get("platform"),
            device=self.get("device"),
        )

    def _time(self, name: str, parse: Callable[[str], datetime]) -> datetime | None:
        try:
            return parse(self.parameters[name]) if name in self.parameters else None
        except (ValueError, OverflowError) as error:
            raise _wrong(name, str(error)) from None


def model_prefix(text: str) -> str:
    """Unlike `--model`, an address never names a file."""
    return text if text.startswith("unity:") else text.lower()


def in_address(whole_hash: str) -> str:
    """Enough of a hash to tell it from the others. Unity's event may have any text for one."""
    return (_RANDOM_HASH.fullmatch(whole_hash) and short_hash(whole_hash)) or whole_hash


def _url(path: str, parameters: Mapping[str, str | None]) -> str:
    section, slash, subject = path[1:].partition("/")
    query = urlencode({key: value for key, value in parameters.items() if value is not None})
    return f"/{section}{slash}{quote(subject, safe=':')}{'?' if query else ''}{query}"


def _wrong(name: str, cause: str) -> PageError:
    return PageError(400, f"The address has a wrong `{name}`: {cause}. Correct it, or start again.")
