"""Names that are imported on first use, since imports are most of a command's time."""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType


def lazy_names(package: str, **modules: str) -> Callable[[str], object]:
    """A `__getattr__` for `package`, which finds names in those of its modules that list them."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find


def make_callable(package: str) -> None:
    """Let a package stand for its function of the same name.

    `inference_events.ingest` must stay a package, and is also the name that users try to call.
    """
    module, name = sys.modules[package], package.rpartition(".")[2]

    class CallablePackage(ModuleType):
        def __call__(self, *arguments: object, **options: object) -> object:
            return getattr(self, name)(*arguments, **options)

        @property
        def __wrapped__(self) -> object:  # What `inspect.signature` and editors look at.
            return getattr(self, name)

    module.__class__ = CallablePackage
