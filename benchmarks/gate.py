"""`check --against` beside a plain `check`, for changes of several kinds.

    python -m benchmarks.gate [FOLDER...]

Without a folder it takes the corpus. Each folder is copied into a repository of its own.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from benchmarks.measure import PROGRAM, compare, judge
from inference_events import check
from tests.conftest import CORPUS
from tests.gate.support import retrain
from tests.git import Repo


def _append(paths: Iterable[Path]) -> None:
    for path in paths:
        path.write_bytes(path.read_bytes() + b"\n")


def _changes(root: Path) -> dict[str, Callable[[], None]]:
    results = [item for item in check(root) if item.places and item.compared]
    scenes = [Path(item.places[0].location) for item in results]
    suffixes = (".cs", ".gd", ".unity", ".prefab", ".tscn")
    texts = [path for path in root.rglob("*") if path.suffix in suffixes]
    return {
        "a new texture": lambda: (scenes[0].parent / "new.png").write_bytes(b"png"),
        "a retrained model": partial(retrain, results[0].model),
        "an edited scene": partial(_append, scenes[:1]),
        "an edited script": partial(_append, [p for p in texts if p.suffix in suffixes[:2]][:1]),
        "every scene and script edited": partial(_append, texts),
    }


def main(folders: list[str]) -> None:
    for source in list(map(Path, folders)) or [
        CORPUS / "unity-examples",
        CORPUS / "godot-examples",
    ]:
        with tempfile.TemporaryDirectory() as folder:
            repo = Repo.create(folder)
            shutil.copytree(source, repo.path, copy_function=shutil.copyfile, dirs_exist_ok=True)
            repo.commit()
            plain = [*PROGRAM, "check", repo.path]
            sides = {"plain": plain, "against": [*plain, "--against", "main"]}
            for name, change in _changes(repo.path).items():
                change()
                if not repo.git("status", "--short"):  # The corpus has no scripts.
                    continue
                print(f"{source.name}, {name}")
                times = compare(
                    {key: partial(list, sides[key]) for key in sides}, 9, statuses=(0, 1)
                )
                ratio = times["against"].seconds / times["plain"].seconds
                judge("  times as long", ratio, at_most=1.5)
                repo.git("reset", "--hard")
                repo.git("clean", "-df")


if __name__ == "__main__":
    main(sys.argv[1:])
