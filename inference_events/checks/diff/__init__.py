"""Two models to their differences. See docs/releases.md."""
