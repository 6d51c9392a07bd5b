"""Setting aside the findings that the settings file ignores."""

import os
from collections.abc import Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from inference_events.checks.results import CheckResult, worst_first
from inference_events.files.settings_file import Ignore
from inference_events.records import Finding, IgnoredFinding
from inference_events.records.errors import InputError, Reason


class Ignores:
    """Paths count from `folder`, and match in any letter case."""

    def __init__(self, ignores: Sequence[Ignore], folder: Path) -> None:
        self._folder = folder
        self._specs = {item: _spec(item.path) if item.path else None for item in ignores}
        self.unused = list(self._specs)

    def applied(self, results: Sequence[CheckResult]) -> list[CheckResult]:
        """An ignore that matches an old finding is still in use."""
        return worst_first(map(self._applied, results))

    def _applied(self, result: CheckResult) -> CheckResult:
        reasons = {item: self._reason(result, item) for item in result.all_findings}
        update = {
            "findings": tuple(item for item in result.findings if not reasons[item]),
            "old_findings": tuple(item for item in result.old_findings if not reasons[item]),
            "ignored_findings": tuple(
                IgnoredFinding(**dict(item), reason=why) for item, why in reasons.items() if why
            ),
        }
        return result.model_copy(update=update)

    def _reason(self, result: CheckResult, finding: Finding) -> str | None:
        matching = [item for item in self._specs if self._matches(item, result, finding)]
        self.unused = [item for item in self.unused if item not in matching]
        return matching[0].reason if matching else None

    def _matches(self, ignore: Ignore, result: CheckResult, finding: Finding) -> bool:
        code = ignore.code and ignore.code.lower().replace("_", "-")
        fingerprint = ignore.fingerprint and ignore.fingerprint.lower()
        if code not in (None, finding.code) or fingerprint not in (None, finding.fingerprint):
            return False
        spec = self._specs[ignore]
        if spec is None:
            return True
        places = [place.location for place in result.places]
        # A fault that other scenes share is not one of the ignored file alone.
        is_shared = finding.file in places
        own = [] if is_shared else [finding.file]
        return any(self._covers(spec, file) for file in (*own, result.model)) or bool(
            places and all(self._covers(spec, place) for place in places)
        )

    def _covers(self, spec: GitIgnoreSpec, file: str | None) -> bool:
        path = Path(os.path.realpath(file)) if file else None
        if path is None or not path.is_relative_to(self._folder) or not path.exists():
            return False
        return spec.match_file(path.relative_to(self._folder).as_posix().casefold())


def _spec(pattern: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines([pattern.replace("\\", "/").removeprefix("./").casefold()])
    except ValueError as error:
        advice = "Write it as in a .gitignore file."
        raise InputError(Reason.INVALID_VALUE, "ignores no valid path", advice, pattern) from error
