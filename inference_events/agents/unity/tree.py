"""An expanded scene or prefab, as an immutable tree.

An instance shares its prefab's tree, and an override copies only the path to its target. So a
scene with thousands of equal instances costs little more than one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from inference_events.agents.scan import MAX_OBJECTS, too_many_objects
from inference_events.agents.unity.fields import Fields, Override

# The index of each part on the way down from a root.
Address = tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Component:
    """A script on a GameObject. Only ML-Agents' own keep their `body`."""

    script_guid: str
    body: bytes = b""
    overrides: tuple[Override, ...] = ()
    # A rigid body sensor is named after the object that it starts from.
    root_body_name: str = ""

    def fields(self) -> Fields:
        return Fields(self.body, self.overrides)


@dataclass(frozen=True, eq=False, slots=True)
class GameObject:
    """A removed part leaves None behind, so that the addresses of the others hold."""

    parts: tuple["Part", ...] = ()
    is_active: bool = True

    def components(self, *, with_children: bool = False) -> Iterator[Component]:
        """As `GetComponentsInChildren`: inactive children are out, disabled components in."""
        pending = list(reversed(self.parts))
        # Instances share their trees, so a small scene can hang billions of objects below one.
        for _ in range(MAX_OBJECTS):
            if not pending:
                return
            part = pending.pop()
            if isinstance(part, Component):
                yield part
            elif part and with_children and part.is_active:
                pending += reversed(part.parts)
        raise too_many_objects()

    def at(self, address: Address) -> "Part":
        part: Part = self
        for index in address:
            part = part.parts[index] if isinstance(part, GameObject) else None
        return part

    def edited(self, address: Address, edit: Callable[["Part"], "Part"]) -> "GameObject":
        """A copy with the part at `address` replaced. Nothing changes if that part is gone."""
        if not address:
            edited = edit(self)
            return edited if isinstance(edited, GameObject) else self
        index, part = address[0], self.parts[address[0]]
        if len(address) == 1:
            part = part and edit(part)
        elif isinstance(part, GameObject):
            part = part.edited(address[1:], edit)
        return replace(self, parts=(*self.parts[:index], part, *self.parts[index + 1 :]))


Part = GameObject | Component | None


@dataclass(frozen=True, eq=False)
class Tree:
    """A file's own objects by `object_id`, and its instances with their ids and sources."""

    root: GameObject = GameObject()
    addresses: dict[int, Address] = field(default_factory=dict)
    instances: tuple[tuple[int, Address, "Tree"], ...] = ()
    object_count: int = 0

    def find(self, file_id: int) -> Address | None:
        """The object that an outer file means by this id.

        An object inside an instance goes by its id in the source XOR the instance's. Listing all
        those ids would take memory for every expanded object, so the few that matter are sought.
        """
        if (address := self.addresses.get(object_id(file_id))) is not None:
            return address
        for instance_id, address, source in self.instances:
            if (inner := source.find(file_id ^ instance_id)) is not None:
                return address + inner
        return None


def object_id(file_id: int) -> int:
    """Unity drops the sign bit when it combines ids."""
    return file_id & 0x7FFFFFFFFFFFFFFF
