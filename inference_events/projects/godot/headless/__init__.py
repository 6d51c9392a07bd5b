"""`check --engine`: a copy of the project runs in headless Godot, and its agents are asked."""
