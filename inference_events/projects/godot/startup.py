"""What Godot does with a scene's nodes before the first frame."""

from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.objects import Objects
from inference_events.projects.scripts.state import ScriptState, Unset
from inference_events.projects.scripts.values import Container, Instance, Line, Unknown


def start(engine: Objects, nodes: list[Instance]) -> None:
    """`nodes` are in the order of their `_ready`."""
    scripted = [(this, Line.of(this.script)) for this in nodes if this.script]
    for this, line in scripted:
        if this.host:
            _construct(engine, this, line)
    for this, line in sorted(scripted, key=lambda pair: len(_path(pair[0]))):
        for name in ("_enter_tree", "_EnterTree"):
            _call(engine, this, name, line)
    for this, line in scripted:
        for script in reversed(engine.library.lineage(this.script)):
            for variable in script.variables.values():
                if "onready" in variable.marks:
                    engine.initialize_now(this, script, variable)
        for name in ("_ready", "_Ready"):
            _call(engine, this, name, line)


def _construct(engine: Objects, this: Instance, line: Line) -> None:
    """Initializers and `_init` see the defaults. Then the scene's values pass through setters."""
    lineage = engine.library.lineage(this.script)
    variables = [item for script in lineage for item in script.variables.values()]
    initializers = tuple(item.value for item in variables if "onready" not in item.marks)
    named = (n for n in s.walk(initializers) if isinstance(n, s.Name | s.Member | s.Call))
    used = {"_init", *(node.name for node in named)}
    runs_code = any(engine.library.function(this.script, name) for name in used)
    early = (v for v in variables if runs_code or v.setter or v.name in used)
    saved = [(variable, engine.saved(this, variable, line)) for variable in early]
    late = [(variable, value) for variable, value in saved if not isinstance(value, Unset)]
    engine.unsaved.update((this, variable.name) for variable, _ in late)
    for variable in variables if late else ():
        if variable.value and "onready" not in variable.marks and not variable.getter:
            engine.first_value(this, variable.name)
    this.initial |= {v.name: Unknown(line) for v in variables if "onready" in v.marks}
    engine.call_method(this, "_init", line)
    for variable, value in late:
        engine.write(this, variable.name, value, line)


def _call(engine: Objects, this: Instance, name: str, line: Line) -> None:
    """A node that adds to a list or a count outside itself is one of many that may do so."""
    if not engine.library.function(this.script, name):
        return
    before, earlier, engine.reads = engine.state.copy(), engine.reads, {}
    engine.call_method(this, name, line)
    for owner, variable in engine.reads:
        if _is_shared(owner, this) and _has_changed(owner, variable, before, engine.state):
            engine.state.forget(engine.state.get(owner, variable), line)
            engine.state.set(owner, variable, Unknown(line))
    engine.reads = earlier | engine.reads


def _is_shared(owner: Instance, this: Instance) -> bool:
    if not (isinstance(owner.host, PlacedNode) and isinstance(this.host, PlacedNode)):
        return owner.is_class
    return owner is not this and this.host not in owner.host.ancestors()


def _has_changed(owner: Instance, name: str, before: ScriptState, after: ScriptState) -> bool:
    old, new = before.get(owner, name), after.get(owner, name)
    if isinstance(old, Container) and isinstance(new, Container):
        return before.peek(old) != after.peek(new)
    return isinstance(old, int | float) and old != new


def _path(this: Instance) -> tuple[str, ...]:
    return this.host.path if isinstance(this.host, PlacedNode) else ()
