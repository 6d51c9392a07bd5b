"""Models that the game ran at the merge base and no longer runs, though nothing is missing."""

from collections.abc import Iterator
from pathlib import Path

from inference_events.checks.findings import finding
from inference_events.checks.located import Outcome
from inference_events.checks.results import CheckResult, Origin, shown
from inference_events.checks.subjects import CheckedProject
from inference_events.files.games import stated_name
from inference_events.projects.scan import Hindrance, Presence

_CAUSES: dict[Hindrance | None, tuple[str, str]] = {
    "sync-mode": ("Sync is not in ONNX mode", "Set its Control Mode to Onnx Inference."),
    "controller-mode": (
        "the controller's own Control Mode is not ONNX",
        "Set it to Inherit From Sync or Onnx Inference.",
    ),
    "no-sync": ("the scene has no Sync node", "Add one, in ONNX mode."),
    "heuristic-only": ("its Behavior Type is Heuristic Only", "Set it to Inference Only."),
    "no-requester": (
        "nothing asks the agent for decisions",
        "Add a Decision Requester, or call RequestDecision().",
    ),
    None: (
        "no build loads the scene that runs it",
        "Put the scene back in Unity's build settings, or within reach of Godot's main scene.",
    ),
}


def stops(new: CheckedProject, old: CheckedProject, behavior: str | None) -> Iterator[CheckResult]:
    for name, files in _ran(old).items():
        found = _stopped(new, old, name, files) if behavior in (None, name) else []
        for item, is_certain in found:
            if new.within is None or item.location.is_relative_to(new.within):
                yield _result(new, item, is_certain=is_certain)


def _ran(old: CheckedProject) -> dict[str, set[Path]]:
    """Each behavior whose model a build ran, with its files from the project's root."""
    scan = old.scan
    having = {
        (item.location, item.agent.behavior)
        for item in scan.located_agents
        if item.is_use and (item.model_path or item.namesakes or item.model_line)
    }
    ran: dict[str, set[Path]] = {}
    for item in _in_build(old):
        if not item.hindrance and (item.location, item.behavior) in having:
            ran.setdefault(item.behavior, set()).add(item.location.relative_to(old.project.root))
    return ran


def _in_build(checked: CheckedProject) -> list[Presence]:
    scan = checked.scan
    return [item for item in scan.presences if scan.in_build[item.location] is not False]


def _stopped(
    new: CheckedProject, old: CheckedProject, behavior: str, files: set[Path]
) -> list[tuple[Presence, bool]]:
    """One agent for each file, and whether that file is sure to be a part of the game."""
    built, before = _in_build(new), {new.project.root / file for file in files}
    # A behavior with a name that the merge base lacks may be this one.
    known = {item.behavior for item in old.scan.presences} - {behavior}
    running = {item.location for item in built if not (item.hindrance or item.behavior in known)}
    idle = {
        item.location: item
        for item in reversed(built)
        if item.behavior not in known and item.location not in running
    }
    if running:
        # A Sync that a scene has lost may have moved to the scene which loads it.
        has_moved = not running <= before
        return [
            (item, bool(new.scan.in_build[path]))
            for path, item in idle.items()
            if path in before and not (has_moved and item.hindrance == "no-sync")
        ]
    if idle:
        same = [item for path, item in idle.items() if path in before]
        others = sorted(idle.values(), key=lambda item: item.hindrance == "no-sync")
        return [(item, True) for item in same or others[:1]]
    was_listed = any(old.scan.in_build[old.project.root / file] for file in files)
    if not was_listed or any(not item.hindrance for item in built):
        return []
    left = (item for item in new.scan.presences if item.behavior == behavior)
    return [(item, True) for item in left if item.location in before and not item.hindrance][:1]


def _result(new: CheckedProject, item: Presence, *, is_certain: bool) -> CheckResult:
    cause, advice = _CAUSES[item.hindrance]
    problem = f"The game no longer runs the agent's model, since {cause}"
    found = finding("error" if is_certain else "warning", "model-stopped", problem, advice)
    project, subject = new.project, shown(item.location)
    game = stated_name(project.engine, str(project.root), project.tree)
    origin = Origin(subject, item.line, (game, item.location.relative_to(project.root).as_posix()))
    return CheckResult.of(subject, item.behavior, None, Outcome((found,)), (), origin)
