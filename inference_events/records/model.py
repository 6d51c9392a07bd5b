"""What is known of a model."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from inference_events.records.base import Count, Hash, Items, Lenient, Mapping, Shape, Text

Framework = Literal["ml-agents", "godot-rl", "generic"]
ModelHash = Annotated[str, Field(pattern=r"^((sha256:)?[0-9a-f]{64}|unity:[!-~]{1,128})$")]

# A failure need not name a file. Its event has this hash then, and the store has null.
NO_FILE = "6e6f2066696c6520" * 4


class Port(Lenient):
    """An input or output as the graph declares it. A free dimension is null."""

    name: Text
    dtype: Text | None = None
    shape: Shape | None = None


class Model(Lenient):
    hash: ModelHash
    architecture_hash: Hash | None = None
    file_sha256: Hash | None = None
    file_size_bytes: Count | None = None
    source: Text | None = None
    source_version: Text | None = None
    producer: Text | None = None
    producer_version: Text | None = None
    framework: Framework | None
    api_version: Count | None = None
    weight_size_bytes: Count | None = None
    weight_count: Count | None = None
    memory_size: Count | None = None
    fixed_batch_size: Count | None = None
    opset: Count | None = None
    operators: Mapping[Count] | None = None
    inputs: Items[Port] | None = None
    outputs: Items[Port] | None = None

    @classmethod
    def of_file(cls, file_sha256: str) -> Self:
        """The model of a short event, of which only the file's hash is known."""
        return cls(hash=f"sha256:{file_sha256}", file_sha256=file_sha256, framework=None)

    @property
    def is_unknown(self) -> bool:
        """Whether this stands for a file that nobody has read."""
        return self.hash.startswith("sha256:")

    @model_validator(mode="after")
    def _is_whole_or_unknown(self) -> Self:
        if not self.is_unknown:
            if self.framework is None:
                raise ValueError("framework may be null only with a `sha256:` hash")
            return self
        stated = {name for name, value in self if value is not None}
        if stated != {"hash", "file_sha256"} or self.hash != f"sha256:{self.file_sha256}":
            raise ValueError("a `sha256:` hash comes with the same file_sha256, and nothing else")
        return self
