import pytest

from inference_events import Privacy
from inference_events.store.catalog import runs
from tests.ingest.conftest import _no_wait_for_writers, ingest  # noqa: F401


@pytest.fixture
def lineage(cli):
    return lambda model: cli("report", "lineage", "--model", model, "--format", "json").json


@pytest.fixture
def read(ingest, monkeypatch):  # noqa: F811
    """Ingest, and return the runs as they are handed to the store, by name."""
    save, saved = runs.save, []
    monkeypatch.setattr(runs, "save", lambda tx, run: saved.append(run) or save(tx, run))

    class Runs(list):
        def named(self, name):
            (run,) = (run for run in self if run.run_hash == Privacy().hash(name))
            return run

    def run(*arguments):
        saved.clear()
        run.counts = ingest(*arguments)
        return Runs(saved)

    return run
