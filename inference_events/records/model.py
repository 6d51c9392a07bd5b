"""What is known of a model."""

from typing import Annotated, Literal

from pydantic import Field

from inference_events.records.base import Count, Hash, Items, Lenient, Mapping, Shape, Text

Framework = Literal["ml-agents", "godot-rl", "generic"]


class Port(Lenient):
    """An input or output as the graph declares it. A free dimension is null."""

    name: Text
    dtype: Text | None = None
    shape: Shape | None = None


class Model(Lenient):
    hash: Annotated[str, Field(pattern=r"^([0-9a-f]{64}|unity:[!-~]{1,128})$")]
    architecture_hash: Hash | None = None
    file_sha256: Hash | None = None
    file_size_bytes: Count | None = None
    source: Text | None = None
    source_version: Text | None = None
    producer: Text | None = None
    producer_version: Text | None = None
    framework: Framework
    api_version: Count | None = None
    weight_size_bytes: Count | None = None
    weight_count: Count | None = None
    memory_size: Count | None = None
    fixed_batch_size: Count | None = None
    opset: Count | None = None
    operators: Mapping[Count] | None = None
    inputs: Items[Port] | None = None
    outputs: Items[Port] | None = None
