"""The errors and warnings of a release, as they are stored with it."""

from collections.abc import Iterable, Iterator

from inference_events.checks.findings import unreadable
from inference_events.files import FileTree
from inference_events.ingest.batch import Commit
from inference_events.ingest.examination import Examined
from inference_events.records import Finding
from inference_events.records.errors import InputError
from inference_events.records.release import ReleaseFinding, in_order

# A release must fit on one line of an export.
_MAX_FINDINGS = 500


def release_findings(
    commit: Commit, tree: FileTree, agents: Iterable[Examined], unread: Iterable[InputError]
) -> tuple[ReleaseFinding, ...]:
    """Each fault once, at one of the files that show it. `unread` are those that are no models."""

    def stored(finding: Finding, location: str, agent: Examined | None) -> ReleaseFinding:
        return ReleaseFinding(
            behavior_hash=commit.hash(agent.located.agent.behavior or "") if agent else None,
            model_hash=agent.model_hash if agent else None,
            location_hash=commit.hash(location),
            code=finding.code,
            severity=finding.severity,
            message=finding.message,
            culprit_hash=commit.hash(finding.culprit) if finding.culprit else None,
        )

    def of_agents() -> Iterator[tuple[Finding, str, Examined]]:
        for item in sorted(agents, key=lambda item: item.located.location):
            # An unreadable model is placed where its rejection is, which shows them to be one.
            is_unread = isinstance(item.model, InputError)
            path = (is_unread and item.located.model_path) or item.located.location
            for finding in item.findings:
                if finding.severity != "info":
                    yield finding, tree.name_of(path), item

    faults: dict[object, tuple[Finding, str, Examined | None]] = {}
    for finding, location, item in of_agents():
        said = finding.code, finding.severity, finding.message, finding.culprit
        faults.setdefault(
            (item.located.agent.behavior, item.model_hash, said), (finding, location, item)
        )
    for error in map(tree.explain, unread):
        faults[error.path] = unreadable("file-unreadable", error), error.path or "", None
    return in_order(stored(*fault) for fault in faults.values())[:_MAX_FINDINGS]
