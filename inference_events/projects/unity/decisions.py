"""Whether anything asks an agent's model for decisions."""

import re
from functools import cache, cached_property
from pathlib import Path

from inference_events.projects.scan import Hindrance
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.writes import assignments
from inference_events.projects.unity.fields import Fields
from inference_events.projects.unity.scripts import BEHAVIOR_PARAMETERS, Scripts
from inference_events.projects.unity.tree import GameObject
from inference_events.records.privacy import bare_behavior

HEURISTIC_ONLY, INFERENCE_ONLY = 1, 2

_ADDS_REQUESTER = r"\s*(?:<[\w.]*|\(\s*typeof\([\w.]*)DecisionRequester"
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)
_ON_ANOTHER = re.compile(rb"(?<!this)(?<!base)\.\s*RequestDecision\b")


def behavior_name(parameters: Fields) -> str:
    return bare_behavior(parameters.text("BehaviorName", "My Behavior"))


class Decisions:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._is_asked = cache(self._find_request)

    def on(self, owner: GameObject) -> list[tuple[str, Hindrance | None]]:
        """The behavior of the object's agent, if it has one, and what keeps its model idle."""
        guids = [item.script_guid for item in owner.components()]
        if BEHAVIOR_PARAMETERS not in guids:
            return []
        fields = owner.components()[guids.index(BEHAVIOR_PARAMETERS)].fields()
        name = behavior_name(fields)
        if fields.number("BehaviorType") == HEURISTIC_ONLY and not self._may_leave_heuristic:
            return [(name, "heuristic-only")]
        return [(name, None if any(map(self._is_asked, guids)) else "no-requester")]

    @cached_property
    def _may_leave_heuristic(self) -> bool:
        values = (
            getattr(w.node, "value", None) for w in assignments(self._scripts, "BehaviorType")
        )
        return any(getattr(value, "name", "") != "HeuristicOnly" for value in values)

    def _find_request(self, guid: str) -> bool:
        """Whether this script is a Decision Requester, or an agent that some code asks."""
        scripts = self._scripts
        script = scripts.of(guid)
        if "DecisionRequester" in (scripts.kind(guid), script and scripts.engine_base(script)):
            return True
        if scripts.kind(guid) != "Agent":
            return False
        lineage = scripts.lineage(script)
        calls = (self._calls(path, lineage) for path in scripts.containing("RequestDecision"))
        return any(calls) or bool(scripts.containing("AddComponent", _ADDS_REQUESTER))

    def _calls(self, path: Path, lineage: list[s.Class]) -> bool:
        """A call on another object counts, unless its script names only other kinds of agent."""
        scripts = self._scripts
        user, code = scripts.main_class(path), _COMMENT.sub(b"", scripts.source(path))
        if user is None or scripts.is_ml_agents(user):
            return False
        if any(item.path == path for item in lineage):
            return b"RequestDecision" in code
        if not _ON_ANOTHER.search(code):
            return False
        words = set(re.findall(rb"\w+", code)) & scripts.declared.keys()
        named = filter(None, (scripts.find(word.decode(), user) for word in words))
        agents = {item for item in named if scripts.engine_base(item) == "Agent"} - {user}
        return not agents or not agents.isdisjoint(lineage)
