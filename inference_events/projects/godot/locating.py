"""A scene's controllers, each with the model that it runs there."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from inference_events.projects.godot.answers import Answer
from inference_events.projects.godot.control import Rules, Use
from inference_events.projects.godot.controllers import Controllers, policy_of
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.layouts import Layouts
from inference_events.projects.godot.model_paths import ModelPaths
from inference_events.projects.godot.stages import Seat, Stage
from inference_events.projects.godot.trials import answers_of, trial_of
from inference_events.projects.scan import LocatedAgent, Presence, script_line

_NO_PATH = Answer("", None, is_certain=True)


class Locator:
    def __init__(
        self, game: Game, controllers: Controllers, stages: list[Stage], *, with_layouts: bool
    ) -> None:
        self._resources = game.resources
        self._controllers = controllers
        self._rules = Rules.of(game.scripts, [stage.sync.node for stage in stages if stage.sync])
        self._paths = ModelPaths(game)
        self._layouts = Layouts(game) if with_layouts else None
        kinds = {seat.placed.node.script for stage in stages for seat in stage.seats}
        self._has_one_kind = len(kinds - {""}) == 1

    def agents(self, stage: Stage) -> list[LocatedAgent]:
        syncs = self._syncs_path(stage)
        pairs = [(seat, item) for seat in stage.seats for item in self._of(stage, seat, syncs)]
        # Of several kinds of spawned controller, any may be the one that this scene gets.
        is_alone = len({item.agent for _, item in pairs}) == 1
        found = _counted(
            (seat, item if is_alone or not seat.is_guess else replace(item, is_certain=False))
            for seat, item in pairs
        )
        swapped = list(self._swapped_in(stage, found))
        if swapped:
            found = [item for item in found if item.model_reference or not item.model_line]
        return [*found, *swapped, *self._lacking_on_sync(stage, found, syncs)]

    def idle_agents(self, stages: list[Stage]) -> list[LocatedAgent]:
        """The controllers of each scene that could run a model."""
        return _counted(
            (seat, replace(self._located(stage, seat), is_certain=False))
            for stage in stages
            if stage.sync
            for seat in stage.seats
            if seat.placed.node.script
        )

    def presences(self, stage: Stage) -> list[Presence]:
        found = {}
        for seat in stage.seats:
            hindrance = None if self._rules.may_choose else self._use(stage, seat).hindrance
            is_syncs = hindrance == "sync-mode" or seat.is_spawned
            line = stage.line_of(stage.sync if is_syncs and stage.sync else seat.placed)
            item = Presence(stage.path, policy_of(seat.node), line, hindrance)
            found[item.behavior, hindrance] = item
        return list(found.values())

    def _located(self, stage: Stage, seat: Seat) -> LocatedAgent:
        is_whole = stage.sync is not None and not seat.is_spawned
        read = self._controllers.answers(seat.placed, is_whole=is_whole)
        answers = answers_of(seat.sighting, read)
        # Which sensors a length rests on is known only from reading.
        outline = read._replace(actions=answers.actions)
        return LocatedAgent(
            self._controllers.agent(seat.node, answers),
            stage.path,
            layout=self._layouts.of(seat.placed, outline) if self._layouts else None,
            trial=trial_of(stage.run, seat.sighting, read) if stage.run else None,
        )

    def _use(self, stage: Stage, seat: Seat) -> Use:
        if seat.sighting and seat.sighting.node.model:
            return Use(takes_syncs_model=False, needs_model=True)
        running = self._rules.use(seat.node, stage.sync_node)
        # A game may choose to train when it finds itself in the editor, or without a window.
        saved = self._rules.use(seat.placed.node, stage.sync.node if stage.sync else None)
        return saved if saved.is_use and not running.is_use else running

    def _syncs_path(self, stage: Stage) -> Answer[str]:
        if stage.sync is None:
            return _NO_PATH
        running = stage.run.sync.model_path if stage.run and stage.run.sync else ""
        return self._paths.of(stage.sync, lambda: stage.scripted, running)

    def _own_path(self, stage: Stage, seat: Seat, syncs: Answer[str]) -> Answer[str]:
        node = seat.sighting and seat.sighting.node
        running = (node.model or node.model_path) if node else ""
        if node and not running and syncs.value:
            return _NO_PATH
        scripted = (list) if seat.is_spawned else lambda: stage.scripted
        return self._paths.of(seat.placed, scripted, running)

    def _of(self, stage: Stage, seat: Seat, syncs: Answer[str]) -> list[LocatedAgent]:
        """The controller with each model that it may have in this scene."""
        use, own = self._use(stage, seat), self._own_path(stage, seat, syncs)
        path, holder = own, seat.placed
        if not (own.value or self._paths.folder_of(holder, own)) and use.takes_syncs_model:
            path, holder = syncs._replace(line=syncs.line or own.line), stage.sync or holder
        reference = path.value or ""
        if not reference and not (stage.sync and (use.needs_model or (use.is_use and path.line))):
            return []
        # Its own script may give it a path before Sync looks, and then Sync's is not its model.
        may_have_own = not (own.is_certain or own.value) and self._paths.sets_a_path(seat.placed)
        located = self._naming(self._located(stage, seat), reference)
        # Godot also keeps uids in a cache of its own, which is not in a repository.
        is_known = located.model_path is not None or "uid://" not in reference
        located = replace(
            located,
            is_use=use.is_use,
            is_certain=not (reference and may_have_own),
            needs_model=use.needs_model and is_known and own.is_certain and path.is_certain,
            line=stage.line_of(stage.sync if seat.is_spawned and stage.sync else holder),
            model_line=None if reference else script_line(path.line),
        )
        folder = self._paths.folder_of(holder, path)
        names = (self._paths.models_in(folder) or [folder]) if folder else []
        return [located, *(self._swapped(located, name, is_certain=False) for name in names)]

    def _naming(self, located: LocatedAgent, reference: str) -> LocatedAgent:
        path = self._resources.resolve(reference)
        return replace(located, model_reference=reference, model_path=path)

    def _swapped(self, user: LocatedAgent, reference: str, *, is_certain: bool) -> LocatedAgent:
        return replace(
            self._naming(user, reference),
            needs_model=False,
            is_swapped_in=True,
            is_certain=is_certain,
            model_line=None,
        )

    def _swapped_in(self, stage: Stage, found: list[LocatedAgent]) -> Iterator[LocatedAgent]:
        running = [item for item in found if item.is_use]
        users = {item.agent: item for item in running}
        for reference, script in self._paths.candidates if running else ():
            is_here = any(self._paths.sets_a_path(item, script) for item in stage.scripted)
            is_open = self._has_one_kind and any(item.model_line for item in running)
            is_new = all(item.model_reference != reference for item in found)
            if (is_here or is_open) and is_new:
                for user in users.values():
                    yield self._swapped(user, reference, is_certain=len(users) == 1)

    def _lacking_on_sync(
        self, stage: Stage, found: list[LocatedAgent], syncs: Answer[str]
    ) -> Iterator[LocatedAgent]:
        """Sync loads its own file first, even if each controller has one."""
        reference, needing = syncs.value or "", [item for item in found if item.needs_model]
        sync, node = stage.sync, stage.sync_node
        if not (sync and node and self._rules.infers(node) and needing and syncs.is_certain):
            return
        is_told = any(item.model_reference == reference for item in needing)
        if not is_told and not self._resources.resolve(reference) and "uid://" not in reference:
            line = stage.line_of(sync)
            yield replace(
                needing[0], model_reference=reference, model_path=None, line=line, is_for_sync=True
            )


def _counted(pairs: Iterable[tuple[Seat, LocatedAgent]]) -> list[LocatedAgent]:
    counts = Counter((item, seat.is_guess) for seat, item in pairs)
    return [
        replace(item, agent_count=None if is_guess else count)
        for (item, is_guess), count in counts.items()
    ]
