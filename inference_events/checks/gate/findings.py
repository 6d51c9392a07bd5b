"""Which findings were there before."""

from collections.abc import Sequence

from inference_events.checks.located import Outcome
from inference_events.files.limits import LFS_PULL
from inference_events.records import Finding


def split(outcome: Outcome, earlier: Sequence[Finding], *, is_unchanged: bool) -> Outcome:
    """`is_unchanged` says that the model is the same, and that the agent gives the same values.

    A fault then stays the same fault, even where a new name or version changes its wording.
    """

    def is_old(item: Finding) -> bool:
        if item.code == "model-unreadable":  # Nothing is known of such a file, or of a change.
            return is_unchanged and item.advice != LFS_PULL
        return any(
            other.code == item.code
            and (other.severity == "error" or item.severity != "error")
            and (is_unchanged or other.problem == item.problem)
            for other in earlier
        )

    return outcome._replace(
        findings=tuple(item for item in outcome.findings if not is_old(item)),
        old_findings=tuple(filter(is_old, outcome.findings)),
    )
