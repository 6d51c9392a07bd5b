import pytest

from inference_events.models.formats import onnx_checkpoints


@pytest.fixture(autouse=True)
def _no_file_was_read_before():
    onnx_checkpoints._templates.clear()
