"""Releases: of the folders that a run has found, or of refs in git."""
