"""A long loop whose rounds are all alike, such as one over a thousand rays, taken in one step."""

from collections.abc import Collection

from inference_events.projects.scripts.state import ScriptState
from inference_events.projects.scripts.values import MAX_LENGTH, Array, Holder, Unknown


def extrapolate(
    states: tuple[ScriptState, ScriptState, ScriptState],
    values: Collection[object],
    scratch: Collection[tuple[Holder, object]],
) -> ScriptState | None:
    """The state after all rounds, from those before, between and after two that knew no index.

    None unless each round only adds the same items to arrays. `scratch` are the loop's variables.
    """
    _, first, second = states
    result, rounds = second.copy(), len(values)
    # With an index to go by, following each round may tell more than these two did.
    has_index = any(isinstance(value, int) for value in values)
    for key in first.changes.keys() - scratch:
        old, middle, new = (state.get(*key) for state in states)
        if middle == new and (old == middle or not has_index):
            continue
        if not (isinstance(key[0], Array) and isinstance(old, tuple) and isinstance(new, tuple)):
            return None
        if middle == new and len(old) == len(new):
            continue
        added = new[(len(old) + len(new)) // 2 :]
        is_regular = middle == old + added and new == old + added * 2
        is_shared = any(isinstance(item, Holder) for item in added)
        # A round that asks for the length may do something else once the array has grown.
        if (
            not is_regular
            or is_shared
            or key[0] in result.measured
            or len(added) * rounds > MAX_LENGTH
        ):
            return None
        result.set(*key, old + added * rounds)
    return result


def are_alike(values: Collection[object]) -> bool:
    return len(values) >= 16 and all(isinstance(value, int | Unknown) for value in values)
