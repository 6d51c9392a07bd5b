"""What the Godot RL Agents plugin and its runtime ask of a model."""
