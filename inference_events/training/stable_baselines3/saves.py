"""The zip that `model.save` writes, after `save_util.py`.

Its settings are JSON, and its weights lie as raw bytes in an inner zip. No pickle in
either is loaded.
"""

import io
import json
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, NamedTuple

from inference_events.files import DISK
from inference_events.files.limits import LFS_HEAD_BYTES, MIB, too_large
from inference_events.records.errors import InputError, Reason
from inference_events.records.times import LATEST_SECONDS
from inference_events.training.faults import COPY_AGAIN, parsing
from inference_events.training.output import FoundCheckpoint, FoundParent, number, step_of, versions
from inference_events.training.settings import Settings, flatten
from inference_events.training.stable_baselines3 import biases
from inference_events.training.stable_baselines3.algorithms import algorithm_of_save
from inference_events.training.stable_baselines3.normalizers import Sign, sign_in_save
from inference_events.training.stable_baselines3.parents import parent_of
from inference_events.training.tags import STABLE_BASELINES3

if TYPE_CHECKING:
    from inference_events.records.weights import Weights

MAX_DATA_BYTES = 64 * MIB
MAX_POLICY_BYTES = 512 * MIB
MAX_TENSORS = 10_000

_MAX_BIASES = 64
_MEMBERS = {"data", "policy.pth"}
_SETTINGS = """learning_rate gamma batch_size n_envs seed use_sde sde_sample_freq policy_kwargs
    n_steps n_epochs gae_lambda ent_coef vf_coef max_grad_norm clip_range clip_range_vf target_kl
    normalize_advantage buffer_size learning_starts tau gradient_steps target_entropy
    target_update_interval policy_delay exploration_fraction exploration_final_eps
    _total_timesteps"""
_PACKAGES = {"Python": "python", "PyTorch": "torch", "Numpy": "numpy", "Gymnasium": "gymnasium"}
_CLASS = re.compile(r"<class '(?:\w+\.)*(\w+)'>")
# `zipfile` lets all of these through for a wrong offset, name or flag.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    OSError,
    OverflowError,
    UnicodeError,
)
_HEADER = struct.Struct("<4s22xHH")
# The header of a first member that is named `data`.
_START = re.compile(rb"PK\x03\x04.{22}\x04\x00..data", re.DOTALL)


class Save(NamedTuple):
    checkpoint: FoundCheckpoint
    # When the call of `learn` began that the checkpoint comes from, and what it began with.
    started_at: float | None
    parent: FoundParent | None
    algorithm: str | None
    versions: dict[str, str]
    settings: Settings
    normalizer: Sign


def is_zip_name(path: str) -> bool:
    return path.lower().endswith(".zip")


def is_save(path: str | PathLike[str]) -> bool:
    """Also for one that is cut short, which has lost the list of its members."""
    if not is_zip_name(path := fspath(path)) or not DISK.is_file(path):
        return False
    with suppress(ValueError, *_DAMAGE), zipfile.ZipFile(path) as archive:
        return set(archive.namelist()) >= _MEMBERS
    return _starts_as_save(path)


def weights_of_save(path: str | PathLike[str]) -> "Weights":
    """Raises `InputError` for any file whose weights cannot be had."""
    with _opened(fspath(path)) as archive:
        if "policy.pth" not in archive.namelist():
            advice = "Give the .zip that `model.save` wrote, or an exported model."
            problem = "is no save of Stable-Baselines3, as it has no policy.pth"
            raise InputError(Reason.UNSUPPORTED_FORMAT, problem, advice)
        if weights := _policy(archive)[0]:
            return weights
        problem = "has no weights that can be read without loading a pickle"
        advice = "Load it and save it again under PyTorch 1.6 or later."
        raise InputError(Reason.UNSUPPORTED_FORMAT, problem, advice)


def read_save(path: str) -> Save | None:
    """None for any other zip."""
    # The first bytes nearly always tell, and spare listing the members twice.
    if not _starts_as_save(path) and not is_save(path):
        return None
    with _opened(path) as archive:
        if not set(archive.namelist()) >= _MEMBERS:
            return None
        data = json.loads(_member(archive, "data", MAX_DATA_BYTES))
        time = number(data.get("start_time"), 0, LATEST_SECONDS * 1e9)
        settings = {k.lstrip("_"): _readable(data[k]) for k in _SETTINGS.split() if k in data}
        step, updates = (step_of(data.get(key)) for key in ("num_timesteps", "_n_updates"))
        weights, bias_ids = _policy(archive)
        return Save(
            FoundCheckpoint(step, None, path, weights=weights, bias_ids=bias_ids, updates=updates),
            time / 1e9 if time and time > LATEST_SECONDS else time,  # Early versions count seconds.
            parent_of(data),
            algorithm_of_save(data),
            _versions(archive),
            flatten(settings),
            sign_in_save(data),
        )


