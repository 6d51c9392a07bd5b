"""Unity projects, read from their text assets with no engine installed."""

from inference_events.projects.unity.project import read_file, scan

__all__ = ["read_file", "scan"]
