"""How one asset finds another: by the GUID in its `.meta` file, or in some folders by name."""

import re
from pathlib import Path

from inference_events.files import FileTree
from inference_events.files.limits import MIB

GUID = re.compile(rb"guid: ([0-9a-f]{32})")
LOADED_BY_NAME = {"Resources", "StreamingAssets"}


def read_guid(files: FileTree, meta: Path) -> str | None:
    match = GUID.search(files.read_bytes(meta, 16 * MIB))
    return match[1].decode() if match else None
