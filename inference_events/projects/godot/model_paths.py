"""Model paths that scripts set: from constants, resources and the scene's own values."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from inference_events.files.folders import is_model_name
from inference_events.projects.godot.answers import Answer, Question
from inference_events.projects.godot.engine import Engine
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import MODEL_PATH
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.flow import Frame, TooLongError
from inference_events.projects.scripts.values import Instance, Line, Unknown
from inference_events.projects.scripts.writes import Write, assignments

_MODEL_WORD = re.compile(rb"onnx_model")
_IN_PROJECT = re.compile(r"uid://\w+|(res://|(?!/))[^:]*[^:/]\.onnx", re.IGNORECASE)


class ModelPaths:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._question = Question(game, "", _path)

    def of(
        self, placed: PlacedNode, scripted: Callable[[], list[PlacedNode]], running: str
    ) -> Answer[str]:
        """A node's path when its scene is ready. `scripted` gives the nodes that may set it.

        `running` is what the engine showed, which a menu that was passed over may not have set.
        """
        if _IN_PROJECT.fullmatch(running):
            return Answer(running, None, is_certain=True)
        saved = placed.node.text(MODEL_PATH)
        if not self._writes:
            return Answer(saved, None, is_certain=True)
        setters = [item for item in scripted() if self.sets_a_path(item)]
        answer = self._question.answer(placed, is_whole=True, others=setters)
        if answer.is_certain:
            return answer
        return Answer(saved if is_model_name(saved) else "", self._writes[0].line)

    def folder_of(self, placed: PlacedNode, path: Answer[str]) -> str:
        """What a scene saves for a script to complete, if it is no model's name."""
        saved = placed.node.text(MODEL_PATH)
        return "" if path.is_certain or _names_a_model(saved) else saved

    def models_in(self, folder: str) -> list[str]:
        start = folder.removeprefix("res://").lower()
        names = (name for name in self._game.resources.files if name.lower().startswith(start))
        return [f"res://{name}" for name in names if is_model_name(name)]

    def sets_a_path(self, placed: PlacedNode, script: s.Class | None = None) -> bool:
        scripts = self._game.scripts
        if not scripts.may_hold(placed.node.script, _MODEL_WORD):
            return False
        lineage = scripts.lineage(scripts.of(placed.node.script))
        return any(
            item.script in lineage and script in (None, item.script) for item in self._writes
        )

    @cached_property
    def candidates(self) -> list[tuple[str, s.Class]]:
        """Each model that a script may set at some time in the game, with that script."""
        found = (
            (reference, write.script)
            for write in self._writes
            if isinstance(write.node, s.Assign)
            for reference in self._constants(write, write.node.value)
        )
        return list(dict.fromkeys(found))

    @cached_property
    def _writes(self) -> list[Write]:
        scripts = self._game.scripts
        writes = (*assignments(scripts, MODEL_PATH), *assignments(scripts, "onnx_model"))
        return [write for write in writes if not scripts.is_addons_code(write.script)]

    def _constants(self, write: Write, node: s.Node) -> Iterator[str]:
        if isinstance(node, s.Choice):
            yield from self._constants(write, node.then)
            yield from self._constants(write, node.otherwise)
        elif isinstance(node, s.Call) and node.name == "new" and node.arguments:
            yield from self._constants(write, node.arguments[0])  # `ONNXModel.new(path, 1)`
        else:
            engine = Engine(self._game, {}, is_whole=False)
            frame = Frame(Instance(write.script), write.script, write.line.path)
            for name in write.function.local_names:
                engine.state.set(frame, name, Unknown(write.line))
            with suppress(TooLongError, RecursionError):
                value = engine.value(node, frame)
                # A scene may give an exported variable another value than its default.
                is_exported = any(
                    owner is frame.this and "export" in found[1].marks
                    for owner, name in engine.reads
                    if (found := engine.library.variable(owner.script, name))
                )
                if isinstance(value, str) and not is_exported and _names_a_model(value):
                    yield value


def _path(engine: Engine, this: Instance) -> Answer[str]:
    if not this.script or not engine.library.variable(this.script, MODEL_PATH):
        return Answer()
    value = engine.read(this, MODEL_PATH, Line.of(this.script))
    return Answer(value, None, True) if isinstance(value, str) else Answer()


def _names_a_model(reference: str) -> bool:
    return is_model_name(reference) or reference.startswith("uid://")
