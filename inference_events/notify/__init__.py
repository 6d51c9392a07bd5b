"""Telling people of each new and each resolved problem. See docs/health.md."""
