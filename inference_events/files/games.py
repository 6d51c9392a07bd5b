"""A game's default name: the one that its engine reports when the game runs."""

import os
import re
from pathlib import Path

from inference_events.files import DISK, FileTree
from inference_events.files.folders import Engine, project_root
from inference_events.files.limits import MIB
from inference_events.records.errors import InputError

BUILD_SETTINGS = "ProjectSettings/EditorBuildSettings.asset"

_MAX_SETTINGS_BYTES = 16 * MIB
# Unity folds a long value onto further lines, which it indents more.
_PRODUCT_NAME = re.compile(r"^  productName:(.{0,1000}(?:\n {3,}.{1,1000}){0,8})", re.MULTILINE)
_CONFIG_NAME = re.compile(r'^config/name[ \t]*=[ \t]*"((?:[^"\\]|\\.)*+)"', re.MULTILINE)


def game_name(engine: Engine, root: str, tree: FileTree = DISK) -> str:
    """Unity's `productName` or Godot's `config/name`, or else the name of the project's folder."""
    return stated_name(engine, root, tree) or os.path.basename(root) or root


def stated_name(engine: Engine, root: str, tree: FileTree = DISK) -> str | None:
    try:
        data = tree.read_bytes(settings_path(engine, root), _MAX_SETTINGS_BYTES)
    except (OSError, InputError):
        return None
    # Unity can also save it as binary.
    settings = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return _product_name(settings) if engine == "unity" else _config_name(settings)


def settings_path(engine: Engine, root: str | Path) -> Path:
    name = "ProjectSettings/ProjectSettings.asset" if engine == "unity" else "project.godot"
    return Path(root, name)


def game_at(path: Path) -> str | None:
    """The game of the project that a file lies in, if it lies in one."""
    found = project_root(os.path.dirname(os.path.realpath(path)))
    return game_name(*found) if found else None


def _product_name(settings: str) -> str | None:
    match = _PRODUCT_NAME.search(settings)
    if not match:
        return None
    import yaml

    value = match[1].strip()
    if not value.startswith(("'", '"')):
        return re.sub(r"\s*\n\s*", " ", value)
    try:
        name = str(yaml.load(value, yaml.BaseLoader))
        # Unity escapes a character beyond U+FFFF as the two halves that UTF-16 has for it.
        return name.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    except yaml.YAMLError:
        return value


def _config_name(settings: str) -> str | None:
    match = _CONFIG_NAME.search(settings)
    return re.sub(r"\\(.)", r"\1", match[1]) if match else None
