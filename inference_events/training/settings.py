"""A run's settings as one flat mapping, and without the names and paths in them."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

Value = bool | int | float | str | None
Settings = dict[str, Value]

MAX_SETTINGS = 500

_MAX_KEY_LENGTH, _MAX_TEXT_LENGTH = 200, 260
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None, "~": None, "": None}
_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_FLOAT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.ASCII | re.IGNORECASE)
# Their values are names and paths, even where they look like numbers.
_NAMING = re.compile(r"(^|[._])(name|behavior|path|from|dir|id)$")
# The trainers' own words. Any other text may be a name or a path.
_WORDS = re.compile(
    r"a?ppo|sac|poca|a2c|dqn|td3|linear|constant|simple|nature_cnn|resnet|match3|fully_connected"
    r"|hyper|none|uniform|gaussian|multirangeuniform|reward|progress|elo|cpu|cuda(:\d)?|mps"
    r"|auto(_[\d.]+)?|relu|tanh|elu|gelu|silu|leakyrelu",
    re.IGNORECASE,
)
# The game gives the keys below this one their names.
_NAMED_BY_THE_GAME = re.compile(r"(?<=^environment_parameters\.)[^.]+")
# A script of any kind may take these, and they are not to be stored even as numbers.
_SECRET = re.compile(r"token|secret|passw|auth|(^|_)(key|pin)|command|args$|wandb", re.IGNORECASE)
_ENVIRONMENT_KEYS = ("env", "env_id", "gym_id", "env_path", "exp_name")
_DOT = "\N{ONE DOT LEADER}"


def flatten(content: object) -> Settings:
    """`{"a": {"b": [1]}}` gives `{"a.b.0": 1}`."""
    return dict(islice(_leaves(content, ""), MAX_SETTINGS)) if content else {}


def from_text(settings: Settings) -> Settings:
    """For a source in which every value is text."""
    return {key: _parsed(key, value) for key, value in settings.items()}


def without_secrets(settings: Settings) -> Settings:
    """For a script's own arguments, where any text but the name of the game may be a secret."""
    return {
        key: value
        for key, value in settings.items()
        if not any(map(_SECRET.search, key.split(".")))
        and (not isinstance(value, str) or own_word(value) or key in _ENVIRONMENT_KEYS)
    }


def hide(settings: Settings, hash_name: Callable[[str], str]) -> Settings:
    hidden: Settings = {}
    for key, value in settings.items():
        key = _NAMED_BY_THE_GAME.sub(lambda name: hash_name(name[0]), key)[:_MAX_KEY_LENGTH]
        is_private = isinstance(value, str) and not _WORDS.fullmatch(value)
        hidden[key] = hash_name(str(value)) if is_private else value
    return hidden


def own_word(value: object) -> str | None:
    """The value if it is one of the trainers' own words, such as an algorithm."""
    return value.lower() if isinstance(value, str) and _WORDS.fullmatch(value) else None


def _leaves(content: object, key: str) -> Iterator[tuple[str, Value]]:
    if content and isinstance(content, dict | list):
        for name, item in content.items() if isinstance(content, dict) else enumerate(content):
            part = _storable(str(name)).replace(".", _DOT) or "_"
            yield from _leaves(item, f"{key}.{part}" if key else part)
    else:
        yield key[:_MAX_KEY_LENGTH], _plain(content)


def _plain(value: object) -> Value:
    if isinstance(value, str):
        return _storable(value)
    return value if isinstance(value, int | float) and abs(value) < 1e300 else None


def _storable(text: str) -> str:
    return text[:_MAX_TEXT_LENGTH].encode(errors="replace").decode().replace("\0", "")


def _parsed(key: str, value: Value) -> Value:
    if not isinstance(value, str) or value == "none":  # Python's None is `None`.
        return value
    if value.lower() in _CONSTANTS:
        return _CONSTANTS[value.lower()]
    if not _NAMING.search(key) and _FLOAT.fullmatch(value):
        return _plain(int(value) if _INTEGER.fullmatch(value) else float(value))
    return value
