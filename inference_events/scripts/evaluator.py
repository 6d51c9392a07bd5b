"""Expressions: names, members and calls, followed into the project's own functions."""

from inference_events.scripts import containers, operators
from inference_events.scripts import syntax as s
from inference_events.scripts.flow import Frame
from inference_events.scripts.objects import Objects
from inference_events.scripts.state import Unset
from inference_events.scripts.values import Container, Dictionary, Instance, Line, Unknown, Value
from inference_events.scripts.values import array as array_of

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
                return self.member(self.value(node.owner, frame), node.name, frame.at(node), frame)
            case s.Call():
                return self._call(node, frame)
            case s.Operation():
                return self._operation(node, frame)
            case s.Assign():
                value = self.value(node.value, frame)
                self._assign(node.target, value, frame)
                return value
        return self._composite(node, frame)

    def _composite(self, node: s.Node, frame: Frame) -> Value:
        line = frame.at(node)
        match node:
            case s.Index():
                owner, key = self._values((node.owner, node.key), frame)
                return containers.get_item(self.state, owner, key, line)
            case s.ArrayOf():
                return array_of(self._values(node.items, frame))
            case s.DictionaryOf():
                pairs = [(self.value(k, frame), self.value(v, frame)) for k, v in node.pairs]
                return containers.dictionary_of(pairs, line)
            case s.Choice():
                return self._choice(node, frame)
            case s.New():
                return self._new(node, frame)
            case s.Opaque():
                self._forget(node, frame)
        return Unknown(line)

    def _values(self, nodes: s.Body, frame: Frame) -> tuple[Value, ...]:
        return tuple(self.value(node, frame) for node in nodes)

    def _name(self, node: s.Name, frame: Frame) -> Value:
        name, line = node.name, frame.at(node)
        if not isinstance(local := self.state.get(frame, name), Unset):
            return local
        if name == "self":
            return frame.this
        if owner := self._owner_of(name, frame):
            return self.member(owner, name, line, frame)
        if name[:1].isupper() and (script := self.library.find(name, frame.script)):
            return self.class_of(script)
        return self.engine_name(frame.this, name, line)

    def _owner_of(self, name: str, frame: Frame) -> Instance | None:
        """The object, or the class around the code, whose variable a bare name is."""
        if self.library.variable(frame.this.script, name):
            return frame.this
        outer = frame.script.outer
        return self.class_of(outer) if outer and self.library.variable(outer, name) else None

    def member(self, owner: Value, name: str, line: Line, frame: Frame | None = None) -> Value:
        match owner:
            case Instance():
                return self.read(owner, name, line, frame)
            case Container() if name in ("Count", "Length"):
                return containers.call(self.state, owner, name, (), line)
            case Dictionary():
                return containers.get_item(self.state, owner, name, line)
            case tuple() if name.lower() in _AXES[: len(owner)]:
                return owner[_AXES.index(name.lower())]
            case Unknown() if owner.name:  # Perhaps a namespace.
                script = frame and name[:1].isupper() and self.library.find(name, frame.script)
                return self.class_of(script) if script else Unknown(line, name)
        return Unknown(line)

    def _assign(self, target: s.Node, value: Value, frame: Frame) -> None:
        line = frame.at(target)
        match target:
            case s.Name() if not isinstance(self.state.get(frame, target.name), Unset):
                self.state.set(frame, target.name, value)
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

    def _forget(self, node: s.Opaque, frame: Frame) -> None:
        line = frame.at(node)
        for name in sorted(node.touched):
            is_local = not isinstance(self.state.get(frame, name), Unset)
            found = None if is_local else self.library.variable(frame.this.script, name)
            if is_local or (found and not found[1].getter):
                variable = s.Name(node.line, name)
                self.state.forget(self._name(variable, frame), line)
                if name in node.assigned:
                    self._assign(variable, Unknown(line), frame)

    def _operation(self, node: s.Operation, frame: Frame) -> Value:
        line = frame.at(node)
        if node.operator == "is":
            owner, kind = self._values(node.operands, frame)
            return self.is_of_type(owner, kind, line)
        if node.operator not in ("and", "or"):
            operands = self._values(node.operands, frame)
            return operators.apply(self.state, node.operator, operands, line)
        decisive, truths = node.operator == "or", []
        for operand in node.operands:
            truths.append(self._truth(operand, frame))
            if truths[-1] is decisive:
                return decisive
        return Unknown(line) if None in truths else not decisive

    def _choice(self, node: s.Choice, frame: Frame) -> Value:
        known = self._truth(node.condition, frame)
        if known is not None:
            return self.value(node.then if known else node.otherwise, frame)
        return self.either_value(
            lambda: self.value(node.then, frame),
            lambda: self.value(node.otherwise, frame),
            frame.at(node),
        )

    def _new(self, node: s.New, frame: Frame) -> Value:
        line, arguments = frame.at(node), self.arguments(node.call, frame)
        if script := self.library.find(node.call.name, frame.script):
            made = self.construct(script, arguments, line)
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
            self.spend(len(c) // 256 if isinstance(c := self.state.content(owner), tuple) else 0)
            return containers.call(self.state, owner, name, plain, line)
        if isinstance(owner, Unknown) and owner.name in _MATH_CLASSES:
            return operators.call(self.state, name, plain, line)
        if isinstance(owner, Instance):
            script = owner.script
            if is_super:
                script = next(iter(self.library.lineage(frame.script)[1:]), None)
                name = frame.function.name if name == "super" and frame.function else name
            if found := self.library.function(script, name, len(arguments)):
                return self.enter(owner, *found, arguments, line)
            if owner.is_class and owner.script and name == "new":
                return self.construct(owner.script, arguments, line)
        result = self.engine_call(owner, name, arguments, node.type_name, frame, line)
        if not isinstance(result, Unset):
            return result
        if node.owner is None and not self._may_be_unread(name, frame):
            return operators.call(self.state, name, plain, line)
        if not isinstance(owner, Instance):
            self.blind_names.add(name)
            if name in containers.CHANGING_METHODS:
                self._note_blind(node.owner, owner)
        for argument in plain:
            self.state.forget(argument, line)
        return Unknown(line)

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
        return is_indirect or any(item.is_damaged or name in item.functions for item in lineage)
