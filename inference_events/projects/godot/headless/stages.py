"""Which of a project's scenes to run, and what the runs make of all its scenes."""

from pathlib import Path

from inference_events.files.folders import is_model_name
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.headless.program import Godot
from inference_events.projects.godot.headless.scenes import run_scenes
from inference_events.projects.godot.headless.sightings import SceneRun
from inference_events.projects.godot.stages import Stage


def as_run(godot: Godot, game: Game, stages: list[Stage], named: set[Path]) -> list[Stage]:
    """`named` are the scenes in which reading has found an agent with a model."""
    resources, without_sync = game.resources, {item.path for item in stages if not item.sync}
    runs = run_scenes(godot, game, _worth_running(game, stages, named))
    # A main scene without Sync may be only a menu, and then it has not failed.
    menus = without_sync - named
    runs = {path: run for path, run in runs.items() if run.sightings or path not in menus}
    # A part or an autoload is not judged alone once it was seen in a whole scene.
    sightings = [item for run in runs.values() for item in run.sightings]
    parts = {resources.resolve(scene) for item in sightings for scene in item.node.scenes}
    seen = (parts & without_sync) | resources.autoloaded if sightings else set()
    kept = (item for item in stages if item.path in runs or item.path not in seen)
    return [item.as_run(runs.get(item.path) or SceneRun()) for item in kept]


def _worth_running(game: Game, stages: list[Stage], named: set[Path]) -> list[Path]:
    """The main scene, and each scene with Sync in which an agent may have a model."""
    resources = game.resources
    if not (named or any(map(is_model_name, resources.files))):
        return []
    own = [item for item in stages if not resources.is_in_an_addon(item.path)]
    # A part brings its model to any scene, and a model that no scene names may suit any agent.
    takes_all = not named or any(item.path in named and not item.sync for item in own)
    mains = set(map(resources.resolve, resources.main_scenes.values()))
    return [
        item.path
        for item in own
        if item.path in mains or (item.sync and (takes_all or item.path in named))
        if item.path not in resources.autoloaded
    ]
