"""Events to files."""
