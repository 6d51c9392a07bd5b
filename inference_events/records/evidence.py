"""What a store knows of a model's training."""

from pydantic import Field

from inference_events.records.base import Record
from inference_events.records.training_terms import (
    MatchedBy,
    Normalizer,
    Trend,
    score_title,
    score_value,
    trend_text,
)


class Evidence(Record):
    """The `best_` fields are of a checkpoint of the same run that is clearly better, if any is."""

    run_id: int | None = Field(exclude=True)
    run_hash: str
    run_name: str | None
    matched_by: MatchedBy
    is_certain: bool
    step: int | None
    total_steps: int | None
    reward: float | None
    score_name: str | None
    score: float | None
    best_step: int | None
    best_score: float | None
    best_model_hash: str | None
    best_has_file: bool | None
    best_location: str | None
    normalizer: Normalizer | None

    @property
    def is_derived(self) -> bool:
        return self.matched_by in ("derived", "stated")


class Compared(Record):
    """A model and the one before it. Each is None if it is in no stored run, or is not there."""

    old: Evidence | None
    new: Evidence | None
    # None unless both have scores that mean the same. With two kinds of score, it is by `reward`.
    trend: Trend | None

    @property
    def is_one_run(self) -> bool:
        old, new = self.old, self.new
        return bool(old and new and old.run_id is not None and old.run_id == new.run_id)

    @property
    def figures(self) -> str:
        """Those that `trend` goes by, the new model's first."""
        old, new = self.old, self.new
        assert old, "a trend has two sides"
        assert new, "a trend has two sides"
        name = old.score_name if old.score_name == new.score_name else None
        values = (new.score, old.score) if name else (new.reward, old.reward)
        both = " against ".join("?" if value is None else score_value(value) for value in values)
        return f"{score_title(name or 'reward')} {both}"

    def text(self, a: str = "A", b: str = "B") -> str | None:
        """What their scores say, if both are in a run. `a` and `b` name the old and the new."""
        old, new = self.old, self.new
        if not (old and new):
            return None
        if not (old.is_certain and new.is_certain):
            return "Their scores were not compared, as a match is not certain."
        if self.is_one_run and old.step == new.step:
            return "Both come from one checkpoint."
        if self.trend is None and None in (old.score, new.score):
            return "Their scores were not compared, as the store lacks one or both."
        if self.trend is None and None in (old.run_id, new.run_id):
            return "Their scores were not compared, as a run's curve is not stored."
        said = trend_text(self.trend, is_one_run=self.is_one_run, a=a, b=b)
        is_by_reward = self.trend and old.score_name != new.score_name
        return f"{said} That goes by {self.figures}." if is_by_reward else said
