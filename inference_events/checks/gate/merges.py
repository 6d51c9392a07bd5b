"""While a merge is committed, what the other branch already had is not new."""

from collections.abc import Iterable, Sequence

from inference_events.checks.results import CheckResult, worst_first


def without_incoming(
    results: Sequence[CheckResult], incoming: Iterable[CheckResult]
) -> list[CheckResult]:
    known = {(f.fingerprint, f.severity) for result in incoming for f in result.all_findings}

    def amended(result: CheckResult) -> CheckResult:
        old = [item for item in result.findings if (item.fingerprint, item.severity) in known]
        new = tuple(item for item in result.findings if item not in old)
        update = {"findings": new, "old_findings": (*result.old_findings, *old)}
        return result.model_copy(update=update)

    return worst_first(map(amended, results))
