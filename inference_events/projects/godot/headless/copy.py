"""A copy of a project to run, which reaches no trainer or collector and loads no model."""

import re
import shutil
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from inference_events.projects.godot.game import Game
from inference_events.records.errors import InputError

_OWN = "inference_events_check"

_SETTINGS = f"""
[application]
config/disable_project_settings_override=false
run/disable_stderr=false
[autoload]
{_OWN}="res://{_OWN}/probe.gd"
[debug]
file_logging/enable_file_logging=false
[filesystem]
import/blender/enabled=false
"""
# The addon's own needs .NET.
_MODEL = b"""class_name ONNXModel
extends Resource
var inference_events_path
var inferencer
var action_output_size := 0
var action_means_only := false
var action_means_only_set := false
func _init(path = "", _batch_size = 1, _more = null):
	inference_events_path = path
"""
# To compress textures for a graphics card takes minutes, and nothing is drawn.
_COMPRESSED = re.compile(rb'(importer="texture".*?\ncompress/mode=)\d', re.DOTALL)
_IS_MODEL = re.compile(rb"\bclass_name +ONNXModel\b")
_FUNCTION = re.compile(
    rb"^func +(?P<name>\w+) *\((?:[^()]|\([^()]*\))*\)"
    rb"\s*(?:->\s*(?P<type>\w+)\s*)?:(?P<gap>(?:[ \t\r]*(?:#.*)?\n)*[ \t]*)",
    re.MULTILINE,
)
# In the place of the host. No system lets a connection go to the broadcast address.
_NOWHERE = rb"\g<0>'255.255.255.255' if true else "
_CONNECTING = re.compile(rb"\.connect_to_host\((?!\s*\))")


def copy_project(game: Game, target: Path) -> None:
    resources, tree = game.resources, game.resources.tree
    for folder in {above for name in resources.files for above in Path(name).parents}:
        (target / folder).mkdir(parents=True, exist_ok=True)
        if tree.is_file(resources.root / folder / ".gdignore"):
            (target / folder / ".gdignore").touch()
    for name, path in resources.files.items():
        with (target / name).open("wb") as copy, suppress(InputError), tree.open(path) as source:
            shutil.copyfileobj(source, copy)
        if name.lower().endswith((".gd", ".tscn", ".tres", ".import")):
            data = (target / name).read_bytes()
            if (edited := _edited(game, name, data)) != data:
                (target / name).write_bytes(edited)
    # What the editor has already imported is not imported again, which can take minutes.
    with suppress(OSError):
        shutil.copytree(resources.root / ".godot" / "imported", target / ".godot" / "imported")
    (target / _OWN).mkdir()
    for name in ("probe.gd", "stand_ins.gd"):
        (target / _OWN / name).write_bytes(files(__package__).joinpath(name).read_bytes())
    with (target / "project.godot").open("a", encoding="utf-8") as settings:
        settings.write(_SETTINGS)


def _edited(game: Game, name: str, data: bytes) -> bytes:
    if name.endswith(".import"):
        return _COMPRESSED.sub(rb"\g<1>3", data)
    if name.lower().endswith(".gd"):
        if _IS_MODEL.search(data):
            return _MODEL
        data = _muted(data, _idle_functions(game, name, data))
    return _CONNECTING.sub(_NOWHERE, data)


def _idle_functions(game: Game, name: str, data: bytes) -> set[bytes]:
    if name.endswith("inference_events/sender.gd"):
        return {b"start"}
    script = game.scripts.of(f"res://{name}") if b"func connect_to_server" in data else None
    if script and game.scripts.is_addons_code(script):
        return {b"_initialize", b"_physics_process", b"connect_to_server"}
    return set()


def _muted(data: bytes, names: set[bytes]) -> bytes:
    """The script with these functions made to return at once."""

    def leaving(match: re.Match[bytes]) -> bytes:
        if match["name"] not in names:
            return match[0]
        _, is_below, indent = match["gap"].rpartition(b"\n")
        leave = b"return false" if match["type"] == b"bool" else b"return"
        return match[0] + leave + (b"\n" + indent if is_below else b"; ")

    return _FUNCTION.sub(leaving, data) if names else data
