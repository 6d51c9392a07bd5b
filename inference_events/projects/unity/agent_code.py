"""What an agent's own script does with its declared sizes. Equal agents are followed once."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

from inference_events.projects.scan import LocatedAgent
from inference_events.projects.scripts.flow import TooLongError
from inference_events.projects.scripts.syntax import Class
from inference_events.projects.scripts.values import Line
from inference_events.projects.unity.actuators import own_actions
from inference_events.projects.unity.callbacks import Callback, UnfollowedError, callback_of
from inference_events.projects.unity.collected import COLLECT, Collector, Counts
from inference_events.projects.unity.engine import Placed, settled_with
from inference_events.projects.unity.fields import Fields
from inference_events.projects.unity.received import RECEIVERS, Read, Reads, Receiver, Sizes
from inference_events.projects.unity.scripts import Scripts
from inference_events.records import Agent, ObservationCount, ScriptLine, UnreachableAction

_T = TypeVar("_T")

_FILE_ID = re.compile(rb"fileID: (-?\d+)")


class AgentCode:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._answers: dict[Hashable, object] = {}
        # For each script's file, the sizes of all agents that run it.
        self._sizes: defaultdict[str, set[Sizes]] = defaultdict(set)

    def followed(
        self, agent: Agent, fields: Fields, own: list[Placed], *, has_model: bool
    ) -> Agent:
        """`fields` are the Behavior Parameters, and `own` the components beside them."""
        found = [(item, item.script) for item in own if item.kind == "Agent" and item.script]
        spec = own_actions(fields)
        branches = tuple(size or 0 for size in spec.branch_sizes or ())
        sizes = Sizes(spec.num_continuous_actions or 0, branches)
        for _, script in found:
            for item in self._scripts.lineage(script):
                for path in {item.path, *item.paths.values()}:
                    self._sizes[str(path)].add(sizes)
        if not has_model or len(found) != 1:
            return agent
        update: dict[str, object] = {}
        if "observations" not in agent.resized:
            size = fields.number("BrainParameters.VectorObservationSize", 1)
            update["observation_count"] = self._count(*found[0], size)
        if "actions" not in agent.resized:
            is_alone = len(agent.actuators or ()) == 1 and not agent.may_have_more_actions
            update["unreachable_actions"] = self._unreachable(*found[0], sizes, is_alone)
        return agent.model_copy(update=update)

    def unexplained(self, located_agents: list[LocatedAgent]) -> list[LocatedAgent]:
        """Without the faults that the rest of the project explains.

        A prefab that others build on has only those that one of them inherits.
        """
        running = [item.agent for item in located_agents if not item.is_base]
        counts = {agent.observation_count for agent in running}
        actions = {item for agent in running for item in agent.unreachable_actions}
        actions = {item for item in actions if not self._is_for_another(item)}

        def kept(agent: Agent) -> Agent:
            count = agent.observation_count
            update = {
                "observation_count": count if count in counts else None,
                "unreachable_actions": tuple(a for a in agent.unreachable_actions if a in actions),
            }
            return agent.model_copy(update=update)

        return [replace(item, agent=kept(item.agent)) for item in located_agents]

    def _is_for_another(self, action: UnreachableAction) -> bool:
        """One script often serves agents of several sizes."""
        others = () if action.always_throws else self._sizes[action.at.file]
        return any(sizes.give(action.kind, action.index, action.choice) for sizes in others)

    def _once(self, key: Hashable, ask: Callable[[], _T]) -> _T | None:
        if key not in self._answers:
            self._answers[key] = None
            with suppress(UnfollowedError, TooLongError, RecursionError):
                self._answers[key] = ask()
        return cast("_T | None", self._answers[key])

    def _callbacks(self, script: Class, *names: str) -> list[Callback] | None:
        """Empty if the script has none, and None if that is not known."""
        found = (callback_of(self._scripts, script, name) for name in names)
        return self._once((script, names), lambda: list(filter(None, found)))

    def _count(self, placed: Placed, script: Class, size: int) -> ObservationCount | None:
        callbacks = self._callbacks(script, COLLECT)
        if callbacks is None:
            return None
        if not callbacks:
            return ObservationCount(counts=(0,), space_size=size, at=_at(Line.of(script)))
        callback, make = callbacks[0], partial(Collector, placed, size > 0)
        key = script, COLLECT, size > 0

        def for_any_agent() -> Counts:
            engine = make(None)
            return engine.counts(engine.instance(placed.owner, placed.component), callback)

        def for_this_agent() -> Counts | None:
            return settled_with(make, placed, lambda engine, this: engine.counts(this, callback))

        counts = self._once(key, for_any_agent)
        if counts is None or len(counts) > 1:
            counts = self._once((key, _saved_values(placed)), for_this_agent) or counts
        at = _at(Line.of(*callback))
        return ObservationCount(counts=counts, space_size=size, at=at) if counts else None

    def _unreachable(
        self, placed: Placed, script: Class, sizes: Sizes, is_alone: bool
    ) -> tuple[UnreachableAction, ...]:
        """`is_alone` says that no actuator has actions which lie behind the agent's own."""
        if not (callbacks := self._callbacks(script, *RECEIVERS)):
            return ()
        callback, make = callbacks[0], partial(Receiver, placed, sizes)
        key = script, RECEIVERS, sizes

        def for_any_agent() -> Reads:
            engine = make(None)
            return engine.actions_read(engine.instance(placed.owner, placed.component), callback)

        def for_this_agent() -> Reads | None:
            return settled_with(
                make, placed, lambda engine, this: engine.actions_read(this, callback)
            )

        reads = self._once(key, for_any_agent)
        sure = (
            {read: True for read, is_sure in reads.unreachable.items() if is_sure} if reads else {}
        )
        if not (reads and reads.is_whole and reads.unreachable == sure):
            reads = self._once((key, _saved_values(placed)), for_this_agent)
        return tuple(
            _action(read, sizes, is_sure=is_sure, is_alone=is_alone)
            for read, is_sure in ((reads.unreachable if reads else {}) | sure).items()
            # A flag may say whether the agent has such actions at all, or be made from its sizes.
            if is_sure or (sizes.length(read.kind) and not self._asks_for_sizes(script))
        )

    def _asks_for_sizes(self, script: Class) -> bool:
        sources = (self._scripts.source(item.path) for item in self._scripts.lineage(script))
        return any(b"rainParameters" in source for source in sources)


def _action(read: Read, sizes: Sizes, *, is_sure: bool, is_alone: bool) -> UnreachableAction:
    length = sizes.length(read.kind)
    return UnreachableAction(
        kind=read.kind,
        index=read.place,
        choice=read.choice,
        size=length if read.choice is None else sizes.branches[read.place],
        at=_at(read.line),
        # `ActionSegment` lets the index just past its end through, to the next actuator's actions.
        always_throws=is_sure and (is_alone or read.place != length),
    )


def _at(line: Line) -> ScriptLine:
    return ScriptLine(file=str(line.path), line=line.number)


def _saved_values(placed: Placed) -> Hashable:
    """Equal for copies of an agent, whose fields differ only in the ids that they refer by."""
    found = list(placed.agent.scripts(with_children=True))
    places = {b"%d" % item.file_id: b"%d" % index for index, (_, item) in enumerate(found)}
    owners = {owner: index for index, (owner, _) in enumerate(found)}
    return tuple(
        (
            owners[owner],
            _FILE_ID.sub(lambda m: places.get(m[1], b""), b"".join((item.body, *item.overrides))),
        )
        for owner, item in found
    )
