"""A controller node to an agent: what its `get_obs()` and `get_action_space()` return."""

from functools import cached_property
from typing import NamedTuple

from inference_events.projects.godot.answers import Answer, Question
from inference_events.projects.godot.engine import Engine
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import SceneNode
from inference_events.projects.scan import script_line
from inference_events.projects.scripts.containers import get_item
from inference_events.projects.scripts.values import (
    Array,
    Container,
    Dictionary,
    Instance,
    Line,
    Unknown,
    Value,
    as_count,
)
from inference_events.records import Action, ActionSpec, Agent, ObservationSpec, Runtime
from inference_events.records.base import MAX_ITEMS, MAX_KEY_LENGTH

_DEFAULT_POLICY = "shared_policy"
_Lengths = dict[str, int | None]


class Answers(NamedTuple):
    """Unless an answer is certain, some of its sizes are None."""

    lengths: Answer[_Lengths]
    actions: Answer[tuple[Action, ...]]


class Controllers:
    def __init__(self, game: Game, runtime: Runtime) -> None:
        self._scripts = game.scripts
        self._runtime = runtime
        self._observations = Question(game, "get_obs", _lengths)
        self._actions = Question(game, "get_action_space", _action_space)

    def answers(self, placed: PlacedNode, *, is_whole: bool) -> Answers:
        return Answers(
            self._observations.answer(placed, is_whole=is_whole),
            self._actions.answer(placed, is_whole=is_whole),
        )

    def agent(self, node: SceneNode, answers: Answers) -> Agent:
        lengths, actions = answers
        specs = (ObservationSpec(name=k, shape=(n,)) for k, n in (lengths.value or {}).items())
        return Agent(
            behavior=policy_of(node),
            framework="godot-rl",
            device="cpu",
            runtime=self._runtime,
            observation_specs=tuple(specs) if lengths.is_certain else None,
            action_spec=ActionSpec.of(actions.value or ()) if actions.is_certain else None,
            has_old_addon=self._has_old_addon,
            observation_keys=None if lengths.value is None else tuple(lengths.value),
            observations_line=script_line(lengths.line),
            actions_line=script_line(actions.line),
            plugin_line=script_line(self._scripts.edited_plugin),
        )

    @cached_property
    def _has_old_addon(self) -> bool:
        sync = self._scripts.addon_sync
        return sync is not None and b"action_means_only" not in self._scripts.source(sync.path)


def policy_of(node: SceneNode) -> str:
    return node.text("policy_name") or _DEFAULT_POLICY


def _returned(engine: Engine, this: Instance, name: str) -> tuple[dict[str, Value] | None, Line]:
    """The dictionary that a function returns and the function's line, or else the doubtful line."""
    found = engine.library.function(this.script, name)
    assert found, "a question is put only to a script that defines its function"
    line = Line.of(*found)
    result = engine.call_method(this, name, line)
    entries = engine.state.entries(result) if isinstance(result, Dictionary) else result
    if not isinstance(entries, dict):
        return None, entries.line if isinstance(entries, Unknown) else line
    named = {k: v for k, v in entries.items() if isinstance(k, str) and k.isprintable()}
    is_valid = 0 < len(named) == len(entries) <= MAX_ITEMS
    return named if is_valid and max(map(len, named)) <= MAX_KEY_LENGTH else None, line


def _lengths(engine: Engine, this: Instance) -> Answer[_Lengths]:
    entries, line = _returned(engine, this, "get_obs")
    if entries is None:
        return Answer(None, line)
    lengths: _Lengths = {}
    doubts = []
    for key, value in entries.items():
        items = engine.state.content(value) if isinstance(value, Array) else Unknown(line)
        # An empty array is a placeholder, or is filled in a way that was not seen.
        if isinstance(items, tuple) and items and not any(isinstance(v, Container) for v in items):
            lengths[key] = len(items)
        else:
            lengths[key] = None
            doubts += [item.line for item in (value, items) if isinstance(item, Unknown)] or [line]
    return Answer(lengths, doubts[0] if doubts else line, not doubts)


def _action_space(engine: Engine, this: Instance) -> Answer[tuple[Action, ...]]:
    entries, line = _returned(engine, this, "get_action_space")
    actions, doubts = [], []
    for name, entry in (entries or {}).items():
        kind, size = (get_item(engine.state, entry, key, line) for key in ("action_type", "size"))
        has_kind = kind in ("continuous", "discrete")
        if not has_kind or as_count(size) is None:
            unknown = (item.line for item in (entry, size, kind) if isinstance(item, Unknown))
            doubts.append(next(unknown, line))
        if not has_kind:
            return Answer(None, doubts[0])
        actions.append(Action.model_validate({"name": name, "kind": kind, "size": as_count(size)}))
    return Answer(tuple(actions) or None, [*doubts, line][0], bool(actions) and not doubts)
