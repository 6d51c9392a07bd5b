"""Which agent of the merge base each agent was. Files, behaviors and models may have new names."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Self

from inference_events.checks.checker import CheckedAgent
from inference_events.checks.gate.base import Base, content_of
from inference_events.checks.located import Outcome
from inference_events.files.folders import Project
from inference_events.models.builder import LoadedModel
from inference_events.projects import LocatedAgent
from inference_events.projects.layouts import AgentLayout


@dataclass(frozen=True, eq=False)
class Version:
    """An agent as one side has it."""

    checked: CheckedAgent
    # Its scene or prefab, from the project's root.
    file: Path
    # Equal for the same model wherever it lies. For a missing one, its reference.
    model_id: str

    @classmethod
    def of(cls, checked: CheckedAgent, project: Project) -> Self:
        located, model, _ = checked
        model_id = located.model_reference
        if isinstance(model, LoadedModel):
            model_id = model.record.hash
        elif located.model_path:
            model_id = content_of(project.tree, located.model_path) or model_id
        return cls(checked, located.location.relative_to(project.root), model_id)

    @property
    def located(self) -> LocatedAgent:
        return self.checked.located

    @property
    def outcome(self) -> Outcome:
        return self.checked.outcome or Outcome()

    @property
    def count(self) -> int:
        return self.located.agent_count or 1

    @property
    def behavior(self) -> str | None:
        return self.located.agent.behavior

    @property
    def layout(self) -> AgentLayout:
        assert self.located.layout, "the gate asks for layouts"
        return self.located.layout

    def has_edited_scripts(self, base: Base) -> bool:
        return any(item.path and base.tree.differs(item.path) for item in self.layout.scripts)


@dataclass(frozen=True)
class Pair:
    new: Version
    old: Version | None
    # It is one more of `old`'s kind, and not what became of `old`.
    is_added: bool = False


def paired(old: Sequence[Version], new: Sequence[Version]) -> list[Pair]:
    old_files, new_files = _by(old, "file"), _by(new, "file")
    moved = [item for item in old if item.file not in new_files]
    kept = {item for item in old if any(_has_model_of(n, item) for n in new_files[item.file])}
    alike = _by(old, "model_id", "behavior")
    partners: dict[Version, Version | None] = {}
    for item in new:
        near = old_files.get(item.file) or []
        related = [other for other in near if _may_be(other, item, is_kept=other in kept)]
        related = related or [other for other in moved if _may_have_moved(other, item)]
        partners[item] = _likest(related, item, kept)
    partners |= _converts(partners, old_files)
    successors = defaultdict(list)
    for item, partner in partners.items():
        successors[partner].append(item)
    return [
        Pair(item, partner, _is_added(item, partner, successors[partner]))
        if partner
        else Pair(item, _likest(alike[item.model_id, item.behavior], item, kept), is_added=True)
        for item, partner in partners.items()
    ]


def _converts(
    partners: dict[Version, Version | None], old_files: dict[Hashable, list[Version]]
) -> dict[Version, Version]:
    """Groups that grew while another in their file shrank: agents have changed from that one."""
    counts: Counter[Version | None] = Counter()
    for item, partner in partners.items():
        counts[partner] += item.count
    return {
        item: other
        for item, partner in partners.items()
        if partner and item.count > partner.count
        for other in old_files.get(item.file, ())
        if counts[other] < other.count
        and all(_kinship(other, item))
        and other.located.is_swapped_in == item.located.is_swapped_in
    }


def _by(versions: Sequence[Version], *fields: str) -> defaultdict[Hashable, list[Version]]:
    groups: defaultdict[Hashable, list[Version]] = defaultdict(list)
    for item in versions:
        groups[attrgetter(*fields)(item)].append(item)
    return groups


def _has_model_of(new: Version, old: Version) -> bool:
    is_same_file = new.located.model_reference == old.located.model_reference
    return is_same_file or new.model_id == old.model_id


def _kinship(old: Version, new: Version) -> tuple[bool, bool]:
    return old.behavior == new.behavior, old.layout.script == new.layout.script


def _may_be(old: Version, new: Version, *, is_kept: bool) -> bool:
    """Within one file. `is_kept` says that some agent there still has `old`'s model."""
    is_named, is_scripted = _kinship(old, new)
    if _has_model_of(new, old):
        return bool(new.model_id) or is_named
    if is_kept:
        return is_named and is_scripted
    return is_named or (is_scripted and bool(new.layout.script))


def _may_have_moved(old: Version, new: Version) -> bool:
    """Most Godot agents have one behavior name, so that alone shows nothing."""
    return all(_kinship(old, new)) or (bool(new.model_id) and _has_model_of(new, old))


def _likest(others: Sequence[Version], new: Version, kept: set[Version]) -> Version | None:
    def likeness(old: Version) -> tuple[bool, ...]:
        a, b = old.located, new.located
        names = [[block.name for block in side.layout.sensors] for side in (old, new)]
        return (
            (a.is_swapped_in, a.is_for_sync) == (b.is_swapped_in, b.is_for_sync),
            *_kinship(old, new),
            a.model_reference == b.model_reference,
            old.model_id == new.model_id,
            names[0] == names[1],
            old.file.name == new.file.name,
            old.layout == new.layout,
            (a.is_use, a.is_base) == (b.is_use, b.is_base),
            old.outcome == new.outcome,
            old not in kept,
        )

    return max(others, key=likeness, default=None)


def _is_added(new: Version, old: Version, successors: Sequence[Version]) -> bool:
    """Whether all of `old`'s agents are still there as they were, beside this one."""
    same = [
        item.count
        for item in successors
        if item is not new and item.layout == old.layout and _has_model_of(item, old)
    ]
    return sum(same) >= old.count
