"""YAML with every scalar as text: `No` is a name, and `03000000` is no octal number."""

from typing import Any

import yaml

from inference_events.records.errors import InputError, Reason

MAX_DEPTH = 32
MAX_ALIASES = 100

_Loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


def load_yaml(data: bytes, *, max_aliases: int = MAX_ALIASES) -> Any:
    try:
        _check_limits(data, max_aliases)
        return yaml.load(data, _Loader)
    except yaml.reader.ReaderError as error:
        problem = "is not UTF-8 or UTF-16 text, or holds control characters"
        raise InputError(Reason.ENCODING, problem, "Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        advice = "Correct it, and look for the marks of a merge conflict."
        refusal = InputError(Reason.CORRUPT, "is not valid YAML", advice, str(error.problem))
        refusal.line = error.problem_mark.line + 1 if error.problem_mark else None
        raise refusal from error


def _check_limits(data: bytes, max_aliases: int) -> None:
    """The C loader recurses without a check, so deep nesting would crash the process."""
    depth = aliases = 0
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
        if depth > MAX_DEPTH or aliases > max_aliases:
            problem = f"nests deeper than {MAX_DEPTH} levels or has over {max_aliases} aliases"
            raise InputError(Reason.TOO_LARGE, problem, "Write it out flat.")
