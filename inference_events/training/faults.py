"""A damaged file costs only what it would have told. The rest of its run is kept."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from inference_events.records.errors import InputError, Reason, reading

COPY_AGAIN = "Copy it again from where it was trained, or delete it."


@dataclass
class Faults:
    """What is wrong with the files that were read, by path."""

    errors: dict[str, InputError] = field(default_factory=dict)
    # Files that may only be waiting for the trainer's next write.
    growing: set[str] = field(default_factory=set)

    @contextmanager
    def optional(self, path: str, lost: str) -> Iterator[None]:
        """`lost` is what the file would have told, with its verb."""
        try:
            with parsing(path):
                yield
        except InputError as error:
            error.problem += f", so {lost} left out"
            self.errors[path] = error


@contextmanager
def parsing(path: str) -> Iterator[None]:
    """As `reading`, where content of the wrong shape is the file's fault too."""
    try:
        with reading(path):
            yield
    except json.JSONDecodeError as error:
        problem = "has JSON that is invalid or cut short"
        raise InputError(Reason.INVALID_JSON, problem, COPY_AGAIN).at(path) from error
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        problem = "is not laid out as the trainer writes it"
        raise InputError(Reason.CORRUPT, problem, COPY_AGAIN).at(path) from error
