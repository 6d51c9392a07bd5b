"""The platforms whose graphics API, as the Player settings choose it, cannot run a model.

The rules come from Unity's manuals, since no Unity is run.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from inference_events.projects.scan import BuildFault
from inference_events.records import ScriptLine

# A list that was set by hand. Each API is four bytes, and Unity takes the first that works.
_CHOICE = re.compile(rb"- m_BuildTarget: (\w+)\s+m_APIs: (\w\w)\w*\s+m_Automatic: 0")
_OPENGL_ES, _OPENGL_CORE = (b"08", b"0b"), (b"11",)
# Each platform's name for people, its name among the application ids, and those APIs.
_PLATFORMS = {
    b"AndroidPlayer": ("OpenGL ES on Android", b"Android", _OPENGL_ES),
    b"iOSSupport": ("OpenGL ES on iOS", b"iPhone", _OPENGL_ES),
    b"WebGLSupport": ("WebGL", b"WebGL", _OPENGL_ES),
    b"MacStandaloneSupport": ("OpenGL Core on macOS", b"Standalone", _OPENGL_CORE),
}
_APPLICATION_IDS = re.compile(rb"\n  applicationIdentifier:(.*(?:\n    .*)*)")


def without_gpu_inference(path: Path, settings: bytes) -> Iterator[BuildFault]:
    ids = _APPLICATION_IDS.search(settings)
    for match in _CHOICE.finditer(settings):
        name, key, apis = _PLATFORMS.get(match[1], ("", b"", ()))
        if match[2] in apis:
            at = ScriptLine(file=str(path), line=settings.count(b"\n", 0, match.start()) + 1)
            # Some of Unity's templates bring such a list to games that never target the platform.
            yield BuildFault("graphics-api", name, at, is_certain=not ids or key in ids[1])
