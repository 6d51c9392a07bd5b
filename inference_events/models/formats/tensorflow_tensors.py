"""TensorFlow's tensors, in whichever way they are stored, as digests of one canonical encoding."""

from math import prod
from typing import Any

from inference_events.files.limits import MIB
from inference_events.models.formats.graph import Tensor, damaged, too_large
from inference_events.models.formats.typed_values import DataType, string_tensor, typed_bytes

# A few bytes can stand for a tensor of any size, so what one file may add in that way is limited.
MAX_FILLED_BYTES = 256 * MIB

_STRING = 7
# The names enter the model hash, and are those that ONNX tensors get.
_DATA_TYPES = {
    1: DataType("float32", 32, "float_val", "f"),
    2: DataType("float64", 64, "double_val", "d"),
    3: DataType("int32", 32, "int_val", "i"),
    4: DataType("uint8", 8, "int_val"),
    5: DataType("int16", 16, "int_val", "H"),
    6: DataType("int8", 8, "int_val"),
    7: DataType("string", 0),
    8: DataType("complex64", 64, "scomplex_val", "f"),
    9: DataType("int64", 64, "int64_val", "q"),
    10: DataType("bool", 8, "bool_val"),
    11: DataType("qint8", 8, "int_val"),
    12: DataType("quint8", 8, "int_val"),
    13: DataType("qint32", 32, "int_val", "i"),
    14: DataType("bfloat16", 16, "half_val", "H"),
    15: DataType("qint16", 16, "int_val", "H"),
    16: DataType("quint16", 16, "int_val", "H"),
    17: DataType("uint16", 16, "int_val", "H"),
    18: DataType("complex128", 128, "dcomplex_val", "d"),
    19: DataType("float16", 16, "half_val", "H"),
}


def dtype_name(data_type: int) -> str:
    return _DATA_TYPES[data_type].name if data_type in _DATA_TYPES else f"type{data_type}"


class TensorReader:
    """Reads the tensors of one graph."""

    def __init__(self, scan: bool) -> None:
        self._scan = scan
        self._room_bytes = MAX_FILLED_BYTES

    def read(self, proto: Any) -> Tensor:
        shape = tuple(dim.size for dim in proto.tensor_shape.dim)
        if min(shape, default=0) < 0 or len(shape) > 64:
            raise damaged("a tensor has an impossible shape")
        if proto.dtype == _STRING:
            return string_tensor(shape, list(proto.string_val) or [proto.tensor_content])
        known = _DATA_TYPES.get(proto.dtype)
        if known is None:
            data = proto.tensor_content or proto.SerializeToString(deterministic=True)
            return Tensor.of(dtype_name(proto.dtype), shape, data)
        item_bytes = known.bits // 8
        size_bytes = prod(shape) * item_bytes
        data = proto.tensor_content or self._fill(typed_bytes(proto, known), item_bytes, size_bytes)
        if len(data) != size_bytes:
            raise damaged("a tensor's values do not fill its shape")
        return Tensor.of(known.name, shape, data, self._scan)

    def _fill(self, values: bytes, item_bytes: int, size_bytes: int) -> bytes:
        """The last value stands for all that are left out, and no value at all for zeros."""
        missing_bytes = max(size_bytes - len(values), 0)
        self._room_bytes -= missing_bytes
        if self._room_bytes < 0:
            raise too_large(f"has constants that expand to more than {MAX_FILLED_BYTES // MIB} MiB")
        return values + (values[-item_bytes:] or bytes(item_bytes)) * (missing_bytes // item_bytes)
