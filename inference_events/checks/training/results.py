"""The last step of a check with a store: finished results gain their models' training."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from inference_events.checks.findings import by_severity
from inference_events.checks.results import CheckResult, worst_first
from inference_events.checks.training.findings import normalizer_missing, training_worse
from inference_events.checks.training.inquiry import Inquiry
from inference_events.event_store import EventStore
from inference_events.models.builder import LoadedModel
from inference_events.records.evidence import Compared, Evidence


def with_training(
    results: Sequence[CheckResult],
    models: Mapping[str, LoadedModel],
    store: EventStore,
    scores: Mapping[str, str] | None,
    *,
    is_gate: bool = False,
) -> list[CheckResult]:
    """`models` has each model of the results by its hash, and each that one of them replaces."""
    hashes = {key for result in results for key in _hashes(result)}
    inquiry = Inquiry(store, (models[key] for key in sorted(hashes)), scores)
    found = list(zip(results, _evidence(results, inquiry), strict=True))
    of_runs: dict[object, set[str | None]] = defaultdict(set)
    for result, both in found:
        if both.new:
            of_runs[both.new.run_hash, both.new.run_id].add(result.model_hash)

    def amended(result: CheckResult, both: Compared) -> CheckResult:
        change = result.model_change
        if change and _hashes(result):
            change = change.model_copy(update={"training": both})
            result = result.model_copy(update={"model_change": change})
        if not (result.model_hash and both.new):
            return result
        faults = list(normalizer_missing(models[result.model_hash], both.new))
        # In a trainer's folder most checkpoints are worse than the best, and nobody has chosen one.
        is_alone = len(of_runs[both.new.run_hash, both.new.run_id]) == 1
        if result.is_use or is_alone or (change and change.old_hash):
            faults += training_worse(both)
        # To ignore one model is not to ignore the next, and a run that goes on changes no id.
        own = (item.model_copy(update={"fingerprint": result.model_hash}) for item in faults)
        is_old = is_gate and (change is None or change.kind == "same-weights")
        field = "old_findings" if is_old else "findings"
        findings = by_severity((*getattr(result, field), *map(result.completed, own)))
        return result.model_copy(update={field: findings}) if faults else result

    return worst_first(amended(*item) for item in found)


def _hashes(result: CheckResult) -> list[str]:
    """The old model's first."""
    old = result.model_change.old_hash if result.model_change else None
    return [key for key in (old, result.model_hash) if key]


def _evidence(results: Sequence[CheckResult], inquiry: Inquiry) -> Iterable[Compared]:
    by_score: dict[str | None, list[str]] = defaultdict(list)
    for result in results:
        by_score[inquiry.score_of(result.behavior)] += _hashes(result)
    known: dict[str | None, dict[str, Evidence]] = {
        score: inquiry.evidence(hashes, score) for score, hashes in by_score.items()
    }
    for result in results:
        score = inquiry.score_of(result.behavior)
        old = (result.model_change and result.model_change.old_hash) or ""
        new, found = result.model_hash or "", known[score]
        if old in found and new in found:
            yield inquiry.compared(old, new, score)
        else:
            yield Compared(old=found.get(old), new=found.get(new), trend=None)
