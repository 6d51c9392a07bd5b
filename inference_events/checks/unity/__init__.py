"""What ML-Agents and Unity's runtimes ask of a model."""
