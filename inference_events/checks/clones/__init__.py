"""What git does to an agent's files, so that it works for its author and fails in a clone.

This is added to an outcome last, since it is no fault of the agent or its model.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from inference_events.checks.checker import CheckedAgent
from inference_events.checks.clones.causes import Causes
from inference_events.checks.clones.faults import Fault, Kind, finding_of
from inference_events.checks.clones.needs import Needs, meta_of
from inference_events.checks.findings import by_severity, softened
from inference_events.checks.located import Outcome, is_run
from inference_events.files.folders import Project
from inference_events.files.tracking import Tracking
from inference_events.projects import LocatedAgent, Scan
from inference_events.projects.unity.references import read_guid
from inference_events.records import Finding
from inference_events.records.errors import InputError


@dataclass(frozen=True)
class Cloning:
    project: Project
    scan: Scan
    agents: Sequence[CheckedAgent]
    tracking: Tracking
    # The same project at a merge base.
    earlier: "Cloning | None" = None

    def applied(self, agents: Sequence[CheckedAgent]) -> list[CheckedAgent]:
        if not (agents and self.tracking.names):
            return list(agents)
        causes = Causes(self.project, self.scan, self.tracking, agents)
        faults = Needs(self.project, self.tracking, agents).faults()
        return [
            item._replace(outcome=self._amended(item, causes.explained(item), found))
            for item, found in zip(agents, faults, strict=True)
        ]

    def _amended(
        self, item: CheckedAgent, outcome: Outcome | None, faults: list[Fault]
    ) -> Outcome | None:
        groups: dict[tuple[bool, Kind, bool], list[Fault]] = defaultdict(list)
        for fault in faults:
            is_error = _is_error(item, fault)
            is_old = not self._old_keys.isdisjoint(self._key(fault, e) for e in (is_error, True))
            is_old |= fault.kind == "ignored" and self._was_missing(item.located, is_error)
            groups[is_old, fault.kind, is_error].append(fault)
        if outcome is None or not groups:
            return outcome
        found: dict[bool, list[Finding]] = {False: [], True: []}
        for (is_old, kind, is_error), group in groups.items():
            made = finding_of(kind, group)
            found[is_old].append(made if is_error else softened(made))
        # An ignored .csproj is the cause of the runtime's absence.
        said = {"runtime-unsupported" for fault in faults if fault.path.suffix == ".csproj"}
        kept = (finding for finding in outcome.findings if finding.code not in said)
        return outcome._replace(
            findings=by_severity((*kept, *found[False])),
            old_findings=(*outcome.old_findings, *found[True]),
        )

    @cached_property
    def _old_keys(self) -> set[tuple[Kind, str, bool]]:
        """By file, so that to name one ignored model does not let the next one through."""
        if (old := self.earlier) is None:
            return set()
        faults = Needs(old.project, old.tracking, old.agents).faults()
        pairs = zip(old.agents, faults, strict=True)
        return {old._key(f, _is_error(item, f)) for item, found in pairs for f in found}

    def _was_missing(self, located: LocatedAgent, is_error: bool) -> bool:
        """Whether the merge base named the model too, and a clone lacked it even then."""
        names = {located.model_reference}
        with suppress(InputError, OSError):
            if self.earlier and located.model_path and self.project.engine == "unity":
                names.add(f"GUID {read_guid(self.project.tree, meta_of(located.model_path))}")
        old = (item.located for item in self.earlier.agents) if self.earlier else ()
        lacking = (item for item in old if not item.model_path and item.model_reference in names)
        return any(is_run(item) or not is_error for item in lacking)

    def _key(self, fault: Fault, is_error: bool) -> tuple[Kind, str, bool]:
        return fault.kind, str(fault.path).removeprefix(str(self.project.root)), is_error


def _is_error(item: CheckedAgent, fault: Fault) -> bool:
    return fault.is_certain and is_run(item.located)
