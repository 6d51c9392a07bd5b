"""Answers from the store: reports, the dashboard, diffs and exports."""
