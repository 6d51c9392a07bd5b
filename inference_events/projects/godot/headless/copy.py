"""A copy of a project to run, which reaches no trainer or collector and loads no model."""

import re
import shutil
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from inference_events.projects.godot.game import Game
from inference_events.projects.godot.scenes import SceneNode
from inference_events.records.errors import InputError

_OWN = "inference_events_check"

_OVERRIDE = f"""
[application]
run/disable_stderr=false
[autoload]
{_OWN}="res://{_OWN}/probe.gd"
[debug]
file_logging/enable_file_logging=false
[filesystem]
import/blender/enabled=false
"""
# The addon's own needs .NET.
_MODEL = """class_name ONNXModel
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
_IS_MODEL = re.compile(r"^class_name +ONNXModel\b", re.MULTILINE)
_FUNCTION = re.compile(
    r"^[ \t]*(?:static +)?func +(?P<name>\w+) *\((?:[^()]|\([^()]*\))*\)"
    r"\s*(?:->\s*(?P<type>[\w.]+)[^:\n]*)?:(?P<gap>(?:[ \t]*(?:#.*)?\n)*[ \t]*)",
    re.MULTILINE,
)
_NOTHING = {None: "", "void": "", "bool": "false", "int": "FAILED", "Error": "FAILED"}
_NOTHING |= {"float": "0.0", "String": '""', "Array": "[]", "Dictionary": "{}"}


def copy_project(game: Game, target: Path) -> None:
    resources, tree = game.resources, game.resources.tree
    for folder in {above for name in resources.files for above in Path(name).parents}:
        (target / folder).mkdir(parents=True, exist_ok=True)
        if tree.is_file(resources.root / folder / ".gdignore"):
            (target / folder / ".gdignore").touch()
    for name, path in resources.files.items():
        with (target / name).open("wb") as copy, suppress(InputError), tree.open(path) as source:
            shutil.copyfileobj(source, copy)
        if name.lower().endswith(".gd") and (text := _muted(game, name, path)):
            (target / name).write_text(text, "utf-8")
        elif name.endswith(".import"):
            (target / name).write_bytes(_COMPRESSED.sub(rb"\g<1>3", (target / name).read_bytes()))
    # What the editor has already imported is not imported again, which can take minutes.
    with suppress(OSError):
        shutil.copytree(resources.root / ".godot" / "imported", target / ".godot" / "imported")
    (target / _OWN).mkdir()
    for name in ("probe.gd", "stand_ins.gd"):
        (target / _OWN / name).write_bytes(files(__package__).joinpath(name).read_bytes())
    with (target / "override.cfg").open("a", encoding="utf-8") as settings:
        settings.write(_OVERRIDE)


def _muted(game: Game, name: str, path: Path) -> str | None:
    """The script with some of its functions made to return at once. None if it needs no change."""
    text = game.scripts.source(path).decode()
    if _IS_MODEL.search(text):
        return _MODEL
    names = {"start"} if name.endswith("inference_events/sender.gd") else set()
    if game.scripts.role("", SceneNode(script=f"res://{name}")) == "sync":
        names = {"_initialize", "_physics_process"}
    if not (names or "connect_to_host" in text):
        return None
    end = len(text)
    for match in reversed(list(_FUNCTION.finditer(text))):
        if match["name"] in names or "connect_to_host" in text[match.end() : end]:
            leave = f"return {_NOTHING.get(match['type'], 'null')}"
            _, is_below, indent = match["gap"].rpartition("\n")
            leave += f"\n{indent}" if is_below else "; "
            text = f"{text[: match.end()]}{leave}{text[match.end() :]}"
        end = match.start()
    return text
