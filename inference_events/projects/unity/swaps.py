"""Models that a script on an agent holds in its fields, and swaps in for the agent's own."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from inference_events.files.folders import is_model_name
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.flow import Frame, TooLongError
from inference_events.projects.scripts.writes import is_self
from inference_events.projects.unity.engine import Engine, Placed
from inference_events.projects.unity.fields import field_key
from inference_events.projects.unity.references import GUID
from inference_events.projects.unity.scripts import BUILT_IN
from inference_events.records.errors import InputError

_MODEL_TYPES = ("NNModel", "ModelAsset")


class Swap(NamedTuple):
    """`behavior` is the name that goes with the model, if the script states one."""

    model_guid: str
    behavior: str | None
    # Whether the script is seen to give the model to this agent, and to no other.
    is_certain: bool


def swaps(placed: Placed) -> Iterator[Swap]:
    if placed.component.script_guid in BUILT_IN:
        return
    calls = list(_calls(placed))
    if not calls and (placed.script or not _holds_a_model(placed)):
        return
    is_certain = bool(calls) and all(_is_on_own_agent(call) for _, call in calls)
    typed = {
        field_key(name)
        for script in placed.assets.scripts.lineage(placed.script)
        for name, variable in script.variables.items()
        if variable.type_name in _MODEL_TYPES
    }
    with suppress(InputError):  # Unity accepts YAML that is not valid, in fields of no concern.
        for key, guid in placed.component.fields().guids():
            if key in typed or _is_model(placed, guid):
                naming = [item for item in calls if _passes(item[1], key)]
                behavior = _behavior(placed, *naming[0]) if naming else None
                yield Swap(guid, behavior, is_certain and bool(naming))


def _calls(placed: Placed) -> Iterator[tuple[s.Class, s.Call]]:
    """Each `SetModel(name, model)`, with `parameters.Model = model` as one that has no name."""
    for script in placed.assets.scripts.lineage(placed.script):
        for function in script.all_functions():
            for node in function.nodes if b"Model" in function.source else ():
                match node:
                    case s.Call(name="SetModel", arguments=(_, _, *_)):
                        yield script, node
                    case s.Assign(target=s.Member(name="Model", owner=owner), value=model):
                        unnamed = s.Opaque(node.line)
                        yield script, s.Call(node.line, owner, "Model", (unnamed, model))


def _is_on_own_agent(call: s.Call) -> bool:
    owner = call.owner
    is_fetched = isinstance(owner, s.Call) and owner.name == "GetComponent" and is_self(owner.owner)
    return is_self(owner) or is_fetched


def _passes(call: s.Call, key: str) -> bool:
    nodes = s.walk(call.arguments[1])
    return any(isinstance(node, s.Name) and field_key(node.name) == key for node in nodes)


def _behavior(placed: Placed, script: s.Class, call: s.Call) -> str | None:
    engine = Engine(placed, {})
    frame = Frame(engine.instance(placed.owner, placed.component), script, script.path)
    with suppress(TooLongError, RecursionError):
        name = engine.value(call.arguments[0], frame)
        return name if isinstance(name, str) else None
    return None


def _holds_a_model(placed: Placed) -> bool:
    text = b"".join((placed.component.body, *placed.component.overrides))
    return any(_is_model(placed, guid.decode()) for guid in GUID.findall(text))


def _is_model(placed: Placed, guid: str) -> bool:
    path = placed.assets.paths.get(guid)
    return path is not None and is_model_name(path.name)
