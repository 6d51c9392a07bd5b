"""What every format says of one run of `check`."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from inference_events.checks.findings import UNKNOWN_CODES, counted, listed
from inference_events.checks.results import CheckResult, is_failure
from inference_events.cli.check.changes import details
from inference_events.records import Finding
from inference_events.reports.display import NOT_COMPARED, short_hash

_PARTS = ("observations", "actions")
_KINDS = {"another-network": "another network", "unknown": "changed, but a file cannot be read"}
_KINDS |= {"same-weights": "the same weights in another graph"}
_COPIES = {"old": "derived from the old model", "new": "the original of the old model"}

# One finding, with each result that has it.
Repeats = list[tuple[CheckResult, Finding]]


@dataclass(frozen=True)
class Report:
    results: Sequence[CheckResult]
    path: Path
    ref: str | None
    strict: bool
    complete: bool
    # Of the settings file, each as a sentence.
    unused_ignores: Sequence[str]

    @property
    def has_failed(self) -> bool:
        return bool(self.gaps) or any(item.failures(strict=self.strict) for item in self.results)

    @cached_property
    def checked(self) -> list[CheckResult]:
        return [result for result in self.results if not result.is_removed]

    @cached_property
    def gaps(self) -> list[str]:
        """Why `--complete` fails."""
        if self.complete and not self.checked:
            return ["no agent here uses a model, so nothing was compared."]
        partial = (item for item in self.checked if self.complete and not item.is_complete)
        return [f"{title(item)}: {left_out(item)} not compared." for item in partial]

    @cached_property
    def groups(self) -> list[Repeats]:
        """Findings that say the same of several models are said once. The worst come first."""
        groups: dict[tuple[str, ...], Repeats] = {}
        for result in self.results:
            for item in result.findings:
                key = item.code, item.severity, problem(result, item), item.advice
                groups.setdefault(key, []).append((result, item))
        return sorted(groups.values(), key=lambda group: rank(group[0][1]))

    @property
    def faults(self) -> list[Repeats]:
        """The groups that are more than a remark."""
        return [group for group in self.groups if rank(group[0][1]) < 3]

    def to_annotate(self) -> Iterator[tuple[CheckResult, Finding]]:
        """A remark is left out, unless it says that something was not compared."""
        for result, item in (pair for group in self.groups for pair in group):
            if rank(item) < 3 or item.code == "not-compared":
                yield result, item

    def level(self, finding: Finding) -> str:
        return "error" if is_failure(finding, strict=self.strict) else finding.severity

    @cached_property
    def changes(self) -> list[tuple[str, ...]]:
        """For each changed model a line, and then the sentences that a store and `--run` add."""
        return list(dict.fromkeys(self._change(item) for item in self.results if item.model_change))

    @property
    def change_lines(self) -> list[str]:
        return [f"{line}. {' '.join(rest)}" if rest else line for line, *rest in self.changes]

    @cached_property
    def _reasons(self) -> Counter[str]:
        return Counter(item.reason for result in self.results for item in result.ignored_findings)

    @property
    def ignored(self) -> list[str]:
        """A line for each reason."""
        return [f"{counted(count, 'finding')}: {why}" for why, count in self._reasons.items()]

    @cached_property
    def root(self) -> Path:
        """The top of the repository, or without one the current folder."""
        path = self.path.resolve()
        return next(
            (item for item in (path, *path.parents) if (item / ".git").exists()), Path.cwd()
        )

    def in_repository(self, file: str) -> Path:
        """Absolute only if the file lies outside."""
        folder, name = os.path.split(os.path.abspath(file))
        path = Path(os.path.realpath(folder), name)
        return path.relative_to(self.root) if path.is_relative_to(self.root) else path

    @property
    def totals(self) -> str:
        outcome = "Failed" if self.has_failed else "Passed"
        if not self.results:
            return "Nothing to check: no agent here uses a model. To check a model, give its file."
        if not self.has_failed and not any(result.is_complete for result in self.results):
            outcome += ", but no agent was compared in full"
        ignored = f"; {self._reasons.total()} ignored" if self._reasons else ""
        found = _severities([item for result in self.results for item in result.findings])
        if self.ref is None:
            return f"{outcome}: {self._verdicts()}; {found}{ignored}."
        old = _severities([item for result in self.results for item in result.old_findings])
        used = [result.is_complete for result in self.checked if result.model]
        return (
            f"{outcome}. New since {self.ref}: {found}. There before: {old}{ignored}. "
            f"Uses of a model that were compared in full: {sum(used)} of {len(used)}."
        )

    def _change(self, result: CheckResult) -> tuple[str, ...]:
        change = result.model_change
        assert change, "the caller has asked"
        paths = filter(None, (change.old_model, None if change.kind == "removed" else result.model))
        files = " to ".join(dict.fromkeys(map(self._name_of, paths)))
        hashes = " to ".join(filter(None, map(short_hash, (change.old_hash, change.new_hash))))
        kind = _COPIES[change.original] if change.original else _KINDS.get(change.kind, change.kind)
        how = f"{kind} ({', '.join(filter(None, (files, hashes)))})"
        said = "; ".join((how, *change.differences))
        line = f"{result.behavior}: {said}" if result.behavior else said
        return line, *details(change, self._name_of)

    def _name_of(self, file: str) -> str:
        return self.in_repository(file).as_posix()

    def _verdicts(self) -> str:
        labels = Counter(map(label, self.results))
        said = f"{labels['mismatch']} mismatch, {labels['unknown']} unknown, {labels['fits']} fit"
        if labels[NOT_COMPARED]:
            said += f", {labels[NOT_COMPARED]} with no error in what was compared"
        return said


def rank(finding: Finding) -> int:
    """Failures, other warnings, what kept something from being compared, and remarks."""
    if is_failure(finding, strict=True):
        return 0 if is_failure(finding) else 1
    return 2 if finding.code in UNKNOWN_CODES else 3


def problem(result: CheckResult, finding: Finding) -> str:
    return finding.problem.removesuffix(f": {result.model}")


def title(result: CheckResult) -> str:
    model = result.model
    if model and any(item.code == "model-missing" for item in result.all_findings):
        model = f"missing {model}"
    elif model and result.places:
        model = PurePath(model).name
    return ", ".join(filter(None, (result.behavior, model))) or result.subject


def sentence(result: CheckResult, finding: Finding) -> str:
    """For an annotation, which shows its file by itself."""
    named = ", ".join(filter(None, (result.behavior, PurePath(result.model or "").name)))
    return f"{named}: {finding.message}" if named else finding.message


def label(result: CheckResult) -> str:
    return NOT_COMPARED if result.verdict == "fits" and not result.is_complete else result.verdict


def left_out(result: CheckResult) -> str:
    return listed(part for part in _PARTS if part not in result.compared)


def _severities(findings: Sequence[Finding]) -> str:
    counts = Counter(item.severity for item in findings)
    return f"{counted(counts['error'], 'error')}, {counted(counts['warning'], 'warning')}"
