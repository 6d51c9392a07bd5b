"""`check --against`: what a change breaks that worked at its merge base. See docs/gate.md."""

from inference_events.checks.gate.review import check_against

__all__ = ["check_against"]
