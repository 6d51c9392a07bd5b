"""Expressions: names, members and calls, followed into the project's own functions."""

from typing import TypeVar

from inference_events.projects.scripts import containers, operators
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.flow import Frame
from inference_events.projects.scripts.objects import Arguments, Objects
from inference_events.projects.scripts.state import UNSET, Unset
from inference_events.projects.scripts.values import (
    Array,
    Container,
    Dictionary,
    Instance,
    Line,
    Unknown,
    Value,
    array,
    hiding,
)

_V = TypeVar("_V", bound=Value)

_AXES = ("x", "y", "z")
_MATH_CLASSES = ("Mathf", "Math", "MathF")


class Evaluator(Objects):
    def value(self, node: s.Node, frame: Frame) -> Value:
        self.spend(1)
        value = self._evaluate(node, frame)
        if isinstance(value, Unknown) and value.hides:
            self.state.forget(value, value.line)
            return Unknown(value.line)
        return value

    def _evaluate(self, node: s.Node, frame: Frame) -> Value:
        match node:
            case s.Name():
                return self._name(node, frame)
            case s.Literal():
                return node.value
            case s.Member():
                return self._member(node, frame)
            case s.Call():
                return self._paid_for(self._call(node, frame))
            case s.Operation():
                return self._paid_for(self._operation(node, frame))
            case s.Assign():
                return self._assign(node.target, node.value, frame)
        return self._composite(node, frame)

    def _paid_for(self, value: _V) -> _V:
        """A long array takes as long to build as many steps do."""
        if isinstance(value, Container) and isinstance(items := self.state.peek(value), tuple):
            self.spend(len(items) // 16)
        return value

    def _composite(self, node: s.Node, frame: Frame) -> Value:
        line = frame.at(node)
        match node:
            case s.Index():
                owner, key = self._values((node.owner, node.key), frame)
                return containers.get_item(self.state, owner, key, line)
            case s.ArrayOf():
                return array(self._values(node.items, frame))
            case s.DictionaryOf():
                flat = self._values(sum(node.pairs, ()), frame)
                return containers.dictionary_of([*zip(flat[::2], flat[1::2], strict=True)], line)
            case s.Choice():
                return self.choose(node, frame)
            case s.New():
                return self._new(node, frame)
            case s.Opaque():
                self.defer(node, frame)
        return Unknown(line)

    def _name(self, node: s.Name, frame: Frame) -> Value:
        name, line = node.name, frame.at(node)
        if not isinstance(local := self.state.get(frame, name), Unset):
            return local
        if name in ("self", "super"):
            return frame.this
        if owner := self._owner_of(name, frame):
            return self.member(owner, name, line, frame)
        if name[:1].isupper() and (script := self.library.find(name, frame.script)):
            return self.class_of(script)
        self.blind_nodes.add(node)
        return self.engine_name(frame.this, name, line)

    def _owner_of(self, name: str, frame: Frame) -> Instance | None:
        """The object, or the class around the code, whose variable a bare name is."""
        if self.library.variable(frame.this.script, name):
            return frame.this
        outer = frame.script.outer
        return self.class_of(outer) if outer and self.library.variable(outer, name) else None

    def _member(self, node: s.Member, frame: Frame) -> Value:
        line = frame.at(node)
        if isinstance(node.owner, s.Name) and node.owner.name == "super":
            found = self.library.variable(self.library.base(frame.script), node.name)
            if found and found[1].getter:
                return self.enter(frame.this, found[0], found[1].getter, {}, line)
        owner = self.value(node.owner, frame)
        if isinstance(owner, Unknown):
            self._note_blind(node, owner)
        return self.member(owner, node.name, line, frame)

    def member(self, owner: Value, name: str, line: Line, frame: Frame | None = None) -> Value:
        match owner:
            case Instance():
                return self.read(owner, name, line, frame)
            case Container() if name in ("Count", "Length"):
                return containers.call(self.state, owner, name, (), line)
            case Container() if isinstance(owner, Array) or name in containers.CHANGING_METHODS:
                self.state.forget(owner, line)
            case Dictionary():
                return containers.get_item(self.state, owner, name, line)
            case tuple() if name.lower() in _AXES[: len(owner)]:
                return owner[_AXES.index(name.lower())]
            case Unknown() if owner.name:  # Perhaps a namespace.
                is_csharp = frame and frame.script.is_csharp and owner.name[0].isupper()
                script = self.library.find_in(owner.name, name) if is_csharp else None
                return self.class_of(script) if script else Unknown(line, name)
        return Unknown(line)

    def _assign(self, target: s.Node, source: s.Node, frame: Frame) -> Value:
        line = frame.at(target)
        if isinstance(target, s.Name):
            value, name = self.value(source, frame), target.name
            if isinstance(self.state.get(frame, name), Unset):
                self.write(self._owner_of(name, frame) or frame.this, name, value, line, frame)
            else:
                held = operators.converted(self.state, value, frame.types.get(name, ""), line)
                self.state.set(frame, name, held)
            return value
        if not isinstance(target, s.Member | s.Index):
            return hiding(line, self._values((source, target), frame))
        place = target.key if isinstance(target, s.Index) else s.Literal(target.line, target.name)
        owner, value, key = self._values((target.owner, source, place), frame)
        if isinstance(owner, Instance) and isinstance(target, s.Member):
            self.write(owner, target.name, value, line, frame)
        elif isinstance(owner, Container):
            containers.set_item(self.state, owner, key, value, line)
        elif isinstance(owner, tuple | str):
            self._assign(target.owner, s.Opaque(target.line), frame)
        else:
            self._note_blind(target, owner)
            self.state.forget((owner, value), line)
        return value

    def _note_blind(self, node: s.Node, owner: Value) -> None:
        """The object may be a known one, unless the engine has just made it."""
        if not (isinstance(owner, Unknown) and owner.name == "new"):
            self.blind_nodes.add(node)

    def _operation(self, node: s.Operation, frame: Frame) -> Value:
        line = frame.at(node)
        if node.operator in ("is", "as"):
            owner, kind = self._values(node.operands, frame)
            is_kind = self.is_of_type(owner, kind, line)
            if node.operator == "is":
                return is_kind
            # A cast to one of the engine's types is written where it is expected to succeed.
            is_doubtful = isinstance(owner, Instance) and not owner.script and is_kind is not True
            return None if is_kind is False else is_kind if is_doubtful else owner
        if node.operator not in ("and", "or"):
            operands = self._values(node.operands, frame)
            return operators.apply(self.state, node.operator, operands, line)
        first, *rest = node.operands
        if not rest:
            return Unknown(line) if (known := self._truth(first, frame)) is None else known
        decided = s.Literal(node.line, node.operator == "or")
        others = s.Operation(node.line, node.operator, tuple(rest))
        sides = (decided, others) if decided.value else (others, decided)
        return self.choose(s.Choice(node.line, first, *sides), frame)

    def _new(self, node: s.New, frame: Frame) -> Value:
        line, arguments = frame.at(node), self.arguments(node.call, frame)
        if script := self.library.find(node.call.name, frame.script):
            if not isinstance(made := self.construct(script, arguments, line), Instance):
                return made
        elif node.call.name in operators.VECTORS:
            vector = operators.call(self.state, node.call.name, tuple(arguments.values()), line)
            return Unknown(line) if isinstance(vector, Unset) else vector
        else:
            made = Instance(None, engine_type=node.call.name, arguments=arguments)
        for name, value in node.fields:
            self.write(made, name, self.value(value, frame), line, frame)
        return made

    def _call(self, node: s.Call, frame: Frame) -> Value:
        line, name = frame.at(node), node.name
        is_super = name == "super" or getattr(node.owner, "name", "") == "super"
        owner = self._receiver(node.owner, frame) if node.owner and not is_super else frame.this
        mark, arguments = len(self._assigned), self.arguments(node, frame)
        owner = self._kept(node.owner, owner, mark, frame)
        plain = tuple(arguments.values())
        if isinstance(owner, Container):
            self.blind_names.update(containers.CALLING_METHODS & {name})
            return containers.call(self.state, self._paid_for(owner), name, plain, line)
        result: Value | Unset = UNSET
        if isinstance(owner, Instance):
            result = self._own_call(owner, node, arguments, frame, is_super=is_super)
        if isinstance(result, Unset):
            result = self.engine_call(owner, name, arguments, node.type_name, frame, line)
        is_math = isinstance(owner, Unknown) and owner.name in _MATH_CLASSES
        if isinstance(result, Unset) and (is_math or self._is_built_in(node, frame)):
            result = operators.call(self.state, name, plain, line)
        if not isinstance(result, Unset):
            return result
        self.state.forget(plain, line)
        self.blind_nodes.add(node)
        if not is_super and (not isinstance(owner, Instance) or owner.script):
            self.blind_names.add(name)
        return Unknown(line, name if name == "new" else "")

    def _own_call(
        self, owner: Instance, node: s.Call, arguments: Arguments, frame: Frame, *, is_super: bool
    ) -> Value | Unset:
        script, name, line = owner.script, node.name, frame.at(node)
        if is_super:
            script = self.library.base(frame.script)
            name = frame.function.name if name == "super" and frame.function else name
        if found := self.library.function(script, name, len(arguments)):
            return self.enter(owner, *found, arguments, line)
        if owner.is_class and owner.script and name == "new":
            return self.construct(owner.script, arguments, line)
        return UNSET

    def _receiver(self, node: s.Node, frame: Frame) -> Value:
        """In `ActionSpec.MakeDiscrete(3)` the name is the type, even beside a property so named."""
        if isinstance(node, s.Name) and (found := self.library.variable(frame.script, node.name)):
            is_type = found[1].type_name == node.name
            if is_type and not self.library.find(node.name, frame.script):
                return Unknown(frame.at(node), node.name)
        return self.value(node, frame)

    def _is_built_in(self, node: s.Call, frame: Frame) -> bool:
        lineage = self.library.lineage(frame.this.script)
        return not node.owner and not any(c.is_damaged or node.name in c.functions for c in lineage)
