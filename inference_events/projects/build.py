"""Which scenes and prefabs a build can load, and what keeps a model from running there."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inference_events.projects.scan import LocatedAgent


class Leads(NamedTuple):
    """The files that one file leads to."""

    # These run as they are saved.
    loaded: Iterable[Path] = ()
    # These become parts of the file, which may override their values.
    instanced: Iterable[Path] = ()


def loaded_from(
    roots: Iterable[Path], leads_of: Callable[[Path], Leads], wanted: Collection[Path]
) -> set[Path]:
    """Those of `wanted` that are roots, or are loaded from one at any remove."""
    missing = set(wanted)
    for path in _loaded(roots, leads_of) if missing else ():
        missing.discard(path)
        if not missing:  # Nothing further is read.
            break
    return set(wanted) - missing


def _loaded(roots: Iterable[Path], leads_of: Callable[[Path], Leads]) -> Iterator[Path]:
    seen: set[Path] = set()
    for root in roots:
        yield root
        pending = [root]
        while pending:
            if (path := pending.pop()) not in seen:
                seen.add(path)
                leads = leads_of(path)
                yield from (loaded := list(leads.loaded))
                pending += (*loaded, *leads.instanced)


def with_spares(agents: list[LocatedAgent], choices: Iterable[set[Path]]) -> list[LocatedAgent]:
    """The game is the first choice of files in which a model runs, and other agents are spare.

    Many projects never build the scenes that run their models, and play them in the editor.
    """
    running = {item.location for item in agents if item.wants_model}
    game = next((files for files in choices if files & running), None)
    if game is None:
        return agents
    # A prefab is where the fault of its unchanged instances is mended.
    kinds = {_kind(item) for item in agents if item.location in game}
    return [
        item
        if item.location in game or (item.is_base and _kind(item) in kinds)
        else replace(item, is_spare=True)
        for item in agents
    ]


def _kind(item: LocatedAgent) -> object:
    return item.agent, item.model_reference, item.layout
