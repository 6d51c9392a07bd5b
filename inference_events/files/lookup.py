"""From a path to what a commit has there."""

import os
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from inference_events.files.memory import Question
from inference_events.files.objects import Node
from inference_events.records.errors import InputError

_MAX_LINKS = 40


class Found(NamedTuple):
    # Without links.
    path: str
    node: Node


class Lookup:
    def __init__(self, top: Found) -> None:
        self._top = top
        self._found: dict[str, Found | None] = {}
        self._folders: dict[Node, dict[str, Node]] = {}

    def forget(self) -> None:
        self._found, self._folders = {}, {}

    def answer(self, question: Question) -> Hashable:
        about, path = question
        found = self.find(path)
        return found and (found.node.id if about == "content" else (found.path, found.node.kind))

    def find(self, path: str, links: int = 0) -> Found | None:
        """None also for a path that leads out of the repository."""
        if path == self._top.path:
            return self._top
        if path not in self._found:
            folder, name = os.path.split(path)
            above = self.find(folder, links) if folder != path else None
            self._found[path] = above and self._step(above, name, links)
        return self._found[path]

    def _step(self, folder: Found, name: str, links: int) -> Found | None:
        if name in ("", ".", ".."):
            return self.find(os.path.normpath(os.path.join(folder.path, name)), links)
        with suppress(InputError):  # Listing the folder says why it cannot be entered.
            node = self.nodes_in(folder.node).get(name)
            if node and node.kind != "link":
                return Found(os.path.join(folder.path, name), node)
            if node and links < _MAX_LINKS:
                target = node.objects.read(node.id).decode("utf-8", "surrogateescape")
                return self.find(os.path.join(folder.path, target), links + 1)
        return None

    def nodes_in(self, folder: Node) -> dict[str, Node]:
        if folder.kind == "file":
            return {}
        if folder not in self._folders:
            tree = folder.objects.submodule(folder.id) if folder.kind == "submodule" else folder
            self._folders[folder] = tree.objects.children(tree.id)
        return self._folders[folder]