def _starts_as_save(path: str) -> bool:
    with suppress(OSError, InputError):
        return bool(_START.match(DISK.read_start(path, LFS_HEAD_BYTES)))
    return False


@contextmanager
def _opened(path: str) -> Iterator[zipfile.ZipFile]:
    with parsing(path):
        DISK.read_start(path, LFS_HEAD_BYTES)  # Refuses a pipe, and a Git LFS pointer.
        try:
            with zipfile.ZipFile(path) as archive:
                yield archive
        except _DAMAGE as error:
            problem = "is a zip that is damaged or cut short"
            raise InputError(Reason.CORRUPT, problem, COPY_AGAIN) from error


def _member(archive: zipfile.ZipFile, name: str, limit_bytes: int) -> bytes:
    if name not in archive.namelist():
        return b""
    if (item := archive.getinfo(name)).file_size > limit_bytes:
        raise too_large(limit_bytes)
    return _unpacked(archive, item)


def _unpacked(archive: zipfile.ZipFile, item: zipfile.ZipInfo) -> bytes:
    # `zipfile` unpacks any other method without a limit.
    if item.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        problem = "is a zip that is compressed with another method than Deflate"
        raise InputError(Reason.UNSUPPORTED_FORMAT, problem, COPY_AGAIN)
    with archive.open(item) as member:
        return member.read(item.file_size)


def _readable(value: Any) -> Any:
    """Beside a pickled value stand its fields in plain text. A schedule has none of any use."""
    if isinstance(value, str) and (match := _CLASS.fullmatch(value)):
        return match[1]
    if isinstance(value, dict) and ":serialized:" in value:
        is_dict = value.get(":type:") == "<class 'dict'>"
        return {k: _readable(v) for k, v in value.items() if is_dict and not k.startswith(":")}
    return value


def _versions(archive: zipfile.ZipFile) -> dict[str, str]:
    own, system = (
        _member(archive, name, MIB).decode(errors="replace")
        for name in ("_stable_baselines3_version", "system_info.txt")
    )
    stated = dict(re.findall(r"(?m)^(?:- )?(\w+): (.*)", system))
    others = {name: stated.get(key) for key, name in _PACKAGES.items()}
    return versions({STABLE_BASELINES3: own} | others)


def _policy(save: zipfile.ZipFile) -> tuple["Weights | None", tuple[int, ...]]:
    """Its weights, and the ids of its biases."""
    from inference_events.records.weights import Weights

    policy = _member(save, "policy.pth", MAX_POLICY_BYTES)
    if policy.startswith(b"\x80"):  # Before PyTorch 1.6, it is one pickle.
        return None, ()
    with zipfile.ZipFile(io.BytesIO(policy)) as archive:
        members = archive.infolist()
        if len(members) > MAX_TENSORS:
            problem = f"has more than {MAX_TENSORS:,} tensors"
            raise InputError(Reason.TOO_LARGE, problem, "Check that it is the right file.")
        if sum(item.file_size for item in members) > MAX_POLICY_BYTES:
            raise too_large(MAX_POLICY_BYTES)

        def storages(items: list[zipfile.ZipInfo]) -> Iterator[bytes]:
            return (_storage(policy, archive, item) for item in items if "/data/" in item.filename)

        # Which tensor is which only the pickle says, so all count that are as small as a bias.
        small = [item for item in members[: 16 * _MAX_BIASES] if item.file_size <= biases.MAX_BYTES]
        bias_ids = set(filter(None, map(biases.bias_id, storages(small))))
        return Weights.of_save(storages(members)), tuple(sorted(bias_ids))[:_MAX_BIASES]


def _storage(policy: bytes, archive: zipfile.ZipFile, item: zipfile.ZipInfo) -> bytes:
    """PyTorch packs nothing, and the save's own checksum has covered it. So a slice will do."""
    header = policy[item.header_offset : item.header_offset + _HEADER.size]
    if item.compress_type == zipfile.ZIP_STORED and len(header) == _HEADER.size:
        signature, name_bytes, extra_bytes = _HEADER.unpack(header)
        start = item.header_offset + _HEADER.size + name_bytes + extra_bytes
        if signature == b"PK\x03\x04" and start + item.file_size <= len(policy):
            return policy[start : start + item.file_size]
    return _unpacked(archive, item)
