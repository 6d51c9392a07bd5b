"""`check --engine`: a copy of the project runs in headless Godot, and its agents are asked."""

from inference_events.projects.godot.headless.program import Godot
from inference_events.projects.godot.headless.scenes import run_scenes
from inference_events.projects.godot.headless.sightings import SceneRun, Sighting

__all__ = ["Godot", "SceneRun", "Sighting", "run_scenes"]
