"""Which model a controller runs, as the addon's `sync.gd` decides it."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from inference_events.agents.godot.scenes import MODEL_PATH, SceneNode
from inference_events.agents.godot.scripts import Scripts
from inference_events.folders import is_model_name

_MODE = "control_mode"
# The number 2 is ONNX on Sync, but training on a controller.
_SYNC_ONNX = "2"
_CONTROLLER_INHERITS, _CONTROLLER_ONNX = "0", "3"
_SETS_ONNX_MODE = re.compile(rf"{_MODE} *=[\s(]*+[\w.]*ONNX_INFERENCE")
_SETS_MODEL_PATH = re.compile(rf"(?<!var )\b{MODEL_PATH} *\+?=(?!=)")


class Choice(NamedTuple):
    model_reference: str
    is_use: bool
    needs_model: bool


@dataclass(frozen=True)
class Rules:
    """What a project's copy of the addon and its own scripts make of a scene's settings."""

    # The oldest addon has no modes, and infers whenever Sync has a path.
    has_modes: bool
    # A Sync that a scene leaves in training mode may infer all the same.
    may_infer: bool
    scripts_set_paths: bool

    @classmethod
    def of(cls, scripts: Scripts, syncs: list[SceneNode]) -> Self:
        addon = scripts.addon_sync
        # Without the addon's source, only a scene that sets a mode shows that it has modes.
        may_lack_modes = not addon and not any(_MODE in sync.properties for sync in syncs)
        return cls(
            has_modes=not addon or "ControlModes" in addon,
            may_infer=may_lack_modes or scripts.search(_SETS_ONNX_MODE),
            scripts_set_paths=scripts.search(_SETS_MODEL_PATH),
        )

    def choose(self, controller: SceneNode, sync: SceneNode | None) -> Choice | None:
        """None if the controller has no model in this scene, or none that can be known."""
        mode = controller.text(_MODE) or _CONTROLLER_INHERITS
        reference = controller.text(MODEL_PATH)
        if not reference and (sync is None or mode not in (_CONTROLLER_INHERITS, _CONTROLLER_ONNX)):
            return None  # With no Sync it is a part of some other scene, which will decide.
        sync_infers = sync is not None and self._infers(sync)
        may_infer = sync is not None and self.may_infer
        infers = mode == _CONTROLLER_ONNX or (mode == _CONTROLLER_INHERITS and sync_infers)
        # Sync loads its own path only when it is in ONNX mode itself.
        if sync and not reference and (sync_infers or may_infer or not infers):
            reference = sync.text(MODEL_PATH)
        if not reference and not infers:
            return None
        if self.scripts_set_paths and not is_model_name(reference):
            return None  # A script supplies the path, or completes a folder's.
        is_use = infers or (may_infer and mode == _CONTROLLER_INHERITS)
        return Choice(reference, is_use, needs_model=infers)

    def _infers(self, sync: SceneNode) -> bool:
        return sync.text(_MODE) == _SYNC_ONNX if self.has_modes else bool(sync.text(MODEL_PATH))
