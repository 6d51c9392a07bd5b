"""A training run of one behavior, with its names hashed."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from inference_events.records.base import Count, Hash, Id, Items, Key, Mapping, Record, Text, Time
from inference_events.records.model import ModelHash
from inference_events.records.training_terms import SAVE, Normalizer
from inference_events.records.weights import Weights

MAX_POINTS = 10_000

# Those beside the mean reward. The last two count up: whenever a curriculum moves on, and whenever
# the trainer is started again.
CurveName = Literal["elo", "group_reward", "eval_reward", "episode_length", "lesson", "resumes"]

Setting = bool | int | FiniteFloat | Text | None
Curve = Annotated[tuple[tuple[Count, FiniteFloat], ...], Field(max_length=MAX_POINTS)]


def key_of_save(weights: Weights) -> str:
    """It stands for a trainer's own file wherever a model would have its hash."""
    return f"{SAVE}{weights.id:016x}"


class Checkpoint(Record):
    """`reward` is the one that the trainer states. A final model may not tell its step."""

    step: Count | None = None
    reward: FiniteFloat | None = None
    model_hash: ModelHash | None = None
    # How the model is known to be this checkpoint.
    matched_by: Literal["folder", "name"] | None = None
    # Of a checkpoint that is no model itself. Format 0006 kept only its biases.
    weights: Weights | None = None
    bias_ids: Items[Id] = ()
    # The trainer's own count of updates, which goes on in a run that starts from here.
    updates: Count | None = None
    # The trainer's file, and whether the latest `ingest` found it. Null where none has looked.
    location_hash: Hash | None = None
    has_file: bool | None = None


class Parent(Record):
    """What a run's files tell of the checkpoint that it started from."""

    run_hash: Hash | None = None
    # Null for the run's latest.
    step: Count | None = None
    # The checkpoint had one of these counts.
    updates: Items[Count] = ()
    # Whether the run counts its steps on from there, and not from 0.
    keeps_counting: bool = False


class Run(Record):
    # The store gives it one.
    id: Id | None = None
    run_hash: Hash
    behavior_hash: Hash | None = None
    game_hash: Hash | None = None
    trainer: Key
    trainer_version: Key | None = None
    algorithm: Key | None = None
    versions: Mapping[Key] = Field(default_factory=dict)
    settings: Mapping[Setting] = Field(default_factory=dict)
    # Stands for the settings in clear text, as any other hash stands for its name.
    settings_hash: Hash | None = None
    started_at: Time | None = None
    updated_at: Time | None = None
    # The number of its TensorBoard files. A trainer begins one each time that it resumes.
    starts: Count | None = None
    # The furthest step that its log or a checkpoint has.
    steps: Count | None = None
    rewards: Curve = ()
    curves: dict[CurveName, Curve] = Field(default_factory=dict)
    checkpoints: tuple[Checkpoint, ...] = ()
    parent: Parent | None = None
    normalizer: Normalizer | None = None
    # Whether the trainer saved checkpoints and failed to make a model of any.
    export_failed: bool = False


class ModelBias(Record):
    """What ties an export to a checkpoint of which only the biases were kept."""

    model_hash: ModelHash
    bias_id: Id


class ModelWeights(Record):
    model_hash: ModelHash
    weights: Weights


class ModelParent(Record):
    """As `ingest --parent` states it. The parent is a model's hash, or the key of a save."""

    model_hash: ModelHash
    original: Key
