"""What each format implies. The rest of the program asks these facts, never a format's name."""

from dataclasses import dataclass

from inference_events.records import Model


@dataclass(frozen=True)
class Format:
    # Enters the model hash, and is what `runtimes.toml` lists.
    name: str
    title: str
    # The extension by which Unity picks an importer for it, if it has one.
    unity_suffix: str | None
    # What to do where only ONNX will serve. None for ONNX itself.
    way_to_onnx: str | None = None
    # Otherwise any node can be asked for by name.
    declares_outputs: bool = True
    # Whether its runtime holds an input to the batch that the file states.
    fixes_batch: bool = True
    # Whether a memory is two inputs that end in `_c` and `_h`, in place of `recurrent_in`.
    splits_memory: bool = False
    # Whether ML-Agents wrote it before 0.6, when a model did not yet state its specs.
    may_predate_constants: bool = False

    @property
    def is_onnx(self) -> bool:
        """Whether ONNX's operators, opsets and tools apply."""
        return self.way_to_onnx is None


ONNX = Format("onnx", "an ONNX file", ".onnx")
BARRACUDA = Format(
    "nn",
    "a Barracuda .nn file",
    ".nn",
    way_to_onnx="Use an .onnx export of it, or train again.",
    fixes_batch=False,
    splits_memory=True,
)
TENSORFLOW = Format(
    "tensorflow",
    "a frozen TensorFlow graph",
    None,
    way_to_onnx=(
        "Convert it to ONNX with `python -m tf2onnx.convert --graphdef`, or train again with a "
        "trainer that exports ONNX."
    ),
    declares_outputs=False,
    may_predate_constants=True,
)
TENSORFLOW_SOURCE = "TensorFlow"

UNITY_SUFFIXES = {kind.unity_suffix for kind in (ONNX, BARRACUDA)}


def format_of(model: Model) -> Format:
    """A stored model's format. A `.nn` file may name any source, but types no output."""
    if model.source == TENSORFLOW_SOURCE:
        return TENSORFLOW
    outputs = model.outputs or ()
    is_nn = outputs and model.opset is None and not any(port.dtype for port in outputs)
    return BARRACUDA if is_nn else ONNX
