from pathlib import Path

import onnx
import onnx.parser
import pytest

from inference_events import InputError, build_event


def parse(graph, opset=17):
    """A model from ONNX's own text syntax."""
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> {graph}')


def save(content, name="model.onnx"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    return path


def event_of(content, name="model.onnx"):
    return build_event(save(content, name))


def refusal(path, read=build_event):
    """The error for a bad input, which must name the file."""
    with pytest.raises(InputError) as caught:
        read(path)
    assert Path(path).name in str(caught.value)
    return caught.value
