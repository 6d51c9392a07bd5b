"""What a store and `--run` add to the line of a changed model."""

from collections.abc import Callable, Iterator

from inference_events.checks.diff.display import NO_RUN, percent
from inference_events.checks.findings import at_most
from inference_events.records import ModelChange
from inference_events.records.decisions import Decisions
from inference_events.reports.display import trained

_MAX_BRANCHES = 6
_RANGES = {
    "inside": "On random observations, the new model's actions were in range.",
    "near": "On random observations, the new model's actions were not far out of range.",
    "outside": "On random observations, the new model's actions were out of range.",
    None: "The range of the new model's actions was not checked.",
}


def details(change: ModelChange, name_of: Callable[[str], str]) -> Iterator[str]:
    """`name_of` gives a file's path as the reader knows it."""
    if both := change.training:
        sides = ("Old", change.old_hash, both.old), ("New", change.new_hash, both.new)
        for side, model_hash, found in sides:
            if model_hash:
                yield f"{side} model: {trained(dict(found)) if found else NO_RUN}."
        yield from filter(None, [both.text("the old one", "the new model")])
    if run := change.run:
        if run.decisions:
            yield _decisions(run.decisions, name_of)
        if run.not_compared:
            yield f"Their decisions were not compared: {run.not_compared}."
        yield _RANGES[run.action_range]


def _decisions(found: Decisions, name_of: Callable[[str], str]) -> str:
    shares = [f"{item.name} differs in {percent(item.share_differing)}" for item in found.branches]
    parts = at_most(shares, _MAX_BRANCHES)
    if gaps := found.continuous:
        what = "continuous actions" if found.knows_actions else "outputs"
        far = f"{gaps.mean_distance:.3g} apart on average, and at most {gaps.max_distance:.3g}"
        parts.append(f"the {what} lie {far}")
    source = f"the observations in {name_of(found.demo)}" if found.demo else "seeded noise"
    return f"In {found.decisions:,} decisions on {source}: {'; '.join(parts)}."
