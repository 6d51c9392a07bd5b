"""Two models to their differences. See docs/diff.md."""
