"""Scripts that change an agent's sensors or actions while the game runs."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.certainty import EDITOR_FUNCTIONS
from inference_events.projects.scripts.containers import CHANGING_METHODS
from inference_events.projects.scripts.values import Line
from inference_events.projects.unity.scripts import Scripts

Topic = Literal["observations", "actions"]

# The settings that sizes follow from, under a word that any script which sets them must hold.
_SETTINGS: dict[tuple[str, Topic], set[str]] = {
    ("BrainParameters", "observations"): {"VectorObservationSize", "NumStackedVectorObservations"},
    ("BrainParameters", "actions"): {"ActionSpec", "BranchSizes", "VectorActionSize"},
    ("SensorComponent", "observations"): {
        *("RaysPerDirection", "DetectableTags", "ObservationStacks", "ObservationSize"),
        *("GridSize", "MaxNumObservables", "ObservableSize", "SensorName", "Grayscale"),
    },
    ("CameraSensorComponent", "observations"): {"Width", "Height"},
    ("RenderTextureSensorComponent", "observations"): {"RenderTexture"},
}
_ADDED: dict[str, Topic] = {"SensorComponent": "observations", "ActuatorComponent": "actions"}


class _Change(NamedTuple):
    topic: Topic
    script: s.Class
    line: Line


class Resizing:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    def lines(self, attached: list[s.Class]) -> dict[Topic, Line]:
        """An agent's or a sensor's script changes its own agent, but any other may change all."""
        own = {base for script in attached for base in self._scripts.lineage(script)}
        return {
            topic: line
            for topic, script, line in reversed(self._changes)
            if script in own or not self._belongs_to_an_agent(script)
        }

    def _belongs_to_an_agent(self, script: s.Class) -> bool:
        base = self._scripts.engine_base(script)
        return base == "Agent" or "Sensor" in base or "Actuator" in base

    @cached_property
    def _changes(self) -> list[_Change]:
        found = [
            _Change(topic, script, line)
            for (word, topic), names in _SETTINGS.items()
            for script, node, line in self._nodes(word, names)
            if self._changed_name(script, node) in names
        ]
        return found + [
            _Change(topic, script, line)
            for word, topic in _ADDED.items()
            for kind in self._kinds(word)
            for script, node, line in self._nodes(kind, {"AddComponent"})
            if isinstance(node, s.Call)
            and node.name == "AddComponent"
            and kind in _added_type(node)
        ]

    def _kinds(self, word: str) -> list[str]:
        """A word in the names of built-in components, and the project's classes that extend one."""
        scripts = self._scripts
        paths = scripts.containing(word) if scripts.containing("AddComponent") else []
        classes = (item for path in paths for item in scripts.classes(path))
        return [word, *(item.name for item in classes if word in "".join(item.bases[:1]))]

    def _nodes(self, word: str, names: set[str]) -> Iterator[tuple[s.Class, s.Node, Line]]:
        scripts = self._scripts
        for name in sorted(names):
            paths = [p for p in scripts.containing(word) if name.encode() in scripts.source(p)]
            for script, function in scripts.functions(paths, name):
                if not scripts.is_ml_agents(script) and function.name not in EDITOR_FUNCTIONS:
                    path = script.path_of(function)
                    for node in function.nodes:
                        if not self._sets_another_kind(node, script, function):
                            yield script, node, Line(path, node.line)

    def _sets_another_kind(self, node: s.Node, script: s.Class, function: s.Function) -> bool:
        """Whether the object is known to be no component, and only has a field of the same name."""
        match node:
            case s.Assign(target=s.Member(owner=s.Name(name=name))):
                nodes = (*function.parameters, *function.nodes)
                local = (n for n in nodes if isinstance(n, s.Declare) and n.name == name)
                member = self._scripts.variable(script, name)
                if variable := next(local, member[1] if member else None):
                    stated = self._scripts.find(variable.type_name, script)
                    is_other = stated is not None and not self._is_component(stated)
                    return is_other or isinstance(variable.value, s.New)
        return False

    def _is_component(self, script: s.Class) -> bool:
        return "Component" in self._scripts.engine_base(script)

    def _changed_name(self, script: s.Class, node: s.Node) -> str:
        target = None
        if isinstance(node, s.Assign):
            target = node.target.owner if isinstance(node.target, s.Index) else node.target
        elif isinstance(node, s.Call) and node.name in CHANGING_METHODS:
            target = node.owner
        if isinstance(target, s.Name):  # A bare name is a setting only where it is inherited.
            is_own = self._scripts.variable(script, target.name) is not None
            return target.name if self._is_component(script) and not is_own else ""
        return target.name if isinstance(target, s.Member) else ""


def _added_type(call: s.Call) -> str:
    """The T of `AddComponent<T>()` or of `AddComponent(typeof(T))`."""
    return call.type_name or "".join(getattr(item, "name", "") for item in call.arguments)
