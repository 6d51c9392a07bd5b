"""An expanded scene or prefab, as an immutable tree.

An instance shares its prefab's tree, and an override copies only the path to its target. So a
scene with thousands of equal instances costs little more than one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from inference_events.projects.expansion import depth_first
from inference_events.projects.scan import MAX_OBJECTS, too_many_objects
from inference_events.projects.unity.documents import MONO_BEHAVIOUR
from inference_events.projects.unity.fields import Fields

# The index of each part on the way down from a root.
Address = tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Component:
    """A script, a body or a joint on a GameObject. Its text is parsed only when it is needed."""

    script_guid: str
    body: bytes = b""
    overrides: tuple[bytes, ...] = ()
    class_id: int = MONO_BEHAVIOUR
    # As the other components in its own file refer to it.
    file_id: int = 0

    def fields(self) -> Fields:
        return _fields(self.body, self.overrides)


_fields = lru_cache(maxsize=4096)(Fields)


@dataclass(frozen=True, eq=False, slots=True)
class GameObject:
    """A removed part leaves None behind, so that the addresses of the others hold."""

    parts: tuple["Part", ...] = ()
    is_active: bool = True
    # Its own fields, kept for a body alone, since a sensor may be named after that.
    naming: Component | None = None

    def objects(self) -> Iterator["GameObject"]:
        """As `GetComponentsInChildren`: inactive children are out, disabled components in."""
        for count, item in enumerate(depth_first(self, GameObject._active_children), 1):
            yield item
            if count == MAX_OBJECTS:
                raise too_many_objects()

    def _active_children(self) -> list["GameObject"]:
        return [part for part in self.parts if isinstance(part, GameObject) and part.is_active]

    def components(self, class_id: int = MONO_BEHAVIOUR) -> list[Component]:
        return [p for p in self.parts if isinstance(p, Component) and p.class_id == class_id]

    def scripts(self, *, with_children: bool) -> Iterator[tuple["GameObject", Component]]:
        for owner in self.objects() if with_children else [self]:
            yield from ((owner, component) for component in owner.components())

    @property
    def name(self) -> str:
        """Empty where only an instance says it."""
        return self.naming.fields().text("Name") if self.naming else ""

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
    # The file's own agents and its instances, each with its line.
    lines: tuple[tuple[int, GameObject], ...] = ()
    # The assets that the fields of the file's own scripts refer to.
    held_guids: frozenset[bytes] = frozenset()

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
