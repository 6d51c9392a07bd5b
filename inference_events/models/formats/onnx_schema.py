"""ONNX's protobuf classes, without the rest of the `onnx` package.

`import onnx` loads NumPy, `ml_dtypes` and a C++ extension, which takes longer than all else
that `record` does. Reading needs only the generated module, so that file is loaded alone.
Protobuf keeps one class per message, so a later `import onnx` shares these.
"""

from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from onnx import ModelProto


@cache
def model_class() -> "type[ModelProto]":
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if not spec or not spec.loader:
        raise ImportError("the onnx package is missing, or no longer has onnx_ml_pb2")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return cast("type[ModelProto]", module.ModelProto)
