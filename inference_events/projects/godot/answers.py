"""What a node's script would answer once its scene is ready, as far as the source settles it."""

from collections.abc import Callable, Collection
from itertools import compress, product
from typing import Generic, NamedTuple, TypeVar

from inference_events.projects.godot import startup
from inference_events.projects.godot.engine import Engine
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.scripts.certainty import new_doubts
from inference_events.projects.scripts.flow import MAX_STEPS, TooLongError
from inference_events.projects.scripts.objects import CLEARED, Doubt, Slot, slot_of
from inference_events.projects.scripts.state import ScriptState, is_unchanged
from inference_events.projects.scripts.values import Container, Instance, Line

_T = TypeVar("_T")

_MAX_PASSES = 12
_MAX_STEPS_PER_PROJECT = 1_000_000
_MAX_READY_NODES = 64
_MAX_ANCESTORS = 3
_MAX_FOOTPRINTS = 32


class Answer(NamedTuple, Generic[_T]):
    """`line` is where the script states it or, unless it is certain, where the doubt arises."""

    value: _T | None = None
    line: Line | None = None
    is_certain: bool = False
    # The paths to the nodes whose variables the function read, in the order that it did so.
    reads: tuple[str, ...] = ()


class _Footprint:
    """The part of a scene that an answer rests on. Scenes repeat one agent many times over."""

    def __init__(self, placed: PlacedNode, ready: set[PlacedNode], engine: Engine) -> None:
        root = placed.root
        # A parent's script may treat its children differently, going by their names.
        self._names = placed.path[min(placed.shared_depth(p) for p in ready if p.root == root) :]
        self._scripts = [item.node.script for item in placed.ancestors()][:1]
        asked: dict[PlacedNode, list[str]] = {item: [] for item in engine.instances}
        for item, name in engine.consulted:
            asked[item].append(name)
        self._facts = [
            (placed.path_to(item), names, _facts(item, names))
            for item, names in asked.items()
            if item.root == root
        ]

    def fits(self, placed: PlacedNode) -> bool:
        """Whether the same code would meet the same scene around this other node."""
        has_names = placed.path[len(placed.path) - len(self._names) :] == self._names
        has_parent = [item.node.script for item in placed.ancestors()][:1] == self._scripts
        facts = (_facts(placed.find(path), names) == old for path, names, old in self._facts)
        return has_names and has_parent and all(facts)


def _facts(placed: PlacedNode | None, names: list[str]) -> object:
    if placed is None:
        return None
    node = placed.node
    values = [(node.properties.get(name), node.resources.get(name)) for name in names]
    return node.script, node.node_type, list(node.children), values


