"""A component's fields, with its instances' overrides applied."""

import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from inference_events.projects.unity.documents import parse_body
from inference_events.records.base import MAX_ITEMS
from inference_events.records.errors import InputError, Reason

_ENTRY_KEYS = ("propertyPath", "value", "objectReference")


class Override(NamedTuple):
    property_path: str
    value: str
    reference: dict[str, Any]

    @classmethod
    def of(cls, entry: bytes) -> "Override":
        """`entry` is one item of an instance's `m_Modifications`."""
        match parse_body(b"Changes:\n  items:\n" + entry).get("items"):
            case [dict(fields)]:
                path, value, reference = map(fields.get, _ENTRY_KEYS)
                reference = reference if isinstance(reference, dict) else {}
                return cls(str(path), str(value or ""), reference)
        return cls("", "", {})

    @property
    def has_old_name(self) -> bool:
        field = self.property_path.partition(".Array.")[0].rpartition(".")[2]
        return field.removeprefix("m_")[:1].islower()


@lru_cache(maxsize=4096)
def field_key(path: str) -> str:
    """Old field names differ from the current ones only in `m_` and letter case."""
    return re.sub(r"(^|\.)m_", r"\1", path).lower()


class Fields:
    """Paths are dotted and without `m_`, such as `BrainParameters.VectorObservationSize`."""

    def __init__(self, body: bytes, entries: tuple[bytes, ...] = ()) -> None:
        self._saved = parse_body(body)
        self._values = dict(_flatten(self._saved))
        # Unity leaves an override under a field's old name beside the one that replaced it.
        for override in sorted(map(Override.of, entries), key=lambda item: not item.has_old_name):
            key = field_key(override.property_path)
            self._values[key] = override.value
            if self.has(f"{key}.fileID") or override.reference.get("guid"):
                self._values[f"{key}.guid"] = override.reference.get("guid", "")
                self._values[f"{key}.fileid"] = override.reference.get("fileID", "")

    def has(self, path: str) -> bool:
        return path.lower() in self._values

    def names(self) -> list[str]:
        return [name.removeprefix("m_") for name in self._saved]

    def spellings(self, key: str) -> set[str]:
        return {name for name in self._saved if field_key(name) == key}

    def has_below(self, path: str) -> bool:
        return any(key.startswith(f"{path.lower()}.") for key in self._values)

    def guids(self) -> Iterator[tuple[str, str]]:
        """Each asset that a field or a list in it refers to, with that field's key."""
        for key, value in self._values.items():
            if key.endswith(".guid") and ".array." not in key and value:
                yield key.partition(".")[0], str(value)
            elif isinstance(value, list):
                saved = [item.get("guid", "") if isinstance(item, dict) else "" for item in value]
                for index in range(self.length(key)):
                    item = f"{key}.array.data[{index}]"
                    old = saved[index] if index < len(saved) else ""
                    if guid := self.guid(item) if self.has(item) else old:
                        yield key.partition(".")[0], str(guid)

    def text(self, path: str, default: str = "") -> str:
        value = self._values.get(path.lower(), default)
        return value if isinstance(value, str) else default

    def guid(self, path: str) -> str:
        return self.text(f"{path}.guid")

    def number(self, path: str, default: int = 0) -> int:
        text = self.text(path) or str(default)
        if not re.fullmatch(r"-?[0-9]{1,10}", text):
            raise _invalid(path, "a whole number")
        return int(text)

    def length(self, path: str, saved_length: int | None = None) -> int:
        saved = self._values.get(path.lower())
        if saved_length is None:
            saved_length = len(saved) if isinstance(saved, list) else 0
        length = self.number(f"{path}.Array.size", saved_length)
        if not 0 <= length <= MAX_ITEMS:
            raise _invalid(path, f"a list of at most {MAX_ITEMS:,} items")
        return length

    def texts(self, path: str) -> tuple[str, ...]:
        value = self._values.get(path.lower())
        saved = list(map(str, value)) if isinstance(value, list) else []
        length = self.length(path)
        saved += (saved[-1:] or [""]) * (length - len(saved))
        return tuple(self.text(f"{path}.Array.data[{i}]", saved[i]) for i in range(length))

    def numbers(self, path: str) -> list[int]:
        """An int array is saved as hex, and overridden item by item in decimal."""
        try:
            saved = [item for (item,) in struct.iter_unpack("<i", bytes.fromhex(self.text(path)))]
        except (ValueError, struct.error):
            raise _invalid(path, "a list of whole numbers") from None
        length = self.length(path, len(saved))
        saved += (saved[-1:] or [0]) * (length - len(saved))  # As the Inspector grows an array.
        return [self.number(f"{path}.Array.data[{i}]", saved[i]) for i in range(length)]


def _flatten(mapping: dict[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    items = []
    for name, value in mapping.items():
        key = prefix + field_key(name)
        items += _flatten(value, f"{key}.") if isinstance(value, dict) else [(key, value)]
    return items


def _invalid(path: str, expected: str) -> InputError:
    problem = f"has a component whose {path} is not {expected}"
    return InputError(Reason.INVALID_VALUE, problem, "Set it again in the Inspector.")
