"""A project's scripts. Each is parsed once, and only if its text may hold what is sought."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path

from inference_events.files import FileTree
from inference_events.files.limits import MIB
from inference_events.projects.scripts import csharp, gdscript
from inference_events.projects.scripts.syntax import Class, Function, Variable
from inference_events.records.errors import InputError, reading

MAX_SCRIPT_BYTES = 16 * MIB
_MAX_INHERITANCE = 32
# These patterns only pick the scripts to parse. The parser has the last word.
_BASE = re.compile(rb"""(?:extends\s+["']?|class\s++\w++[^:{\n]{0,500}+:\s*)([^\s"',<{]+)""")
_DECLARATIONS = (rb"class(?:_name)?\s+(\w+)", rb"struct\s+(\w+)", rb"enum\s+(\w+)")


class Library:
    """An engine's reader says how a base class is found, by overriding `find`."""

    def __init__(self, paths: Iterable[Path], tree: FileTree) -> None:
        self.tree = tree
        self.paths = list(paths)
        self.errors: dict[Path, InputError] = {}
        self._sources: dict[Path, bytes] = {}
        self._lineages: dict[Class, list[Class]] = {}
        self.classes = cache(self._parse)
        self.containing = cache(self._search)
        self._declaring = cache(self._find_declaring)

    def add(self, path: Path, source: str) -> None:
        """A script that is no file of its own."""
        self._sources[path] = source.encode()

    def source(self, path: Path) -> bytes:
        """Empty if it cannot be read."""
        if path not in self._sources:
            self._sources[path] = b""
            try:
                read = partial(self._read, path)
                self._sources[path] = self.tree.remember(("script", path), read)
            except InputError as error:
                self.errors[path] = error
        return self._sources[path]

    def _read(self, path: Path) -> bytes:
        # Godot refuses a script that is not UTF-8, but C# compilers take any code page.
        errors = "replace" if path.suffix.lower() == ".cs" else "strict"
        with reading(path):
            text = self.tree.read_bytes(path, MAX_SCRIPT_BYTES).decode("utf-8-sig", errors)
        return text.replace("\r\n", "\n").encode()

    def _parse(self, path: Path) -> list[Class]:
        read = csharp.read if path.suffix.lower() == ".cs" else gdscript.read
        if not (source := self.source(path)):
            return []
        try:
            # The parts of a partial class are joined in place, so they cannot be shared.
            if b"partial" in source:
                return read(source, path)
            return self.tree.remember(("classes", path, source), partial(read, source, path))
        except RecursionError:
            return []

    def main_class(self, path: Path) -> Class | None:
        """The class that a node or a component gets from this file."""
        classes = [item for item in self.classes(path) if item.bases != ("Enum",)]
        named = [item for item in classes if item.name == path.stem]
        found = (named or [item for item in classes if item.bases] or classes)[:1]
        return self._whole(found[0]) if found else None

    def _search(self, word: str, pattern: str = "") -> list[Path]:
        """The scripts worth parsing for a word, which `pattern` must follow."""
        plain = word.encode()
        search = re.compile(re.escape(plain) + pattern.encode()).search
        return [p for p in self.paths if plain in (text := self.source(p)) and search(text)]

    def may_inherit(self, path: Path, pattern: re.Pattern[bytes]) -> bool:
        """Whether a script's text matches, or that of one which it seems to extend."""
        seen = [path]
        for item in seen:
            if pattern.search(text := self.source(item)):
                return True
            for name in _BASE.findall(text):
                stem = Path(name.decode()).stem if b"/" in name or b".gd" in name else ""
                bases = (
                    self.by_stem.get(stem) if stem else self.declared.get(name.split(b".")[-1], [])
                )
                if bases is None or len(seen) > _MAX_INHERITANCE:
                    return True
                seen += (base for base in bases if base not in seen)
        return False

    def functions(self, paths: Iterable[Path], word: str) -> Iterator[tuple[Class, Function]]:
        """The functions in these scripts whose text holds a word."""
        for path in paths:
            for owner in (inner for item in self.classes(path) for inner in item.with_inner()):
                for function in owner.all_functions():
                    if word.encode() in function.source:
                        yield owner, function

    def find(self, name: str, user: Class) -> Class | None:
        """The class that `user` means by a name, unless several could be meant."""
        scope: Class | None = user
        while scope:
            if name in scope.classes:
                return scope.classes[name]
            scope = scope.outer
        found = [item for item in self.classes(user.path) if item.name == name]
        found = found or self._declaring(name)
        if len({item.namespace for item in found}) > 1:
            inner = f"{user.namespace}."
            found = [item for item in found if inner.startswith(f"{item.namespace}.")]
        is_one = len(found) == 1 or (found and all(item.is_partial for item in found))
        return self._whole(found[0]) if is_one else None

    def find_in(self, namespace: str, name: str) -> Class | None:
        declared = self._among(self.declared.get(name.encode(), []), name)
        found = [item for item in declared if item.namespace.rpartition(".")[2] == namespace]
        return self._whole(found[0]) if found else None

    def lineage(self, script: Class | None) -> list[Class]:
        """A class and those of its bases that are here."""
        if script is None:
            return []
        if script not in self._lineages:
            found = self._lineages[script] = [script]
            while len(found) < _MAX_INHERITANCE and found[-1].bases:
                base = self.find(found[-1].bases[0], found[-1])
                if base is None or base in found:
                    break
                found.append(base)
        return self._lineages[script]

    def base(self, script: Class) -> Class | None:
        return next(iter(self.lineage(script)[1:]), None)

    def engine_base(self, script: Class) -> str:
        """The first base that is not here."""
        return next(iter(self.lineage(script)[-1].bases), "")

    def variable(self, script: Class | None, name: str) -> tuple[Class, Variable] | None:
        owner = next((item for item in self.lineage(script) if name in item.variables), None)
        return (owner, owner.variables[name]) if owner else None

    def function(
        self, script: Class | None, name: str, argument_count: int = 0
    ) -> tuple[Class, Function] | None:
        """None also where overloads differ only in their types."""
        for owner in self.lineage(script):
            found = owner.functions.get(name, [])
            if owner.is_csharp:
                found = [item for item in found if _takes(item, argument_count)]
            if found:
                return (owner, found[0]) if len(found) == 1 else None
        return None

    def _find_declaring(self, name: str) -> list[Class]:
        found = self._among(self.by_stem.get(name, []), name)
        if found and not found[0].is_partial:
            return found
        return self._among(self.declared.get(name.encode(), []), name)

    def _among(self, paths: Iterable[Path], name: str) -> list[Class]:
        return [item for path in paths for item in self.classes(path) if item.name == name]

    @cached_property
    def by_stem(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in self.paths:
            found.setdefault(path.stem, []).append(path)
        return found

    @cached_property
    def declared(self) -> dict[bytes, list[Path]]:
        """The files that seem to declare each name."""
        found: dict[bytes, list[Path]] = {}
        for pattern in _DECLARATIONS:
            search = re.compile(pattern).findall
            for path in self.paths:
                for name in set(search(self.source(path))):
                    found.setdefault(name, []).append(path)
        return {name: list(dict.fromkeys(paths)) for name, paths in found.items()}

    def _whole(self, part: Class) -> Class:
        """A partial class, with the members of all its parts."""
        if not part.is_partial:
            return part
        same = [item for item in self._declaring(part.name) if item.namespace == part.namespace]
        whole, *others = same or [part]
        for other in (item for item in others if item.is_partial):
            whole.bases = max(whole.bases, other.bases, key=self._names_a_class)
            whole.paths |= dict.fromkeys(other.all_functions(), other.path)
            whole.paths |= dict.fromkeys(other.variables.values(), other.path)
            whole.variables |= other.variables
            whole.classes |= other.classes
            whole.functions = other.functions | whole.functions
            whole.is_damaged |= other.is_damaged
        return whole

    @staticmethod
    def _names_a_class(bases: tuple[str, ...]) -> bool:
        return bool(bases) and not re.match("I[A-Z]", bases[0])


def _takes(function: Function, count: int) -> bool:
    required = sum(parameter.value is None for parameter in function.parameters)
    return required <= count <= len(function.parameters)
