"""Looks for NaN and infinities in a model's output, without importing its library."""

import math
import sys
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any


def is_finite(output: Any) -> bool | None:
    """None if it holds nothing that can be checked."""
    if isinstance(output, list | tuple):
        return _all(output)
    if isinstance(output, float | Real):
        return isinstance(output, Integral) or math.isfinite(output)
    if isinstance(output, Mapping):
        return _all(output.values())
    try:
        return _of_array(output)
    except Exception:  # A kind of tensor that cannot say must not stop the game.
        return None


def _all(items: Iterable[object]) -> bool | None:
    answers = set(map(is_finite, items)) - {None}
    return all(answers) if answers else None


def _of_array(array: Any) -> bool | None:
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(array, numpy.ndarray) and array.dtype.kind in "biufc":
        return bool(numpy.isfinite(array).all())
    if hasattr(array, "isfinite"):  # PyTorch
        return bool(array.isfinite().all())
    if hasattr(array, "tolist"):
        return is_finite(array.tolist())
    if hasattr(array, "numpy"):  # TensorFlow, and ONNX Runtime's `OrtValue`
        return is_finite(array.numpy())
    return None
