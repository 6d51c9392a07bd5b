"""Godot projects with the Godot RL Agents addon."""
