"""What `probe.gd` and Godot wrote while a scene ran."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from inference_events.projects.godot.addon import ADDON
from inference_events.projects.godot.scenes import MODEL_PATH, SceneNode
from inference_events.records import Action, Record
from inference_events.records.base import Items, Key

_MARK = "inference-events: "
_PLACE = re.compile(r"^\s+at: .*\((res://.*:\d+)\)")
_ERRORS = "SCRIPT ERROR: ", "ERROR: Failed loading scene"
_MAX_CAUSE_LENGTH = 240


class _Answer(Record):
    lengths: Items[tuple[Key, int | None]] = ()
    actions: Items[Action] = ()


class RunningNode(Record):
    # From the scene's root.
    path: str
    script: str
    # The files of the scenes that it is a part of.
    scenes: tuple[str, ...]
    settings: dict[str, str]
    # One that the game has loaded for it without Sync.
    model: str

    @property
    def model_path(self) -> str:
        return self.settings.get(MODEL_PATH, "")

    def applied_to(self, node: SceneNode) -> SceneNode:
        return replace(node, properties=node.properties | self.settings)


@dataclass
class Sighting:
    """One agent, with the last answers that it gave without an error."""

    node: RunningNode
    lengths: dict[str, int | None] | None = None
    actions: tuple[Action, ...] | None = None
    all_lengths: set[tuple[str, int]] = field(default_factory=set)
    # Why one of the answers is None.
    failure: str = ""


@dataclass
class SceneRun:
    sightings: list[Sighting] = field(default_factory=list)
    sync: RunningNode | None = None
    # The paths of the controllers that the game keeps out of Sync's group.
    bystanders: set[str] = field(default_factory=set)
    is_done: bool = False
    script_error: str = ""
    # Why the run says nothing of any agent.
    failure: str = ""


def read_log(lines: Iterable[str]) -> SceneRun:
    reader = _Reader()
    for line in lines:
        reader.read(line.rstrip())
    reader.run.sightings = list(reader.sightings.values())
    return reader.run


class _Reader:
    def __init__(self) -> None:
        self.run = SceneRun()
        self.sightings: dict[str, Sighting] = {}
        self._asked: Sighting | None = None
        # The first since the probe last spoke, and whether its place is still to come.
        self._error, self._lacks_place = "", False

    def read(self, line: str) -> None:
        if self._lacks_place and (place := _PLACE.match(line)):
            self._error += f" at {place[1]}"
        self._lacks_place = False
        if line.startswith(_MARK):
            self._take(line.removeprefix(_MARK))
            self._error = ""
        elif not self._error and line.startswith(_ERRORS):
            self._error = line.partition(": ")[2][:_MAX_CAUSE_LENGTH].rstrip(".")
            self._lacks_place = True
            return
        self.run.script_error = self.run.script_error or self._error

    def _take(self, text: str) -> None:
        self.run.script_error = self.run.script_error or self._error
        try:
            news = json.loads(text)
            match news:
                case {"done": True}:
                    self.run.is_done = True
                case {"doubt": str(cause)} if not cause.startswith(f"res://{ADDON}"):
                    self.run.script_error = self.run.script_error or cause
                case {"sync": node}:
                    self.run.sync = RunningNode.model_validate(node)
                case {"bystander": {"path": str(path)}}:
                    self.run.bystanders.add(path)
                case {"agent": described}:
                    node = RunningNode.model_validate(described)
                    self._asked = self.sightings.setdefault(node.path, Sighting(node))
                    self._asked.node = node
                case {"lengths": answer} if self._asked:
                    self._take_lengths(self._asked, answer)
                case {"actions": answer} if self._asked:
                    self._take_actions(self._asked, answer)
        except ValueError:  # Another thread of the game has written into the line.
            self._asked = None

    def _take_lengths(self, agent: Sighting, answer: Any) -> None:
        if self._error or not answer:
            agent.failure = self._failed("get_obs()", "no dictionary of observations")
        else:
            agent.lengths = dict(_Answer(lengths=answer).lengths)
            agent.all_lengths |= {(k, n) for k, n in agent.lengths.items() if n is not None}

    def _take_actions(self, agent: Sighting, answer: Any) -> None:
        try:
            actions = _Answer(actions=answer).actions
        except ValidationError:
            actions = ()
        if self._error or not actions or any(item.size is None for item in actions):
            agent.failure = self._failed("get_action_space()", "no actions that the addon knows")
        else:
            agent.actions = actions

    def _failed(self, function: str, lack: str) -> str:
        cause = f"failed with {self._error}" if self._error else f"gave {lack}"
        earlier = self.run.script_error if self.run.script_error != self._error else ""
        return f"{function} {cause}{earlier and f'; before that, {earlier}'}"
