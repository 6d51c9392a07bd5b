"""Break each sound project in five ways, one at a time, and count how often `check` notices.

    python -m benchmarks.breaks FOLDER...

Each project is copied first. A break is a plain edit of its text, made without our readers.
"""

import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from inference_events import InputError, check
from inference_events.checks.results import CheckResult
from inference_events.files.folders import Project, walk

_Edit = tuple[bytes, Callable[[re.Match[bytes]], bytes]]
_Changes = dict[Path, bytes | None]


def _one_more(match: re.Match[bytes]) -> bytes:
    return match[1] + b"%d" % (int(match[2]) + 1)


_EDITS: dict[str, dict[str, list[_Edit]]] = {
    "a ray more": {
        "unity": [(rb"([rR]aysPerDirection(?::|\s+value:) )(\d+)", _one_more)],
        "godot": [(rb"(\nn_rays(?:_width)? = )(\d+)", _one_more)],
    },
    "a tag more": {
        "unity": [
            (rb"[dD]etectableTags:(?=\r?\n  - )", lambda m: m[0] + b"\n  - Extra"),
            (rb"([dD]etectableTags.Array.size\s+value: )(\d+)", _one_more),
        ],
        # Godot has no tags. Its nearest are a ray's class and a grid's layer.
        "godot": [
            (rb"\nn_rays_width = .*", lambda m: m[0] + b"\nclass_sensor = true"),
            (rb"(\ndetection_mask = )(\d+)", lambda m: m[1] + b"%d" % (int(m[2]) | 1 << 30)),
        ],
    },
    "a branch resized": {
        "unity": [
            (
                rb"((?:BranchSizes|[vV]ectorActionSize): )([0-9a-f]{2})",
                lambda m: m[1] + b"%02x" % ((int(m[2], 16) + 1) % 256),
            ),
            (rb"(m_NumContinuousActions: )([1-9]\d*)", _one_more),
        ],
        "godot": [(rb'("size"\s*[:,]\s*)(\d+)(?=\s*[,}]\s*\{?\s*"action_type")', _one_more)],
    },
}


def _files(project: Project, result: CheckResult) -> list[Path]:
    """A Unity agent's own scenes and prefabs. In Godot its parts may lie anywhere."""
    if project.engine == "unity":
        return [Path(place.location) for place in result.places]
    names = (name for name in project.files if name.endswith((".tscn", ".gd", ".cs")))
    return [Path(name) for name in names if "addons" not in Path(name).parts]


def _edited(project: Project, result: CheckResult, edits: list[_Edit]) -> _Changes:
    changes: _Changes = {}
    for path in _files(project, result):
        text = old = path.read_bytes()
        for pattern, replacement in edits:
            text = re.sub(pattern, replacement, text)
        changes |= {path: text} if text != old else {}
    return changes


def _breaks(
    project: Project, results: list[CheckResult], others: list[Path]
) -> Iterator[tuple[str, _Changes]]:
    """Each break goes to the first agent that has what it needs."""
    for name, edits in _EDITS.items():
        found = (_edited(project, result, edits[project.engine]) for result in results)
        yield name, next(filter(None, found), {})
    model = Path(results[0].model or "")
    own = model.read_bytes()
    alike = (path.read_bytes() for path in others if path.suffix == model.suffix)
    yield "another agent's model", {model: next(data for data in alike if data != own)}
    yield "a model deleted", {model: None}


def _alarms(root: Path) -> tuple[set[str | None], set[str | None]]:
    """The findings that fail a plain `check`, and those that fail it with `--strict`."""
    results = check(root)
    plain, strict = (
        {item.fingerprint for result in results for item in result.failures(strict=is_strict)}
        for is_strict in (False, True)
    )
    return plain, strict


def _outcome(root: Path, changes: _Changes, known: set[str | None]) -> str:
    saved = {path: path.read_bytes() for path in changes}
    for path, data in changes.items():
        path.unlink() if data is None else path.write_bytes(data)
    plain, strict = _alarms(root)
    for path, data in saved.items():
        path.write_bytes(data)
    return "error" if plain else "warning" if strict - known else "missed"


def _with_models(root: Path) -> list[CheckResult]:
    """The results of a project that passes, for the agents whose model is there."""
    try:
        results = check(root)
    except InputError:
        return []
    if any(result.failures() for result in results):
        return []
    return [
        result
        for result in results
        if result.places and result.compared and not result.failures(strict=True)
    ]


def main(folders: list[str]) -> None:
    projects = [project for folder in folders for project in walk(Path(folder).resolve()).projects]
    sound = [(project, found) for project in projects if (found := _with_models(project.root))]
    counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for index, (source, _) in enumerate(sound):
        rest = sound[index + 1 :] + sound[:index]
        others = [Path(r.model or "") for p, rs in rest if p.engine == source.engine for r in rs]
        with tempfile.TemporaryDirectory() as folder:
            root = Path(shutil.copytree(source.root, Path(folder, "game")))
            project, known = walk(root).projects[0], _alarms(root)[1]
            for name, changes in _breaks(project, _with_models(root), others):
                if changes:
                    outcome = _outcome(root, changes, known)
                    counts[project.engine, name][outcome] += 1
                    if outcome == "missed":
                        print(f"missed: {name} in {source.root}", flush=True)
    print(f"{len(sound)} sound projects: {dict(Counter(p.engine for p, _ in sound))}")
    for (engine, name), outcomes in sorted(counts.items()):
        shares = ", ".join(f"{outcomes[key]} {key}" for key in ("error", "warning", "missed"))
        print(f"{engine}, {name}: {shares}")


if __name__ == "__main__":
    main(sys.argv[1:])
