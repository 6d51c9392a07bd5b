"""A checkout without Git LFS has one fault, however many of its files are pointers."""

from pathlib import Path

from inference_events.checks.findings import listed, warning
from inference_events.checks.located import Outcome
from inference_events.checks.results import CheckResult, Location, Origin
from inference_events.files.limits import LFS_PULL

_MAX_NAMED = 3


def with_pointers_grouped(results: list[CheckResult], subject: str) -> list[CheckResult]:
    pointers = [r for r in results if [item.advice for item in r.findings] == [LFS_PULL]]
    files = list(dict.fromkeys(result.model or result.subject for result in pointers))
    if len(files) < 2:
        return results
    names = [Path(file).name for file in files]
    if len(names) > _MAX_NAMED + 1:
        names[_MAX_NAMED:] = [f"{len(names) - _MAX_NAMED} more"]
    grouped = warning(
        "model-unreadable" if all(result.model for result in pointers) else "file-unreadable",
        f"{len(files)} files are Git LFS pointers, not the files themselves",
        LFS_PULL,
        listed(names),
    )
    places = tuple(Location(location=file, agent_count=0) for file in files)
    origin = Origin(files[0], None, ())
    result = CheckResult.of(subject, None, None, Outcome((grouped,)), places, origin)
    return [result, *(item for item in results if item not in pointers)]
