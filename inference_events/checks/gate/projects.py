"""One project's agents against those of its merge base."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from inference_events.checks.checker import CheckedAgent, Checker
from inference_events.checks.findings import error, warning
from inference_events.checks.gate.base import Base
from inference_events.checks.gate.decisions import run_of, with_run
from inference_events.checks.gate.held_models import held_models
from inference_events.checks.gate.judge import Step, judge
from inference_events.checks.gate.losses import losses
from inference_events.checks.gate.models import change_of
from inference_events.checks.gate.pairs import Pair, Version, paired
from inference_events.checks.gate.stops import stops
from inference_events.checks.located import Outcome
from inference_events.checks.paths import results_of, results_of_project
from inference_events.checks.results import CheckResult, shown
from inference_events.checks.subjects import CheckedProject
from inference_events.models.builder import LoadedModel
from inference_events.records import Finding, ModelChange
from inference_events.records.decisions import ModelRun

_UNNAMED = warning(
    "model-missing",
    "The project's last model is gone, though no scene named it",
    "Restore it if a game needs it.",
)


class Comparison:
    def __init__(
        self, new: CheckedProject, old: CheckedProject | None, base: Base, checker: Checker
    ) -> None:
        self.new, self.old, self.base, self.checker = new, old, base, checker
        self._earlier, current = _versions(old) if old else [], _versions(new)
        self.pairs = paired(self._earlier, current)
        self._old_models = {item.model_id for item in self._earlier}
        self._new_models = {item.model_id for item in current}
        # The behaviors that each model had at the merge base.
        self._users: dict[str, set[str]] = defaultdict(set)
        for item in self._earlier:
            if item.located.model_path:
                self._users[item.model_id].add(item.behavior or "")
        self._changes: dict[object, ModelChange] = {}
        self._runs: dict[object, ModelRun] = {}

    def results(self, behavior: str | None) -> Iterator[CheckResult]:
        new, old = self.new, self.old
        judged = list(map(self._judged, self.pairs))
        count = len(new.agents)
        agents, guesses = judged[:count], judged[count:]
        if old and not behavior:
            for held in held_models(new, old, self.pairs, self._judged, self.base, self.checker):
                if isinstance(held, CheckedAgent):
                    agents.append(held)
                else:
                    yield from results_of(held, None)
        if not (new.within or behavior or new.errors):
            agents += self._unswapped()
            yield from self._removed()
        yield from results_of_project(new._replace(agents=agents, guesses=guesses))
        if old:
            yield from losses(new, old, self.base, behavior)
            yield from stops(new, old, behavior)

    def _judged(self, pair: Pair) -> CheckedAgent:
        new, old = pair.new, pair.old
        if old and not (pair.is_added and old.model_id != new.model_id):
            matters = self._matters(new) and not pair.is_added
            step = Step(old, new, self.base, self.checker, matters)
            others = self._users[new.model_id] - {old.behavior or ""}
            outcome = judge(step, sorted(others))
        else:
            outcome = new.outcome
        if self._matters(new):
            outcome = outcome._replace(findings=tuple(map(_if_missing_an_error, outcome.findings)))
        outcome = outcome._replace(model_change=self._change(pair, outcome))
        return new.checked._replace(outcome=outcome if outcome != Outcome() else None)

    def _unswapped(self) -> Iterator[CheckedAgent]:
        """The models that a script may still set, and that are no longer there for it."""
        partners = {pair.old for pair in self.pairs}
        hosts = {pair.old.file: pair.new for pair in self.pairs if pair.old and not pair.is_added}
        for item in self._earlier:
            located, host = item.located, hosts.get(item.file)
            if not (located.is_swapped_in and located.model_path and host) or item in partners:
                continue
            if wording := self._loss(item, host):
                found_as = error if host.located.is_in_game else warning
                found = found_as("model-missing", *wording, located.model_reference)
                lacking = replace(
                    host.located, agent=located.agent, model_path=None, model_reference=""
                )
                yield CheckedAgent(lacking, None, Outcome((found,)))

    def _loss(self, old: Version, host: Version) -> tuple[str, str] | None:
        if old.located.agent.framework == "ml-agents":
            is_left = old.located.is_certain and _has_same_scripts(old, host, self.base)
            problem = "A model that the agent's script sets is no longer assigned"
            return (problem, "Assign it again.") if is_left else None
        # One that never fitted is an old checkpoint, and a new one may take the other's place.
        if old.outcome.is_softened or not self._new_models <= self._old_models | {""}:
            return None
        folders = {_folder(pair.new) for pair in self.pairs if pair.new.file == host.file}
        if (
            old.located.is_certain
            or old.model_id in self._new_models
            or _folder(old) not in folders
        ):
            return None
        return "A model is gone from the folder that the agent's script chooses from", "Restore it."

    def _removed(self) -> Iterator[CheckResult]:
        """The behaviors that had a model, and that no agent has any more."""
        left = {pair.old.behavior for pair in self.pairs if pair.old}
        left |= {pair.new.behavior for pair in self.pairs}
        left |= {item.behavior for item in self.new.scan.presences if item.hindrance}
        gone = {(v.behavior, v.model_id): v for v in self._earlier if v.behavior not in left}
        for (behavior, _), item in gone.items():
            if item.located.model_path:
                change = change_of(item.checked.model, item.located.model_path, None)
                subject = shown(item.located.location)
                was_guess = bool(self.old and self.old.guesses) and not item.outcome.is_softened
                outcome = Outcome((_UNNAMED,) if was_guess else (), model_change=change)
                yield CheckResult.of(subject, behavior, None, outcome)

    def _matters(self, version: Version) -> bool:
        """Whether a fault of this agent is one of the game."""
        if not self.new.guesses:
            return version.located.is_in_game
        # A model that nothing names stands for the one that a script of the game chooses.
        is_chosen = any(item.is_in_game for item in self.new.scan.located_agents)
        # Beside a new model, the others may be old checkpoints.
        return is_chosen and (self._new_models <= self._old_models or len(self._new_models) == 1)

    def _change(self, pair: Pair, outcome: Outcome) -> ModelChange | None:
        new, old = pair.new, None if pair.is_added else pair.old
        is_beside = old and self.new.guesses and old.model_id in self._new_models
        old = old if old and old.located.model_path and not is_beside else None
        had_it = (new.behavior or "") in self._users[new.model_id]
        is_same = old.model_id == new.model_id if old else had_it
        if is_same or not (new.located.model_path or (old and not new.located.is_base)):
            return None
        key = old and old.model_id, new.model_id
        before = (old.checked.model, old.located.model_path) if old else (None, None)
        model, agent = new.checked.model, new.located.agent
        if key not in self._changes:
            self._changes[key] = change_of(*before, model)
        if not (self.checker.run and isinstance(model, LoadedModel)):
            return self._changes[key]
        use = key, agent.behavior, agent.action_spec
        if use not in self._runs:
            self._runs[use] = run_of(before[0], model, agent, self.new.project)
        return with_run(self._changes[key], self._runs[use], model, outcome)


def _versions(checked: CheckedProject) -> list[Version]:
    return [Version.of(item, checked.project) for item in (*checked.agents, *checked.guesses)]


def _folder(version: Version) -> str:
    return posixpath.dirname(version.located.model_reference)


def _has_same_scripts(old: Version, new: Version, base: Base) -> bool:
    return old.layout.script == new.layout.script and not new.has_edited_scripts(base)


def _if_missing_an_error(item: Finding) -> Finding:
    return item.model_copy(update={"severity": "error"}) if item.code == "model-missing" else item
