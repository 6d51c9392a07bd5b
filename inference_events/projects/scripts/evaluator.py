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
)

_V = TypeVar("_V", bound=Value)

_AXES = ("x", "y", "z")
_MATH_CLASSES = ("Mathf", "Math", "MathF")


class Evaluator(Objects):
    def value(self, node: s.Node, frame: Frame) -> Value:
        self.spend(1)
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
                value = self.value(node.value, frame)
                self._assign(node.target, value, frame)
                return value
        return self._composite(node, frame)

    def _paid_for(self, value: _V) -> _V:
        """A long array takes as long to build as many steps do."""
        if isinstance(value, Container) and isinstance(items := self.state.content(value), tuple):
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
                pairs = [(self.value(k, frame), self.value(v, frame)) for k, v in node.pairs]
                return containers.dictionary_of(pairs, line)
            case s.Choice():
                return self.choose(node, frame)
            case s.New():
                return self._new(node, frame)
            case s.Opaque():
                self.defer(node, frame)
        return Unknown(line)

    def _values(self, nodes: s.Body, frame: Frame) -> tuple[Value, ...]:
        return tuple(self.value(node, frame) for node in nodes)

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
        self.may_call(frame.this, name, line, is_deferred=True)  # Handed on, as to a signal.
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
        return self.member(self.value(node.owner, frame), node.name, line, frame)

    def member(self, owner: Value, name: str, line: Line, frame: Frame | None = None) -> Value:
        match owner:
            case Instance():
                return self.read(owner, name, line, frame)
            case Container() if name in ("Count", "Length"):
                return containers.call(self.state, owner, name, (), line)
            case Array() if name in containers.CHANGING_METHODS:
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

    def _assign(self, target: s.Node, value: Value, frame: Frame) -> None:
        line = frame.at(target)
        match target:
            case s.Name() if not isinstance(self.state.get(frame, target.name), Unset):
                type_name = frame.types.get(target.name, "")
                self.state.set(frame, target.name, operators.typed(value, type_name))
            case s.Name():
                owner = self._owner_of(target.name, frame) or frame.this
                self.write(owner, target.name, value, line, frame)
            case s.Index():
                container, key = self._values((target.owner, target.key), frame)
                self._note_blind(target.owner, container)
                containers.set_item(self.state, container, key, value, line)
            case s.Member():
                self._assign_member(target, value, frame)
            case _:
                self.value(target, frame)

    def _assign_member(self, target: s.Member, value: Value, frame: Frame) -> None:
        owner, line = self.value(target.owner, frame), frame.at(target)
        if isinstance(owner, Instance):
            self.write(owner, target.name, value, line, frame)
        elif isinstance(owner, Dictionary):
            containers.set_item(self.state, owner, target.name, value, line)
        elif isinstance(owner, tuple):
            self._assign(target.owner, Unknown(line), frame)
        else:
            self.blind_names.add(target.name)
            self._note_blind(target.owner, owner)

    def _note_blind(self, node: s.Node | None, value: Value) -> None:
        """A member of an unknown object is being changed, and that may be a known one."""
        if isinstance(node, s.Member) and isinstance(value, Unknown):
            self.blind_names.add(node.name)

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
        decisive, truths = node.operator == "or", []
        for operand in node.operands:
            truths.append(self._truth(operand, frame))
            if truths[-1] is decisive:
                return decisive
        return Unknown(line) if None in truths else not decisive

    def _new(self, node: s.New, frame: Frame) -> Value:
        line, arguments = frame.at(node), self.arguments(node.call, frame)
        if script := self.library.find(node.call.name, frame.script):
            if not isinstance(made := self.construct(script, arguments, line), Instance):
                return made
        elif node.call.name in operators.VECTORS:
            return operators.call(self.state, node.call.name, tuple(arguments.values()), line)
        else:
            made = Instance(None, engine_type=node.call.name, arguments=arguments)
        for name, value in node.fields:
            self.write(made, name, self.value(value, frame), line, frame)
        return made

    def _call(self, node: s.Call, frame: Frame) -> Value:
        line, name = frame.at(node), node.name
        is_super = name == "super" or getattr(node.owner, "name", "") == "super"
        owner = self._receiver(node.owner, frame) if node.owner and not is_super else frame.this
        arguments = self.arguments(node, frame)
        plain = tuple(arguments.values())
        if isinstance(owner, Container):
            return containers.call(self.state, self._paid_for(owner), name, plain, line)
        if isinstance(owner, Unknown) and owner.name in _MATH_CLASSES:
            return operators.call(self.state, name, plain, line)
        result: Value | Unset = UNSET
        if isinstance(owner, Instance):
            result = self._own_call(owner, node, arguments, frame, is_super=is_super)
        if isinstance(result, Unset):
            result = self.engine_call(owner, name, arguments, node.type_name, frame, line)
        if not isinstance(result, Unset):
            return result
        if node.owner is None and not self._may_be_unread(name, frame):
            return operators.call(self.state, name, plain, line)
        self._unread_call(owner, node, plain, line)
        return Unknown(line)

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
        if not is_super:  # Overloads that differ only in their types.
            self.may_call(owner, name, line, is_deferred=False)
        return UNSET

    def _unread_call(
        self, owner: Value, node: s.Call, arguments: tuple[Value, ...], line: Line
    ) -> None:
        """It may change what it is given. The project's own function may also call back."""
        self.state.forget(arguments, line)
        if isinstance(owner, Instance):
            return
        self.blind_names.add(node.name)
        if node.name in containers.CHANGING_METHODS:
            self._note_blind(node.owner, owner)
        given = [item for item in arguments if isinstance(item, Instance)]
        if given and self.library.containing(f"func {node.name}("):
            for (holder, _), value in list(self.state.changes.items()):
                if holder in given:
                    self.state.forget(value, line)

    def _receiver(self, node: s.Node, frame: Frame) -> Value:
        """In `ActionSpec.MakeDiscrete(3)` the name is the type, even beside a property so named."""
        if isinstance(node, s.Name) and (found := self.library.variable(frame.script, node.name)):
            is_type = found[1].type_name == node.name
            if is_type and not self.library.find(node.name, frame.script):
                return Unknown(frame.at(node), node.name)
        return self.value(node, frame)

    def _may_be_unread(self, name: str, frame: Frame) -> bool:
        """Whether a bare call could be of the project's own code after all."""
        lineage = self.library.lineage(frame.this.script)
        is_indirect = name in ("call", "callv", "call_deferred", "emit_signal")
        # C# has no free functions, and those of Unity fill the lists that they are given.
        if frame.script.is_csharp and frame.function:
            is_indirect |= name not in ("Array", "str", "int", "float")
        return is_indirect or any(item.is_damaged or name in item.functions for item in lineage)
