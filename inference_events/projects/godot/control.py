"""Which model a controller runs, as the addon's `sync.gd` decides it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from inference_events.projects.godot.scenes import MODEL_PATH, SceneNode
from inference_events.projects.godot.scripts import Scripts
from inference_events.projects.scan import Hindrance
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.writes import assignments

_MODE = "control_mode"
# The number 2 is ONNX on Sync, but training on a controller.
_SYNC_ONNX = "2"
_CONTROLLER_INHERITS, _CONTROLLER_ONNX = "0", "3"
_IDLE_MODES = ("HUMAN", "TRAINING", "RECORD_EXPERT_DEMOS")
# What the addon itself looks at before it loads a model.
_USUAL_CONDITIONS = {_MODE, MODEL_PATH, "ControlModes", "agents_inference", "onnx_models"}
_USUAL_CONDITIONS |= {"FileAccess", "initialized", "onnx_model", "self"}
_MAX_CALLERS = 4


class Use(NamedTuple):
    takes_syncs_model: bool
    needs_model: bool
    hindrance: Hindrance | None = None

    @property
    def is_use(self) -> bool:
        return self.hindrance is None


@dataclass(frozen=True)
class Rules:
    """What a project's copy of the addon and its own scripts make of a scene's settings."""

    # The oldest addon has no modes, and infers whenever Sync has a path.
    has_modes: bool
    # A Sync that a scene leaves in training mode may infer all the same.
    may_infer: bool
    # And one that it leaves in ONNX mode may not.
    may_not_infer: bool
    # A script sets a mode that is, or may be, ONNX. Then no saved mode shows that a model is idle.
    may_choose: bool
    # An edited copy of the addon may load a model only under further conditions.
    flags: frozenset[str]
    # Whether a script sets any of those.
    sets_flags: bool

    @classmethod
    def of(cls, scripts: Scripts, syncs: list[SceneNode]) -> Self:
        addon = scripts.addon_sync
        # Without the addon's source, only a scene that sets a mode shows that it has modes.
        may_lack_modes = not addon and not any(_MODE in sync.properties for sync in syncs)
        flags = frozenset(_conditions(addon, "ONNXModel", ()) if addon else ())
        flags -= _USUAL_CONDITIONS | {name for name in flags if addon and _is_on(addon, name)}
        modes = list(_modes_set(scripts))
        is_onnx = ["ONNX_INFERENCE" in names for names in modes]
        return cls(
            has_modes=not addon or "ControlModes" in addon.variables,
            may_infer=may_lack_modes or any(is_onnx),
            may_not_infer=not all(is_onnx),
            may_choose=any(is_onnx) or any(names.isdisjoint(_IDLE_MODES) for names in modes),
            flags=flags,
            sets_flags=any(next(assignments(scripts, flag), None) for flag in flags),
        )

    def use(self, controller: SceneNode, sync: SceneNode | None) -> Use:
        mode = controller.text(_MODE) or _CONTROLLER_INHERITS
        sync_infers = sync is not None and self.infers(sync)
        may_infer = sync is not None and self.may_infer
        infers = mode == _CONTROLLER_ONNX or (mode == _CONTROLLER_INHERITS and sync_infers)
        # Sync loads its own path only when it is in ONNX mode itself.
        takes = mode in (_CONTROLLER_INHERITS, _CONTROLLER_ONNX)
        takes &= sync is not None and (sync_infers or may_infer or not infers)
        is_use = infers or (may_infer and mode == _CONTROLLER_INHERITS)
        has_flags = all(sync and sync.text(flag) == "true" for flag in self.flags)
        if is_use and (has_flags or self.sets_flags):
            return Use(takes, infers and has_flags and not self.may_not_infer)
        if mode not in (_CONTROLLER_INHERITS, _CONTROLLER_ONNX):
            return Use(takes, False, "controller-mode")
        return Use(takes, False, "sync-mode" if sync else "no-sync")

    def infers(self, sync: SceneNode) -> bool:
        return sync.text(_MODE) == _SYNC_ONNX if self.has_modes else bool(sync.text(MODEL_PATH))


def _modes_set(scripts: Scripts) -> Iterator[set[str]]:
    """The names in each line of the project that sets a mode."""
    for write in assignments(scripts, _MODE):
        if not scripts.is_addons_code(write.script):
            yield {getattr(node, "name", "") for node in s.walk(write.node)}


def _is_on(script: s.Class, name: str) -> bool:
    value = script.variables[name].value if name in script.variables else None
    return isinstance(value, s.Literal) and value.value is True


def _conditions(script: s.Class, name: str, callees: tuple[s.Function, ...]) -> set[str]:
    """The variables in the conditions that stand on every way to a use of a name."""
    ways: list[set[str]] = []
    for function in script.all_functions():
        uses = [node for node in function.nodes if getattr(node, "name", "") == name]
        if not uses or function in callees or any(isinstance(node, s.Declare) for node in uses):
            continue
        is_deep = len(callees) >= _MAX_CALLERS
        above = set() if is_deep else _conditions(script, function.name, (*callees, function))
        for use in uses:
            guards = (n for n in function.nodes if isinstance(n, s.If) and _guards(n, use))
            nodes = s.walk(tuple(guard.condition for guard in guards))
            names = {node.name for node in nodes if isinstance(node, s.Name)}
            ways.append(above | names - function.local_names)
    return set.intersection(*ways) if ways else set()


def _guards(branch: s.If, use: s.Node) -> bool:
    leaves = any(isinstance(node, s.Jump) and node.kind == "return" for node in branch.then)
    return (leaves and branch.line < use.line) or use in s.walk((branch.then, branch.otherwise))
