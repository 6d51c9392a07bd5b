"""What keeps a model that runs in the author's editor out of a clone or an exported game."""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath

from inference_events.projects.godot.addon import ADDON
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.presets import Preset
from inference_events.projects.scan import BuildFault, FaultKind, LocatedAgent


class Export:
    def __init__(self, game: Game) -> None:
        self._scripts, self._resources = game.scripts, game.resources

    @cached_property
    def presets(self) -> list[Preset]:
        name = "export_presets.cfg"
        return list(Preset.all_in(self._resources.root / name, self._resources.settings(name)))

    def may_hold(self, scene: Path) -> bool:
        name = self._resources.name_of(scene)
        return not self.presets or any(preset.may_export(name) for preset in self.presets)

    def faults(self, located: LocatedAgent, in_build: bool | None) -> tuple[BuildFault, ...]:
        if not (located.model_path and located.is_use) or in_build is False:
            return ()
        scene = self._resources.name_of(located.location)
        presets = [preset for preset in self.presets if preset.may_export(scene)]
        found = [*self._of_path(located, located.model_path, presets), *self._of_runtime(presets)]
        is_sure = located.needs_model and bool(in_build)
        return tuple(item._replace(is_certain=item.is_certain and is_sure) for item in found)

    def _of_path(
        self, located: LocatedAgent, path: Path, presets: list[Preset]
    ) -> Iterator[BuildFault]:
        resources, reference = self._resources, located.model_reference
        spelled = posixpath.normpath(reference.removeprefix("res://").replace("\\", "/"))
        if PureWindowsPath(spelled).anchor:
            yield BuildFault("absolute-path", reference)
        elif spelled.startswith("../"):
            yield BuildFault("outside-project", reference, is_certain=bool(presets))
        else:
            name = resources.name_of(path)
            if name != spelled and not reference.startswith("uid://"):
                both = f"{reference} for res://{name}"
                yield BuildFault("letter-case", both, is_certain=bool(presets))
            if f"{name}.import" not in resources.files:  # Else a plugin has made it a resource.
                yield from self._of_filters(name, presets)

    def _of_filters(self, name: str, presets: list[Preset]) -> Iterator[BuildFault]:
        lacking: dict[FaultKind, list[Preset]] = {}
        for preset in presets:
            if kind := self._why_not(name, preset):
                lacking.setdefault(kind, []).append(preset)
        for kind, same in lacking.items():
            # A preset may start another scene, such as the one that trains.
            is_usual = any(p.features.isdisjoint(self._resources.main_scenes) for p in same)
            is_certain = is_usual and not self._scripts.containing("EditorExportPlugin")
            yield BuildFault(kind, ", ".join(item.name for item in same), same[0].at, is_certain)

    def _why_not(self, name: str, preset: Preset) -> FaultKind | None:
        if preset.folder is not None and self._resources.resolve(f"./{preset.folder}/{name}"):
            return None  # What its pack lacks, a game looks for in the folder that it runs in.
        if preset.excludes(name):
            return "excluded"
        if name in preset.selected:
            return None
        folders = (self._resources.root / item for item in Path(name).parents)
        if any(self._resources.tree.is_file(folder / ".gdignore") for folder in folders):
            return "gdignore"
        return None if preset.includes(name) else "not-included"

    def _of_runtime(self, presets: list[Preset]) -> Iterator[BuildFault]:
        """The addon runs models in C#. A project may have put something else in its place."""
        files = self._resources.files
        if f"{ADDON}onnx/csharp/ONNXInference.cs" not in files:
            return
        texts = map(self._resources.settings, self._resources.csharp_projects)
        if not any("OnnxRuntime" in text for text in texts):
            yield BuildFault("no-package", "", is_certain=False)
        if web := [preset for preset in presets if preset.platform == "Web"]:
            yield BuildFault("web", ", ".join(item.name for item in web), web[0].at, False)