class Question(Generic[_T]):
    """`ask` follows the script's function `entry`, and reads the result.

    A script that does not define `entry` has no answer. Without one, `ask` only reads variables.
    """

    def __init__(
        self, game: Game, entry: str, ask: Callable[[Engine, Instance], Answer[_T]]
    ) -> None:
        self._game = game
        self._entry = entry
        self._ask = ask
        self._steps = 0
        self._too_long: set[str] = set()
        self._known: dict[object, list[tuple[_Footprint, Answer[_T]]]] = {}

    def answer(
        self, placed: PlacedNode, *, is_whole: bool, others: Collection[PlacedNode] = ()
    ) -> Answer[_T]:
        """Parents often hand a node what it needs, so they are made ready too if that helps."""
        scripts = self._game.scripts
        if self._entry and not scripts.defines(scripts.of(placed.node.script), self._entry):
            return Answer()
        key = placed.node.script, is_whole, frozenset(item.node.script for item in others)
        known = self._known.setdefault(key, [])
        for footprint, answer in known[-_MAX_FOOTPRINTS:]:
            if footprint.fits(placed):
                return answer
        scripted = [item for item in placed.ancestors() if item.node.script][:_MAX_ANCESTORS]
        ready = {placed, *others}
        tries = [self._settle(placed, ready, is_whole)]
        for ancestor in scripted:
            if not tries[-1][1].is_certain and ancestor not in ready:
                if ancestor.node.script in self._too_long:
                    break
                ready.add(ancestor)
                steps = self._steps
                tries.append(self._settle(placed, ready, is_whole))
                if self._steps - steps > MAX_STEPS and not tries[-1][1].is_certain:
                    self._too_long.add(ancestor.node.script)
        # The doubt that is left once the parent has had its say is the one to show.
        known.append(tries[-1] if tries[-1][1].is_certain else tries[:2][-1])
        return known[-1][1]

    def _settle(
        self, placed: PlacedNode, ready: set[PlacedNode], is_whole: bool
    ) -> tuple[_Footprint, Answer[_T]]:
        """`ready` grows by the nodes whose variables turn out to matter."""
        doubts: dict[Slot, Doubt] = {}
        for _ in range(_MAX_PASSES):
            engine = Engine(self._game, doubts, is_whole=is_whole)
            if self._steps > _MAX_STEPS_PER_PROJECT:
                break
            try:
                answer, needed, start = self._pass(engine, placed, ready)
            except (TooLongError, RecursionError):
                break
            finally:
                self._steps += engine.steps
            if needed - ready and len(ready | needed) <= _MAX_READY_NODES:
                ready |= needed
            elif new := new_doubts(engine, start, self._entry):
                doubts = doubts | new
            else:
                return _Footprint(placed, ready, engine), answer
        script = self._game.scripts.of(placed.node.script)
        entry = self._game.scripts.function(script, self._entry)
        return _Footprint(placed, ready, engine), Answer(None, entry and Line.of(*entry))

    def _pass(
        self, engine: Engine, placed: PlacedNode, ready: set[PlacedNode]
    ) -> tuple[Answer[_T], set[PlacedNode], ScriptState]:
        """The answer, the nodes whose variables it used, and the state in which it was asked."""
        ordered = sorted(ready, key=lambda p: (p.root == placed.root, p.ready_order, p.name))
        startup.start(engine, list(map(engine.instance, ordered)))
        engine.apply_doubts()
        start, early = engine.state.copy(), engine.reads
        engine.reads = {}
        answer = self._ask(engine, this := engine.instance(placed))
        read = dict.fromkeys(owner.host for owner, _ in engine.reads)
        nodes = (n for n in read if isinstance(n, PlacedNode) and n.root == placed.root)
        asked, engine.reads = engine.reads, early | engine.reads
        if self._entry and answer.is_certain:
            answer = self._at_every_step(engine, this, answer, start, asked)
        answer = answer._replace(reads=tuple(map(placed.path_to, nodes)))
        lists = [key for key in early if isinstance(start.get(*key), Container)]
        later = engine.reads.keys() - early.keys()
        hosts = (owner.host for owner, _ in (*asked, *later, *lists))
        needed = {host for host in hosts if isinstance(host, PlacedNode)}
        return answer, needed, start

    def _at_every_step(
        self,
        engine: Engine,
        this: Instance,
        first: Answer[_T],
        start: ScriptState,
        asked: Collection[tuple[Instance, str]],
    ) -> Answer[_T]:
        """Sync asks again and again, and the function may have changed what it reads."""
        answers, line = [first], first.line
        assert line, "a certain answer says where it is stated"
        cleared = [k for k in engine.reads if slot_of(k[0], k[1] + CLEARED) in engine.doubts]

        def step() -> bool:
            before, ends = engine.state, []
            for choice in product((False, True), repeat=len(cleared)):
                engine.state = before.copy()
                for key in compress(cleared, choice):
                    if isinstance(value := engine.state.get(*key), Container):
                        engine.state.fill(value, (), line)
                engine.apply_doubts()
                answers.append(self._ask(engine, this))
                ends.append(engine.state)
            return engine.go_on(ends, line)

        after = engine.state.copy()
        engine.apply_doubts()
        lasting = (key for key in asked if key[0].is_lasting)
        is_steady, engine.state = is_unchanged(lasting, start, engine.state), after
        if not is_steady:
            engine.repeat(step, line)
        other = next((item for item in answers if item != first), first)
        return Answer(None, other.line) if other.is_certain and other is not first else other
