"""The checkpoint that a run was initialized from, after `directory_utils.py`."""

import re
from pathlib import PureWindowsPath

from inference_events.training.output import FoundParent
from inference_events.training.settings import Settings

_NUMBERED = re.compile(r"(.*)-(\d{1,14})\.pt", re.DOTALL | re.ASCII)
_LATEST = "checkpoint.pt"


def parent_of(first: Settings, latest: Settings) -> FoundParent | None:
    """The first log's word counts: `--initialize-from` skips a behavior that no file lists."""
    if "init_path" in first and not first["init_path"]:
        return None
    # Windows' rules take either separator.
    path = PureWindowsPath(str(first.get("init_path") or latest.get("init_path") or ""))
    numbered = _NUMBERED.fullmatch(path.name)
    if len(path.parts) < 2:
        run = PureWindowsPath(str(latest.get("checkpoint_settings.initialize_from") or "")).name
    elif path.suffix != ".pt":  # Early trainers name the behavior's folder.
        run = path.parent.name
    elif path.name == _LATEST or (numbered and numbered[1] == path.parent.name):
        run = path.parent.parent.name
    else:  # A copy that has left its run's folder.
        return None
    return FoundParent(run, int(numbered[2]) if numbered else None) if run else None
