"""`ingest --ref` over tags of Unity's examples, beside checking out and ingesting each tag."""

import shutil
import sys
import tempfile
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import onnx

from benchmarks.measure import PROGRAM, compare, judge, run
from inference_events import EventStore
from tests.conftest import CORPUS
from tests.git import Repo

_TAGS, _MANY_TAGS = 50, 400
_HELD = "SELECT * FROM release_agents ORDER BY release, behavior_hash, model_hash"

_EACH_TAG = """
import subprocess, sys
repo, db = sys.argv[1:]
tags = subprocess.check_output(["git", "-C", repo, "tag", "--list", "v*"], text=True).split()
for tag in tags:
    subprocess.run(["git", "-C", repo, "checkout", "--quiet", tag], check=True)
    command = [sys.executable, "-m", "inference_events", "ingest", repo, "--db", db]
    subprocess.run([*command, "--release", tag], check=True)
"""


def _retrain(path: Path, number: int) -> None:
    model = onnx.load(path)
    weight = max(model.graph.initializer, key=lambda item: len(item.raw_data))
    weight.raw_data = number.to_bytes(2, "little") + weight.raw_data[2:]
    onnx.save(model, path)


def _repository(folder: Path, tags: int, *, edits_scenes: bool = False) -> Path:
    repo = Repo.create(shutil.copytree(CORPUS / "unity-examples", folder))
    models, scenes = (sorted(repo.path.rglob(f"*.{suffix}")) for suffix in ("onnx", "unity"))
    for number in range(tags):
        _retrain(models[number % len(models)], number)
        if edits_scenes:
            with scenes[number % len(scenes)].open("ab") as scene:
                scene.write(b"\n")
        repo.commit(f"v{number:03}", date(2024, 1, 1) + timedelta(number))
    repo.git("gc", "--quiet")
    return repo.path


def _side_by_side(repo: Path) -> None:
    ours, theirs = (repo.with_name(f"{repo.name}-{side}.db") for side in ("refs", "checkouts"))
    sides = {
        "ingest --ref": lambda: [*PROGRAM, "ingest", repo, "--ref", "v*", "--db", ours],
        "checkout and ingest": lambda: [sys.executable, "-c", _EACH_TAG, repo, theirs],
    }
    first, second = compare(sides, rounds=1).values()
    with EventStore(ours) as one, EventStore(theirs) as other:
        held = one.query(_HELD)
        assert len({row["release"] for row in held}) == _TAGS
        assert held == other.query(_HELD), "both ways must store the same releases"
    judge("times as fast", second.seconds / first.seconds, at_least=5)
    print(f"  again, with nothing new: {run(sides['ingest --ref']())}")


def main(folder: Path) -> None:
    print(f"{_TAGS} tags, each with a new model")
    _side_by_side(_repository(folder / "models", _TAGS))
    print(f"{_TAGS} tags, each with a new model and an edited scene")
    _side_by_side(_repository(folder / "scenes", _TAGS, edits_scenes=True))
    print(f"{_TAGS} and {_MANY_TAGS} tags of one repository")
    repo, fresh = _repository(folder / "many", _MANY_TAGS), (folder / f"{n}.db" for n in count())
    few, many = compare(
        {
            ref: lambda ref=ref: [*PROGRAM, "ingest", repo, "--ref", ref, "--db", next(fresh)]
            for ref in ("v0[0-4]?", "v*")
        },
        rounds=1,
    ).values()
    judge("times the memory", many.peak_bytes / few.peak_bytes, at_most=1.1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
