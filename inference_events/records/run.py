"""A training run of one behavior, with its names hashed."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from inference_events.records.base import Count, Hash, Id, Items, Key, Mapping, Record, Text, Time
from inference_events.records.model import ModelHash

MAX_REWARDS = 10_000

Setting = bool | int | FiniteFloat | Text | None
Curve = Annotated[tuple[tuple[Count, FiniteFloat], ...], Field(max_length=MAX_REWARDS)]


class Checkpoint(Record):
    """`reward` is the one that the trainer states. A final model may not tell its step."""

    step: Count | None = None
    reward: FiniteFloat | None = None
    model_hash: ModelHash | None = None
    # How the model is known to be this checkpoint.
    matched_by: Literal["folder", "name"] | None = None
    # Of a checkpoint that is no model itself. A model with one of these was exported from it.
    bias_ids: Items[Id] = ()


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
    checkpoints: tuple[Checkpoint, ...] = ()


class ModelBias(Record):
    """What ties an exported model to the checkpoint that it came from."""

    model_hash: ModelHash
    bias_id: Id
