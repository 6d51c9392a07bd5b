"""Running a project's scenes, each in a process of its own."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from inference_events.projects.godot.game import Game
from inference_events.projects.godot.headless.copy import copy_project
from inference_events.projects.godot.headless.program import Godot
from inference_events.projects.godot.headless.sightings import SceneRun, read_log

IMPORT_SECONDS = 600
SCENE_SECONDS = 60

_MAX_LINE_LENGTH = 1 << 16


def run_scenes(godot: Godot, game: Game, scenes: Sequence[Path]) -> dict[Path, SceneRun]:
    if not scenes:
        return {}
    with TemporaryDirectory(prefix="inference-events-", ignore_cleanup_errors=True) as folder:
        copy, log = Path(folder, "project"), Path(folder, "log")
        if failure := _prepare(godot, game, copy, log):
            return {scene: SceneRun(failure=failure) for scene in scenes}
        names = {scene: f"res://{game.resources.name_of(scene)}" for scene in scenes}
        return {scene: _run(godot, copy, name, log) for scene, name in names.items()}


def _prepare(godot: Godot, game: Game, copy: Path, log: Path) -> str | None:
    scripts = game.scripts
    if scripts.containing("ConnectToHost"):
        return "a C# script opens a connection, which could be to a trainer"
    try:
        copy_project(game, copy)
    except OSError as error:
        return f"the project could not be copied ({error.strerror})"
    own = (path for path in scripts.paths if not scripts.is_in_addon(path))
    has_csharp = any(path.suffix.lower() == ".cs" for path in own)
    options = ["--editor", "--import", "--quit", *(["--build-solutions"] if has_csharp else [])]
    # Its status says little: Godot often crashes as it leaves, with all imported.
    status = godot.run("--path", copy, *options, log=log, limit_seconds=IMPORT_SECONDS)
    return f"the import took more than {IMPORT_SECONDS} seconds" if status is None else None


def _run(godot: Godot, copy: Path, scene: str, log: Path) -> SceneRun:
    # With a fixed step, the game's time passes as fast as the machine allows.
    options = "--path", copy, "--fixed-fps", "60", scene
    status = godot.run(*options, log=log, limit_seconds=SCENE_SECONDS)
    with log.open(encoding="utf-8", errors="replace") as file:
        run = read_log(iter(lambda: file.readline(_MAX_LINE_LENGTH), ""))
    # A menu may have gone on to a level, whose agents are not this scene's.
    run.sightings = [item for item in run.sightings if _is_in(scene, item.node.scenes)]
    if run.is_done and run.sightings:
        return run
    if run.is_done:
        cause = (
            "no controller was in the group AGENT" if run.bystanders else "the scene had no agent"
        )
    elif status is None:
        cause = f"the scene did not answer within {SCENE_SECONDS} seconds"
    else:
        cause = f"Godot ended with status {status} before its agents had answered"
    return SceneRun(
        failure=f"{cause}; before that, {run.script_error}" if run.script_error else cause
    )


def _is_in(scene: str, scenes: tuple[str, ...]) -> bool:
    """An agent that a script adds to the root, or to an autoload, lies in no scene of its own."""
    return scene in scenes or not scenes
