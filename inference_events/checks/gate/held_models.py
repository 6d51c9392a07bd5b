"""Models that a script or an asset names, for an agent that the project does not show.

Each is tried with the agents that it fitted at the merge base. To fit one of them is enough.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from inference_events.checks.checker import CheckedAgent, CheckedModel, Checker
from inference_events.checks.gate.base import Base
from inference_events.checks.gate.models import judge_alone
from inference_events.checks.gate.pairs import Pair, Version
from inference_events.checks.located import Outcome
from inference_events.checks.results import is_failure
from inference_events.checks.subjects import CheckedProject
from inference_events.files.folders import Project


def held_models(
    new: CheckedProject,
    old: CheckedProject,
    pairs: Sequence[Pair],
    judged: Callable[[Pair], CheckedAgent],
    base: Base,
    checker: Checker,
) -> Iterator[CheckedAgent | CheckedModel]:
    """Only those with something to say."""
    bound = {item.located.model_path for item in (*new.agents, *new.guesses)}
    kinds = {
        (pair.old.located.agent, pair.old.layout, pair.new.layout): (pair.old, pair.new)
        for pair in pairs
        if pair.old and not pair.is_added
    }
    has_changed = any(
        a.layout != b.layout or a.located.agent != b.located.agent for a, b in kinds.values()
    )
    for path in sorted(new.scan.referenced_models - bound):
        if not path.is_relative_to(new.within or new.project.root):
            continue
        name = path.relative_to(new.project.root)
        source = base.source_of(path)
        if source and not has_changed:
            continue
        old_path = source or old.project.root / name
        tried = []
        for a, b in kinds.values() if old_path in old.scan.referenced_models else ():
            before = _with_model(a, old_path, old.project, checker)
            if before.outcome.compared and not before.outcome.is_softened:
                tried.append(judged(Pair(_with_model(b, path, new.project, checker), before)))
        if tried:
            best = min(tried, key=lambda item: _alarms(item.outcome or Outcome()))
            if best.outcome and (best.outcome.findings or best.outcome.model_change):
                yield best
        elif not source:
            alone = checker.model(path, name.as_posix(), new.project.tree)
            yield judge_alone(alone, base, checker)


def _with_model(version: Version, path: Path, project: Project, checker: Checker) -> Version:
    located = replace(
        version.located,
        model_path=path,
        model_reference=path.relative_to(project.root).as_posix(),
        is_swapped_in=True,
        is_certain=False,
        model_line=None,
    )
    return Version.of(checker.agents([located], project.tree)[0], project)


def _alarms(outcome: Outcome) -> tuple[int, int]:
    failures, warnings = (
        sum(is_failure(item, strict=strict) for item in outcome.findings)
        for strict in (False, True)
    )
    return failures, warnings
