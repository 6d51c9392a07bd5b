"""The zip that `model.save` writes, after `save_util.py`.

Its settings are JSON, and its weights lie as raw bytes in an inner zip. The pickles in both are
never opened.
"""

import io
import json
import re
import zipfile
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from inference_events.files import DISK
from inference_events.files.limits import MIB, too_large
from inference_events.records.errors import InputError, Reason
from inference_events.records.times import LATEST_SECONDS
from inference_events.training.output import number, optional, step_of, versions
from inference_events.training.settings import Settings, flatten
from inference_events.training.stable_baselines3 import biases

TRAINER = "stable-baselines3"
MAX_DATA_BYTES = 64 * MIB
MAX_POLICY_BYTES = 512 * MIB

_MAX_BIASES = 64
_SETTINGS = """learning_rate gamma batch_size n_envs seed use_sde sde_sample_freq policy_kwargs
    n_steps n_epochs gae_lambda ent_coef vf_coef max_grad_norm clip_range clip_range_vf target_kl
    normalize_advantage buffer_size learning_starts tau gradient_steps target_entropy
    target_update_interval policy_delay exploration_fraction exploration_final_eps
    _total_timesteps"""
# The file does not name its algorithm, but each has a setting that the later ones lack.
_ALGORITHMS = {"n_epochs": "ppo", "target_entropy": "sac", "policy_delay": "td3"}
_ALGORITHMS |= {"exploration_fraction": "dqn", "vf_coef": "a2c"}
_PACKAGES = {"Python": "python", "PyTorch": "torch", "Numpy": "numpy", "Gymnasium": "gymnasium"}
_CLASS = re.compile(r"<class '(?:\w+\.)*(\w+)'>")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


class Save(NamedTuple):
    path: str
    step: int | None
    # When the call of `learn` began that the checkpoint comes from.
    started_at: float | None
    algorithm: str | None
    versions: dict[str, str]
    settings: Settings
    bias_ids: tuple[int, ...]


def is_save(path: str) -> bool:
    if path.lower().endswith(".zip") and DISK.is_file(path):
        with suppress(OSError, ValueError, *_DAMAGE), zipfile.ZipFile(path) as archive:
            return {"data", "policy.pth"} <= set(archive.namelist())
    return False


def read_save(path: str) -> Save | None:
    with optional(path, "this checkpoint is"):
        try:
            with zipfile.ZipFile(path) as archive:
                return _read(path, archive)
        except _DAMAGE as error:
            raise InputError(Reason.CORRUPT, "is a damaged zip", "Copy it again.") from error
    return None


def _read(path: str, archive: zipfile.ZipFile) -> Save:
    data = json.loads(_member(archive, "data", MAX_DATA_BYTES))
    time = number(data.get("start_time"), 0, LATEST_SECONDS * 1e9)
    settings = {key.lstrip("_"): _readable(data[key]) for key in _SETTINGS.split() if key in data}
    return Save(
        path,
        step_of(data.get("num_timesteps")),
        time / 1e9 if time and time > LATEST_SECONDS else time,  # Early versions count seconds.
        next((name for key, name in _ALGORITHMS.items() if key in data), None),
        _versions(archive),
        flatten(settings),
        _bias_ids(_member(archive, "policy.pth", MAX_POLICY_BYTES)),
    )


def _member(archive: zipfile.ZipFile, name: str, limit_bytes: int) -> bytes:
    if name not in archive.namelist():
        return b""
    if archive.getinfo(name).file_size > limit_bytes:
        raise too_large(limit_bytes)
    with archive.open(name) as member:
        return member.read(limit_bytes)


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
    return versions({TRAINER: own} | {name: stated.get(key) for key, name in _PACKAGES.items()})


def _bias_ids(policy: bytes) -> tuple[int, ...]:
    """Which tensor is which only the pickle says, so all count that are as small as a bias."""
    if not zipfile.is_zipfile(stream := io.BytesIO(policy)):  # Before PyTorch 1.6, one pickle.
        return ()
    with zipfile.ZipFile(stream) as archive:
        found = [
            biases.bias_id(_member(archive, item.filename, biases.MAX_BYTES))
            for item in archive.infolist()[: 16 * _MAX_BIASES]
            if "/data/" in item.filename and item.file_size <= biases.MAX_BYTES
        ]
    return tuple(sorted(set(filter(None, found))))[:_MAX_BIASES]
