"""What a Unity build holds: its scenes, `Resources`, Addressables and asset bundles."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from inference_events.files.folders import Project
from inference_events.files.games import BUILD_SETTINGS, settings_path
from inference_events.files.limits import MIB
from inference_events.projects.build import Leads, loaded_from, with_spares
from inference_events.projects.scan import BuildFault, LocatedAgent, Scan
from inference_events.projects.unity.assets import Assets
from inference_events.projects.unity.graphics import without_gpu_inference
from inference_events.projects.unity.references import GUID
from inference_events.records.errors import InputError

# In the build settings, and in a build profile of Unity 6.
_SCENE = re.compile(
    rb"- (?:m_)?enabled: 1\s+(?:m_)?path: (.*(?:\n {6,}.*)*)(?:\s+(?:m_)?guid: (\w{32}))?"
)
# A folder's address is its path, unless that was changed.
_ADDRESSABLE = re.compile(rb"- m_GUID: (\w{32})\s+m_Address: (.*)")
_BUNDLE = re.compile(rb"assetBundleName: *\S")
_SCENE_IN_CODE = re.compile(rb"""([^"/\\]+\.unity)\"""")


def entries_in(data: bytes) -> list[tuple[str, str]]:
    """The scenes or Addressables that a settings asset puts into a build, by path and GUID."""
    found = _SCENE.findall(data) if b"m_Scenes:" in data else []
    if b"m_SerializeEntries:" in data:
        found += ((path, guid) for guid, path in _ADDRESSABLE.findall(data))
    return [(_plain(path), guid.decode()) for path, guid in found]


def _plain(value: bytes) -> str:
    """Unity folds a long value onto further lines."""
    return " ".join(value.decode("utf-8", "replace").split()).strip("'\"")


class Build:
    def __init__(self, project: Project, assets: Assets) -> None:
        self._project, self._assets = project, assets
        # Each scene and prefab, with the GUIDs that its scripts hold and those that it instances.
        self.links: dict[Path, tuple[Iterable[bytes], Iterable[str]]] = {}
        self.entries = entries_in(self._read(project.root / BUILD_SETTINGS))
        # Which `.asset` files a build holds is not followed, so what any of them holds counts.
        self.held_by_assets: set[bytes] = set()

    def place(self, scan: Scan) -> None:
        """Tell the scan's agents whether a build loads them, and what fails there."""
        wanted = scan.locations
        scenes = [path for path in self.links if path.suffix.lower() == ".unity"]
        has_list = any(self._listed(scenes))
        roots = self._roots(scenes, wanted) if has_list else self._with_assets(scenes)
        built = loaded_from(roots, self._leads, wanted)
        scan.in_build = {path: path in built and (has_list or None) for path in wanted}

        def choices() -> Iterator[set[Path]]:
            yield built
            yield loaded_from(self._with_assets(scenes), self._leads, wanted)

        scan.located_agents = [
            replace(item, build_faults=self._faults(item)) if item.location in built else item
            for item in with_spares(scan.located_agents, choices())
        ]

    def _faults(self, located: LocatedAgent) -> tuple[BuildFault, ...]:
        device = located.agent.device
        if not located.model_path or device not in ("gpu", "compute_shader"):
            return ()
        # Sentis' compute shaders run on some devices with OpenGL ES. Barracuda's run on none.
        return tuple(
            fault._replace(is_certain=fault.is_certain and device == "gpu")
            for fault in self._platforms_without_gpu
        )

    @cached_property
    def _platforms_without_gpu(self) -> list[BuildFault]:
        path = settings_path("unity", self._project.root)
        return list(without_gpu_inference(path, self._read(path)))

    def _leads(self, path: Path) -> Leads:
        held, instanced = self.links.get(path, ((), ()))
        return Leads(self._files(guid.decode() for guid in held), self._files(instanced))

    def _files(self, guids: Iterable[str]) -> list[Path]:
        return [path for path in map(self._assets.paths.get, guids) if path and path in self.links]

    def _prefabs(self, guids: Iterable[bytes]) -> list[Path]:
        """Tools of the Editor keep lists of scenes in assets, so a scene there says nothing."""
        paths = self._files(guid.decode() for guid in guids)
        return [path for path in paths if path.suffix.lower() == ".prefab"]

    def _roots(self, scenes: list[Path], wanted: set[Path]) -> Iterator[Path]:
        """The cheapest come first, since the search ends once every agent is reached."""
        yield from self._with_assets(self._listed(list(self.links)))
        named = set(self._named_by_build_scripts())
        yield from (p for p in (*scenes, *wanted) if p.name in named or self._is_bundled(p))

    def _with_assets(self, scenes: Iterable[Path]) -> Iterator[Path]:
        yield from scenes
        start = len(self._project.root.parts)
        yield from (
            path for path in self.links if "resources" in map(str.lower, path.parts[start:])
        )
        yield from self._prefabs(self.held_by_assets)
        for file in self._project.files:
            if file.endswith((".playable", ".controller")):
                yield from self._prefabs(GUID.findall(self._read(Path(file))))

    def _listed(self, paths: list[Path]) -> Iterator[Path]:
        for name, guid in self.entries:
            entry = self._assets.paths.get(guid) or self._project.root / name
            if entry in self.links:
                yield from {entry}.intersection(paths)
            elif name:
                yield from (path for path in paths if path.is_relative_to(entry))

    def _named_by_build_scripts(self) -> Iterator[str]:
        scripts = (
            p for p in self._assets.paths.values() if "Editor" in p.parts and p.suffix == ".cs"
        )
        for source in map(self._read, scripts):
            if b"BuildPlayer" in source:
                yield from map(_plain, _SCENE_IN_CODE.findall(source))

    def _is_bundled(self, path: Path) -> bool:
        inner = path.relative_to(self._project.root)
        metas = (self._project.root / f"{item}.meta" for item in (inner, *inner.parents[:-1]))
        return any(_BUNDLE.search(self._read(meta)) for meta in metas)

    def _read(self, path: Path) -> bytes:
        with suppress(InputError, OSError):  # Without settings, any scene may be built.
            return self._project.tree.read_bytes(path, 16 * MIB).replace(b"\r\n", b"\n")
        return b""
