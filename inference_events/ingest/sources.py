"""A source is what `ingest` reads as a whole: a model file, a log, a project or a run."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from inference_events import __version__
from inference_events.files.folders import Project
from inference_events.records.ids import digest
from inference_events.records.privacy import Privacy
from inference_events.training import Output
from inference_events.training.ml_agents.checkpoints import Checkpoint

STANDARD_INPUT = "-"

_QUIET_SECONDS = 1

Stamp = tuple[int, int, int]


@dataclass(slots=True)
class Source:
    path: str
    hash: str
    # The argument that it was found under, so that a later run can tell when it is gone.
    root_id: int
    stamps: list[Stamp | None]
    checkpoint: Checkpoint | None = None
    project: Project | None = None
    output: Output | None = None
    # By its hashed path, the `root_id` of each file of a run that is no model.
    parts: dict[str, int] = field(default_factory=dict)
    game: str | None = None
    # The project whose folder a model file lies in.
    project_hash: str | None = None
    # Anything else that decides how it is read.
    variant: str | None = None
    # The signature that the store had for it when the run began.
    previous: int | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else self.path

    @property
    def size_bytes(self) -> int:
        return sum(stamp[0] for stamp in self.stamps if stamp)

    def signature(self, privacy: Privacy, companions: Iterable[str] = ()) -> int:
        """Changes with anything that could make reading the source again worthwhile."""
        files = self.project.files if self.project else None
        files = [*self.output.files, *self.output.models] if self.output else files
        stamps = [*self.stamps, *map(stamp_of, sorted(companions))]
        context = self.checkpoint, self.game, self.project_hash, self.variant
        return digest(__version__, privacy.keep_names, stamps, files, context)


def stamp_of(path: str) -> Stamp | None:
    """Size and times. Copying can keep the time of change of content, but not that of status."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def let_settle(stamp: Stamp | None) -> None:
    """Give a writer that has just touched the file a moment to touch it again."""
    if stamp and 0 <= (age_seconds := time.time() - stamp[1] / 1e9) < _QUIET_SECONDS:
        time.sleep(_QUIET_SECONDS - age_seconds)
