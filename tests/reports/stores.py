"""The same work on a SQLite and a Postgres store, under a clock that the test sets."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from inference_events.models.builder import load_model
from inference_events.records.times import parse_time
from sample_models.generate import ml_agents_model
from tests.ingest.support import model_bytes, put
from tests.projects import unity_project as unity


class Clock(datetime):
    moment = datetime(2026, 6, 1, tzinfo=UTC)

    @classmethod
    def now(cls, tz=None):
        return cls.moment


class Stores:
    def __init__(self, cli, targets, monkeypatch):
        self.targets, self.cli, self._monkeypatch = targets, cli, monkeypatch
        monkeypatch.setattr("inference_events.records.times.datetime", Clock)
        monkeypatch.setattr("inference_events.ingest.sources._QUIET_SECONDS", 0)

    def run(self, *arguments, status=0):
        """Run a command on each store. Both must print the same."""
        one, other = (self.cli(*arguments, "--db", db, status=status) for db in self.targets)
        assert one.out == other.out
        return one

    def report(self, *arguments):
        return self.run("report", *arguments, "--format", "json").json

    def values(self, columns, *arguments):
        return [tuple(row[name] for name in columns.split()) for row in self.report(*arguments)]

    def ingest(self, *arguments, at, keep_names=True):
        self._monkeypatch.setattr(Clock, "moment", parse_time(at))
        for db in self.targets:
            names = ["--keep-names"] if keep_names else []
            assert self.cli("ingest", *arguments, *names, "--db", db, status=None).status <= 1

    def record(self, path, at, *options, behavior="Runner"):
        for db in self.targets:
            given = "--at", at, "--behavior", behavior, "--keep-names", *options
            self.cli("record", path, *given, "--db", db)


def model(name, **options):
    """Write a model, by default one that fits `game()`, and return its hash."""
    content = ml_agents_model(**{"branches": (3, 2)} | options).SerializeToString()
    return hash_of(put(name, content))


def hash_of(path):
    return load_model(Path(path)).record.hash


def game(model="A.onnx", root="Game", **assets):
    """A Unity project whose agent uses one of two checkpoints."""
    models = {"A.onnx": model_bytes(0), "B.onnx": model_bytes(1)}
    return unity.write({"Main.unity": unity.agent(model=model)} | models | assets, root=Path(root))


def train(rewards, run="results/run1", behavior="Runner"):
    """Checkpoints from 1 March 2026 on. The first two are the models of `game()`."""
    entries = []
    for seed, (step, reward) in enumerate(rewards.items()):
        put(f"{run}/{behavior}/{behavior}-{step}.onnx", model_bytes(seed))
        entries.append({"steps": step, "reward": reward, "creation_time": 1772323200 + step})
    status = {behavior: {"checkpoints": entries}}
    put(f"{run}/run_logs/training_status.json", json.dumps(status))


def time(text):
    """A time as reports print it in JSON."""
    return f"{parse_time(text):%Y-%m-%dT%H:%M:%S.%f}Z"


def short_event(at, file="a", behavior="Driver", **fields):
    """A line of a log. `file` is a model's path, or else one digit that makes a file's hash."""
    file_sha256 = file * 64 if len(file) == 1 else sha256(Path(file).read_bytes()).hexdigest()
    event = {"occurred_at": time(at), "behavior": behavior, "file_sha256": file_sha256}
    return json.dumps(event | fields) + "\n"


def sqlite_steps(db, sql):
    """About how many instructions SQLite's virtual machine runs."""
    ticks = []
    with closing(sqlite3.connect(db)) as connection:
        connection.set_progress_handler(lambda: ticks.append(100), 100)
        connection.execute(sql).fetchall()
    return sum(ticks)
