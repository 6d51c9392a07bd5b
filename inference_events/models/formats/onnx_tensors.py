"""ONNX tensors, in whichever way they are stored, as digests of one canonical encoding."""

from math import prod
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from blake3 import blake3

from inference_events.files import FileTree
from inference_events.files.limits import LFS_HEAD_BYTES, MIB, refuse_lfs_pointer
from inference_events.models.formats.floats import NonFinite, non_finite
from inference_events.models.formats.graph import Tensor, clean_text, damaged
from inference_events.models.formats.typed_values import DataType, string_tensor, typed_bytes
from inference_events.records.errors import InputError, Reason
from inference_events.records.imprints import sampled

if TYPE_CHECKING:
    from onnx import SparseTensorProto, TensorProto

_EXTERNAL = 1
_STRING = 8


# The names enter the model hash, so they are spelled here and not taken from `onnx`.
_DATA_TYPES = {
    1: DataType("float32", 32, "float_data", "f"),
    2: DataType("uint8", 8),
    3: DataType("int8", 8),
    4: DataType("uint16", 16, struct_code="H"),
    5: DataType("int16", 16, struct_code="H"),
    6: DataType("int32", 32, struct_code="i"),
    7: DataType("int64", 64, "int64_data", "q"),
    8: DataType("string", 0),
    9: DataType("bool", 8),
    10: DataType("float16", 16, struct_code="H"),
    11: DataType("float64", 64, "double_data", "d"),
    12: DataType("uint32", 32, "uint64_data", "I"),
    13: DataType("uint64", 64, "uint64_data", "Q"),
    14: DataType("complex64", 64, "float_data", "f"),
    15: DataType("complex128", 128, "double_data", "d"),
    16: DataType("bfloat16", 16, struct_code="H"),
    17: DataType("float8e4m3fn", 8),
    18: DataType("float8e4m3fnuz", 8),
    19: DataType("float8e5m2", 8),
    20: DataType("float8e5m2fnuz", 8),
    21: DataType("uint4", 4),
    22: DataType("int4", 4),
    23: DataType("float4e2m1", 4),
    24: DataType("float8e8m0", 8),
    25: DataType("uint2", 2),
    26: DataType("int2", 2),
}


def dtype_name(data_type: int) -> str:
    return _DATA_TYPES[data_type].name if data_type in _DATA_TYPES else f"type{data_type}"


def _inner_values(proto: "TensorProto") -> bytes:
    return proto.raw_data or typed_bytes(proto, _DATA_TYPES.get(proto.data_type, DataType("", 8)))


class TensorReader:
    """Reads the tensors of one model, and notes which other files they came from."""

    def __init__(self, tree: FileTree, folder: Path, scan: bool) -> None:
        self._tree = tree
        self._folder = folder
        self.scan = scan
        # Where the last tensor that was read from each file ends.
        self.external_files: dict[Path, int] = {}
        self.external_in_order = True

    def read(self, proto: "TensorProto") -> Tensor:
        shape = tuple(proto.dims)
        if min(shape, default=0) < 0 or len(shape) > 64:
            raise damaged("a tensor has an impossible shape")
        if proto.data_type == _STRING:
            return string_tensor(shape, list(proto.string_data))
        known = _DATA_TYPES.get(proto.data_type)
        dtype = dtype_name(proto.data_type)
        expected_bytes = (prod(shape) * known.bits + 7) // 8 if known else None
        if proto.data_location == _EXTERNAL:
            tensor = self._read_external(proto, dtype, shape, expected_bytes)
        else:
            tensor = Tensor.of(dtype, shape, _inner_values(proto), self.scan)
        if expected_bytes not in (None, tensor.size_bytes):
            raise damaged("a tensor's values do not fill its shape")
        return tensor

    def values(self, proto: "TensorProto", size_bytes: int) -> bytes:
        """The bytes of a tensor that was read before. Raises `OSError` and `ValueError` too."""
        if proto.data_location != _EXTERNAL:
            return _inner_values(proto)
        entries = {entry.key: clean_text(entry.value) for entry in proto.external_data}
        with self._tree.open(self._locate(entries.get("location", ""))) as file:
            file.seek(int(entries.get("offset") or 0))
            return file.read(size_bytes)

    def read_sparse(self, proto: "SparseTensorProto") -> Tensor:
        values, indices = self.read(proto.values), self.read(proto.indices)
        digest = blake3(values.digest + indices.digest).digest()
        dtype = f"sparse {values.dtype} {list(proto.dims)}"
        size_bytes = values.size_bytes + indices.size_bytes
        return Tensor(dtype, values.shape, size_bytes, digest, None, values.non_finite)

    def _read_external(
        self, proto: "TensorProto", dtype: str, shape: tuple[int, ...], expected_bytes: int | None
    ) -> Tensor:
        entries = {entry.key: clean_text(entry.value) for entry in proto.external_data}
        location = entries.get("location", "")
        try:
            offset = int(entries.get("offset") or 0)
            length = int(entries.get("length") or 0) if expected_bytes is None else expected_bytes
        except ValueError:
            raise damaged("an external tensor's offset or length is no number") from None
        try:
            path = self._locate(location)
            end = self.external_files.get(path, 0)
            self.external_in_order &= offset == end or not length
            self.external_files[path] = end + length
            return self._read_range(path, offset, length, dtype, shape)
        except OSError as error:
            problem = f"needs an external weights file that cannot be read ({error.strerror})"
            advice = "Put that file beside the model."
            raise InputError(Reason.EXTERNAL_WEIGHTS, problem, advice, location) from error
        except InputError as error:
            problem = f"needs an external weights file that {error.problem}"
            raise InputError(Reason.EXTERNAL_WEIGHTS, problem, error.advice, location) from None

    def _locate(self, location: str) -> Path:
        # Windows' rules know both kinds of slash, so a model is judged alike on every system.
        relative = PureWindowsPath(location)
        folder = Path(self._tree.real_path(self._folder))
        path = Path(self._tree.real_path(folder.joinpath(*relative.parts)))
        if relative.anchor or not path.is_relative_to(folder):
            advice = "Export the model again with its weights beside it."
            raise InputError(Reason.EXTERNAL_WEIGHTS, "lies outside the model's folder", advice)
        if not self._tree.is_file(path):
            raise InputError(Reason.EXTERNAL_WEIGHTS, "is missing", "Put it beside the model.")
        return path

    def _read_range(
        self, path: Path, offset: int, length: int, dtype: str, shape: tuple[int, ...]
    ) -> Tensor:
        """Stream the bytes, since external weights may be larger than memory."""
        cut_short = InputError(Reason.CORRUPT, "is cut short", "Copy it again.")
        with self._tree.open(path) as file:
            refuse_lfs_pointer(file.read(LFS_HEAD_BYTES))
            if min(offset, length) < 0 or offset + length > self._tree.size_bytes(path):
                raise cut_short
            file.seek(offset)
            if length <= MIB:
                return Tensor.of(dtype, shape, file.read(length), self.scan)
            hasher, found = blake3(), NonFinite.NONE
            for start in range(0, length, MIB):
                hasher.update(chunk := file.read(min(MIB, length - start)))
                if self.scan and NonFinite.NAN not in found:
                    found |= non_finite(dtype, chunk)
            sample = b""
            for position in sampled(length // 4) if dtype == "float32" else ():
                file.seek(offset + 4 * position)
                sample += file.read(4)
            return Tensor(dtype, shape, length, hasher.digest(), None, found, sample)
