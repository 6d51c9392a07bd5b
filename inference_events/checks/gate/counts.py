"""A change in how many values a Unity agent's `CollectObservations` adds."""

from inference_events.checks.findings import error, warning
from inference_events.checks.gate.pairs import Version
from inference_events.checks.located import Outcome
from inference_events.checks.unity.code import consequence, values
from inference_events.records import ObservationCount


def with_count_change(outcome: Outcome, old: Version, new: Version, *, can_break: bool) -> Outcome:
    """A wrong count breaks the game only if the model is one that was trained with another.

    So it stays a warning beside a new model, and where the earlier count is not known.
    """
    found = [item for item in outcome.findings if item.code == "observation-count"]
    was, now = (side.located.agent.observation_count for side in (old, new))
    if not (found and now):
        return outcome
    if was and old.model_id == new.model_id and _differs(was, now):
        problem = (
            f"CollectObservations adds {values(now)} where it added {values(was)}, "
            f"but Space Size is {now.space_size} and the model is the same"
        )
        advice = f"{consequence(now)} Undo that, or set Space Size and train again."
        found = [(error if can_break else warning)("observation-count", problem, advice, at=now.at)]
    # It says more about the same edit than `observation-changed` does.
    said = {"observation-count"} | (
        {"observation-changed"} if found[0].severity != "info" else set()
    )
    rest = (item for item in outcome.findings if item.code not in said)
    return outcome._replace(findings=(*found, *rest))


def _differs(was: ObservationCount, now: ObservationCount) -> bool:
    """A new early return in code that was already wrong is no new count."""
    did_fit = was.space_size in was.counts
    return was.counts != now.counts if did_fit else was.counts[-1] != now.counts[-1]
