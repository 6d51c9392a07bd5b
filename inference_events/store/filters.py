"""Which events a report or an export is about."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from inference_events.privacy import Privacy, bare_behavior
from inference_events.times import format_time

# Any shorter, and a name such as `Bee` would match hashes by chance.
_HASH_PREFIX = re.compile(r"[0-9a-fA-F]{6,64}")

Condition = tuple[str, dict[str, object]]


@dataclass(frozen=True)
class Filters:
    """An event must meet all that is given. `since` is included and `until` is not.

    `behavior` is a name, hashed under `privacy`, or the start of a hash. `model` is the start
    of a hash. Each condition comes with its parameters, and is `1 = 1` if nothing is asked.
    """

    since: datetime | None = None
    until: datetime | None = None
    behavior: str | None = None
    model: str | None = None
    origin: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    privacy: Privacy = field(default_factory=Privacy.from_environment)

    @property
    def has_times(self) -> bool:
        return self.since is not None or self.until is not None

    def where(self) -> Condition:
        """All the filters, as a condition on the `events` view."""
        return _all(self.where_time(), self.where_profile())

    def where_time(self, first: str = "occurred_at", last: str | None = None) -> Condition:
        """The time in column `first`, or some of the span up to `last`, is within the filters."""
        return self._between(last or first, first)

    def where_within(self) -> Condition:
        """All of the span from `first_seen` to `last_seen` is within the filters."""
        return self._between("first_seen", "last_seen")

    def where_profile(self) -> Condition:
        """All but the times, as a condition on the `events` or the `profiles` view."""
        parts = [self.where_behavior()]
        if self.model is not None:
            parts.append(_starts("model_hash", "model", self.model))
        if self.origin is not None:
            parts.append(("origin = :origin", {"origin": self.origin}))
        for n, (key, value) in enumerate(self.labels.items(), 1):
            having = f"SELECT profile_id FROM profile_labels WHERE key = :key{n}"
            # Without the +, SQLite expects few rows and joins them to others in a nested loop.
            sql = f"+profile_id IN ({having} AND value = :value{n})"
            parts.append((sql, {f"key{n}": key, f"value{n}": value}))
        return _all(*parts)

    def where_behavior(self) -> Condition:
        if self.behavior is None:
            return _all()
        named = "behavior_hash = :behavior"
        values: dict[str, object] = {"behavior": self.privacy.hash(bare_behavior(self.behavior))}
        if not _HASH_PREFIX.fullmatch(self.behavior):
            return named, values
        starts, prefix = _starts("behavior_hash", "behavior_prefix", self.behavior.lower())
        return f"({named} OR {starts})", values | prefix

    def _between(self, not_before: str, before: str) -> Condition:
        parts: list[Condition] = []
        if self.since:
            parts.append((f"{not_before} >= :since", {"since": format_time(self.since)}))
        if self.until:
            parts.append((f"{before} < :until", {"until": format_time(self.until)}))
        return _all(*parts)


def among(column: str, values: Iterable[object]) -> Condition:
    """`column` is one of the values. Postgres takes no empty list, so NULL stands for one."""
    parameters = {f"{column}{n}": value for n, value in enumerate(values)}
    return f"{column} IN ({', '.join(f':{name}' for name in parameters) or 'NULL'})", parameters


def _starts(column: str, parameter: str, prefix: str) -> Condition:
    # LIKE has wildcards, and ignores letter case on SQLite alone.
    return f"substr({column}, 1, {len(prefix)}) = CAST(:{parameter} AS text)", {parameter: prefix}


def _all(*conditions: Condition) -> Condition:
    sql = " AND ".join(sql for sql, parameters in conditions if parameters)
    return sql or "1 = 1", {k: v for _, parameters in conditions for k, v in parameters.items()}
