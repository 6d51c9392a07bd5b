import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from tests.git import Repo
from tests.postgres import Cluster, NoPostgresError, new_database

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "sample_models"
CORPUS = Path(os.environ.get("INFERENCE_EVENTS_TEST_CORPUS", ROOT.parent / "shared" / "corpus"))

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# Hundreds of tests start the program, and each would otherwise compile it anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Each needs more than Python, or much time to start.
_SLOW_FIXTURES = {
    "postgres_server",
    "s3_server",
    "own_server",
    "browser",
    "corpus",
    "dotnet",
    "godot_program",
    "godot",
    "godot_build",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The README's command leaves out what is `slow`, and `.ci/run` then runs that."""
    for item in items:
        variants = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names = {*item.fixturenames, *(value for value in variants if isinstance(value, str))}
        if names & {"postgres", *_SLOW_FIXTURES}:
            item.add_marker(pytest.mark.slow)


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def _no_user_settings(monkeypatch, tmp_path, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith("INFERENCE_EVENTS_") and "_TEST_" not in name:
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    own_folder = tmp_path_factory.getbasetemp() / "settings" / tmp_path.name
    monkeypatch.setattr("typer.get_app_dir", lambda name: str(own_folder / name))


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        skip_outside_ci("no corpus of real models: set INFERENCE_EVENTS_TEST_CORPUS")
    return CORPUS


@pytest.fixture
def repo():
    """An empty git repository in the folder `repo`."""
    if not shutil.which("git"):
        skip_outside_ci("no git")
    return Repo.create("repo")


@pytest.fixture(scope="session")
def postgres_server():
    if url := os.environ.get("INFERENCE_EVENTS_TEST_POSTGRES"):
        yield url
        return
    try:
        cluster = Cluster()
    except NoPostgresError as error:
        skip_outside_ci(str(error))
    with cluster:
        yield cluster.url


@pytest.fixture
def postgres_db(postgres_server):
    with new_database(postgres_server) as url:
        yield url


@pytest.fixture
def sqlite_db(tmp_path_factory):
    return str(tmp_path_factory.mktemp("store") / "events.db")


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, monkeypatch):
    """An empty store of each kind, which is also the default of every command."""
    target = request.getfixturevalue(f"{request.param}_db")
    monkeypatch.setenv("INFERENCE_EVENTS_DB", target)
    return target


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process. It must end with `status`, unless that is None."""
    from inference_events.cli import main

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        outcome = Outcome(stop.value.code or 0, *capsys.readouterr())
        assert status in (None, outcome.status), outcome
        return outcome

    return run


@pytest.fixture
def sql(cli):
    """The rows of a query as tuples, with values as `query --format json` prints them."""

    def run(statement, *options):
        rows = cli("query", statement, "--format", "json", *options).json
        return [tuple(row.values()) for row in rows]

    return run


@pytest.fixture
def report(cli):
    def rows(name, columns, *options):
        found = cli("report", name, *options, "--format", "json").json
        return [tuple(row[column] for column in columns.split()) for row in found]

    return rows
