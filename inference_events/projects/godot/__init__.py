"""Godot projects with the Godot RL Agents addon, read with no engine installed."""

from inference_events.projects.godot.project import read_script, scan

__all__ = ["read_script", "scan"]
