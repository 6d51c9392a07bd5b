"""In a clone: why a model is missing or damaged, where git is the cause."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from inference_events.checks.checker import CheckedAgent
from inference_events.checks.clones.faults import (
    AS_BINARY,
    FROM_THE_AUTHOR,
    TRACK_IN_LFS,
    by,
    named,
)
from inference_events.checks.clones.needs import is_text, meta_of
from inference_events.checks.findings import finding
from inference_events.checks.located import Outcome
from inference_events.checks.results import shown
from inference_events.files.folders import Project, is_model_name
from inference_events.files.limits import LFS_PULL
from inference_events.files.tracking import Attributes, Rule, Tracking
from inference_events.projects import Scan
from inference_events.records import Finding
from inference_events.records.errors import InputError, Reason

_CHECK_OUT = "Run `git submodule update --init --recursive`."
_UNKNOWN_GUID = "No .meta file has the GUID of the agent's model"
_DAMAGE = (Reason.CORRUPT, Reason.UNSUPPORTED_FORMAT, Reason.INVALID_VALUE)


class _Cause(NamedTuple):
    problem: str
    advice: str
    culprit: str
    # It is only likely, and must not hide what the gate knows from the merge base.
    is_guess: bool = False


class Causes:
    """A finding keeps its code, severity and fingerprint, and gets the cause as its wording."""

    def __init__(
        self, project: Project, scan: Scan, tracking: Tracking, agents: Sequence[CheckedAgent]
    ) -> None:
        self._project, self._scan, self._tracking, self._agents = project, scan, tracking, agents

    def explained(self, item: CheckedAgent) -> Outcome | None:
        outcome = item.outcome
        if outcome is None or not (cause := self._cause(item)):
            return outcome
        new, old = (
            tuple(_reworded(found, cause) for found in findings)
            for findings in (outcome.findings, outcome.old_findings)
        )
        return outcome._replace(findings=new, old_findings=old)

    def _cause(self, item: CheckedAgent) -> _Cause | None:
        if lacking := self._lacking(item):
            return self._of_absent(lacking, "weights file" if item.model else "model")
        if isinstance(item.model, InputError) and item.located.model_path:
            return self._of_damaged(item.located.model_path, item.model)
        is_unknown = item.model is None and item.located.model_reference.startswith("GUID ")
        cause = self._of_unknown_guid if is_unknown else None
        return cause and cause._replace(is_guess=True)

    def _lacking(self, item: CheckedAgent) -> Path | None:
        """The file that should be there, if its path is known."""
        model, path, reference = item.model, item.located.model_path, item.located.model_reference
        if path and isinstance(model, InputError) and model.reason == Reason.EXTERNAL_WEIGHTS:
            folder, name = path.parent, model.culprit
        elif path or reference.startswith("GUID "):
            return None
        else:
            folder, name = self._project.root, reference.removeprefix("res://")
        inner = PureWindowsPath(name)
        if not name.isprintable() or not inner.parts or inner.anchor or "://" in name:
            return None
        path = Path(os.path.normpath(folder.joinpath(*inner.parts)))
        return None if self._project.tree.is_file(path) else path

    @cached_property
    def _rules(self) -> dict[Path, Rule]:
        return self._tracking.ignoring(filter(None, map(self._lacking, self._agents)))

    @cached_property
    def _attributes(self) -> dict[Path, Attributes]:
        unread = (a.located.model_path for a in self._agents if isinstance(a.model, InputError))
        return self._tracking.attributes(filter(None, unread))

    def _of_absent(self, path: Path, what: str) -> _Cause | None:
        tracking, real = self._tracking, Path(os.path.realpath(path))
        if folders := [item for item in tracking.absent_submodules if item in real.parents]:
            problem = f"The agent's {what} is in a submodule that is not checked out"
            return _Cause(problem, _CHECK_OUT, named(folders))
        if rule := self._rules.get(path):
            problem = f"Git ignores the agent's {what}, so this copy lacks it"
            return _Cause(problem, FROM_THE_AUTHOR, named([path], by(rule)))
        if (spelling := tracking.spelling(path)) and not tracking.has(path):
            problem = f"Git has the agent's {what} in another letter case than the project names it"
            advice = "Run `git mv` from git's name to the project's, and commit."
            return _Cause(problem, advice, named([path], f"git has {shown(spelling)}"))
        return None

    def _of_damaged(self, path: Path, error: InputError) -> _Cause | None:
        attributes = self._attributes[path]
        if error.advice == LFS_PULL and attributes.filter != "lfs" and self._tracking.has(path):
            problem = "The file is a Git LFS pointer, and no attribute tells git to fetch it"
            return _Cause(problem, f"{TRACK_IN_LFS} {LFS_PULL}", "")
        if error.reason in _DAMAGE and is_text(attributes) and is_model_name(path.name):
            problem = "The file is damaged, most likely since git takes it for text"
            return _Cause(problem, AS_BINARY, "")
        return None

    @cached_property
    def _of_unknown_guid(self) -> _Cause | None:
        """Nothing says which file had the GUID, so these are the likely causes, in order."""
        tracking, root = self._tracking, self._project.root
        for error in self._scan.errors.values():
            if (path := error.path or "").endswith(".meta") and is_model_name(path[:-5]):
                problem = f"{_UNKNOWN_GUID}, but that of a model {error.problem}"
                return _Cause(problem, error.advice, named([Path(path)]))
        models = list(map(Path, filter(is_model_name, self._project.files)))
        lone = [meta_of(p) for p in models if tracking.has(p) and not tracking.has(meta_of(p))]
        any_model = root / "Assets" / "*.onnx"
        rules = tracking.ignoring([*lone, any_model])
        if lone:
            problem = f"{_UNKNOWN_GUID}, and git has a model without its .meta file"
            detail = by(rules[lone[0]]) if lone[0] in rules else ""
            return _Cause(problem, FROM_THE_AUTHOR, named(lone, detail and f"ignored {detail}"))
        if folders := tracking.absent_submodules:
            problem = f"{_UNKNOWN_GUID}, and a submodule is not checked out"
            return _Cause(problem, _CHECK_OUT, named(folders))
        if rule := rules.get(any_model):
            advice = "In the copy where the agent works, run `git add --force` on the model and "
            return _Cause(
                f"{_UNKNOWN_GUID}, and git ignores models", f"{advice}its .meta.", by(rule)
            )
        return None


def _reworded(item: Finding, cause: _Cause) -> Finding:
    if item.code not in ("model-missing", "model-unreadable"):
        return item
    is_named = bool(item.culprit) and not item.culprit.startswith("GUID ")
    if cause.is_guess and is_named and f"{Path(item.culprit)}.meta" not in cause.culprit:
        return item
    made = finding(item.severity, "model-missing", cause.problem, cause.advice, cause.culprit)
    update = {"message": made.message, "advice": made.advice, "culprit": made.culprit}
    return item.model_copy(update=update | {"fingerprint": item.fingerprint or item.problem})
