"""A row of `lineage` in words, for the terminal and for a model's page."""

from collections.abc import Iterator

from inference_events.records.training_terms import score_title, whose_file
from inference_events.reports.display import Row, better, continues

# How a model was tied to its run, where the run's own folder does not say so.
_MATCHES = {
    "weights": "all its weights are those of a saved checkpoint",
    "derived": "derived from a checkpoint, whose weights it has in lower precision",
    "stated": "derived from a checkpoint, as `ingest --parent` has stated",
    "name": "only its file's name says so, which is no proof",
}
_ONE_BIAS = "it shares a bias with a saved checkpoint; ingest both files to compare all weights"
NO_RUN = (
    "No stored run has this model's weights. Ingest the folder that its trainer wrote, or if it "
    "was converted from a checkpoint, say so with `ingest MODEL --parent CHECKPOINT`."
)


def how_matched(row: Row) -> str | None:
    if row["model_hash"] is None:  # It is the save itself.
        return None
    is_partial = row["matched_by"] == "weights" and not row["is_certain"]
    return _ONE_BIAS if is_partial else _MATCHES.get(row["matched_by"])


def training_facts(row: Row, best_model: str | None = None) -> Iterator[tuple[str, str]]:
    """A page links to the best checkpoint's model by itself, and so gives no `best_model`."""
    yield "Step", "the last, which is not stated" if row["step"] is None else f"{row['step']:,}"
    if parent := continues(row):
        yield "Continues", parent
    elif row["run_id"] and row["step"] is not None and row["total_steps"] is None:
        yield "Continues", "a checkpoint that is not stored, so it has had more steps than these"
    if row["score_name"] not in (None, "reward"):
        known = _value(row["score"], row["score_source"], row["score_step"])
        yield "Score", f"{score_title(row['score_name'])} {known}"
    yield "Reward", _value(row["reward"], row["reward_source"], row["reward_step"])
    if row["run_id"] and row["score"] is not None:
        yield "Best", _best(row, best_model)


def _value(value: float | None, source: str | None, step: int | None) -> str:
    if value is None:
        return "not known"
    nearest = f" (the nearest on the curve, at step {step:,})" if source == "nearest" else ""
    return f"{value:.6g}{nearest}"


def _best(row: Row, model: str | None) -> str:
    if row["best_score"] is None:
        by = f"by {score_title(row['score_name'])}"
        return f"this one, {by}" if row["is_best"] else f"none is clearly better {by}"
    file = whose_file(row["best_has_file"], row["best_location"])
    return better(row) + (f", model {model}" if model else "") + file
