"""Whether anything asks an agent's model for decisions."""

import re
from functools import cache, cached_property

from inference_events.projects.scan import Hindrance
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.writes import assignments, is_self
from inference_events.projects.unity.scripts import BEHAVIOR_PARAMETERS, Scripts
from inference_events.projects.unity.tree import GameObject
from inference_events.records.privacy import bare_behavior

HEURISTIC_ONLY, INFERENCE_ONLY = 1, 2

_ADDS_REQUESTER = r"\s*(?:<[\w.]*|\(\s*typeof\([\w.]*)DecisionRequester"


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
        name = bare_behavior(fields.text("BehaviorName", "My Behavior"))
        if fields.number("BehaviorType") == HEURISTIC_ONLY and not self._may_leave_heuristic:
            return [(name, "heuristic-only")]
        has_requester = "DecisionRequester" in map(self._scripts.kind, guids)
        is_asked = has_requester or any(map(self._is_asked, guids))
        return [(name, None if is_asked else "no-requester")]

    @cached_property
    def _may_leave_heuristic(self) -> bool:
        values = (
            getattr(w.node, "value", None) for w in assignments(self._scripts, "BehaviorType")
        )
        return any(getattr(value, "name", "") != "HeuristicOnly" for value in values)

    def _find_request(self, guid: str) -> bool:
        """A call in another script counts if that script names the agent's class, or `Agent`."""
        scripts = self._scripts
        if scripts.kind(guid) != "Agent":
            return False
        lineage = scripts.lineage(scripts.of(guid))
        names = "|".join(re.escape(item.name) for item in lineage)
        naming = re.compile(rf"\b(?:{names})\b|<Agent>|\bAgent(?:\[\])? +\w+ *[;,=)i]".encode())
        callers = scripts.functions(scripts.containing("RequestDecision"), "RequestDecision")
        for owner, function in callers:
            calls = (n for n in function.nodes if getattr(n, "name", "") == "RequestDecision")
            for call in () if scripts.is_ml_agents(owner) else calls:
                if isinstance(call, s.Name) or is_self(getattr(call, "owner", None)):
                    if owner in lineage:
                        return True
                elif naming.search(scripts.source(owner.path)):
                    return True
        return bool(scripts.containing("AddComponent", _ADDS_REQUESTER))
